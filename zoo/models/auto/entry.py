"""The stages: features, members, stacking, and folding all linear members into one layer."""

from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.layers.fusion import Stack, evidence
from oncozoo.learning.job import Job
from oncozoo.learning.linear import tune
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import members
from oncozoo.models.auto.network import Network
from oncozoo.models.auto.stacking import stacking_weights
from oncozoo.preprocessing.tabular import Features, join
from oncozoo.statistics.logistic import Lasso, Ridge
from oncozoo.vision.encoders import backbone_encoder

INNER_FOLDS = 4


@dataclass(frozen=True)
class Auto(Entry):
    weights: str = ""  # a local file of the backbone's weights

    def encoder(self, modality: str) -> keras.Model:
        return backbone_encoder(self.weights or None)

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> Network:
        return Network(shape, classes)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        rows = job.refold("stacking", rows, INNER_FOLDS)
        features = [Features.learn(rows, m) for m in rows.modalities]
        x = np.hstack([own.transform(rows) for own in features])
        y = rows.samples().labels
        counts = np.bincount(y, minlength=len(rows.classes)) + 0.5
        prior = np.log(counts / counts.sum())

        linear = linear_members(x, features, rows, prior, job)
        others = {"trees": members.trees(x, rows, job), "networks": members.networks(x, rows, job)}
        held_out = {name: own[0] for name, own in linear.items()}
        held_out |= {
            name: np.asarray(evidence(own.held_out)) - prior for name, own in others.items()
        }
        # Members on all features share one opinion, while those on one modality add theirs up.
        alone = np.array([name.startswith("ridge on") for name in held_out])
        expected = np.where(
            alone, 0.6 / max(1, alone.sum()), 1 / (~alone).sum() / (1 + alone.any())
        )
        by_sample = np.array([rows.by_sample(own) for own in held_out.values()])
        weight = dict(zip(held_out, stacking_weights(by_sample, prior, y, expected), strict=True))
        job.record.notes["stacking weights"] = {name: float(own) for name, own in weight.items()}

        inputs = rows.inputs()
        present = [inputs[f"{m}_present"] for m in rows.modalities]
        columns = [
            keras.layers.Multiply()([own.keras(inputs), flag])
            if own.modality in rows.images
            else own.keras(inputs)
            for own, flag in zip(features, present, strict=True)
        ]
        joined, dense = join(columns), keras.layers.Dense(len(prior))
        logits = dense(join([joined, *present]))
        matrix = np.sum([weight[name] * own[1] for name, own in linear.items()], axis=0)
        dense.set_weights([matrix[:-1], matrix[-1] + prior * (1 - sum(weight[n] for n in others))])
        used = [name for name in others if weight[name] > 0]
        answers = [others[name].keras(joined) for name in used]
        p = Stack([weight[name] for name in used])([logits, *answers])
        return make_head(inputs, {"probabilities": p})


def linear_members(
    x: np.ndarray, features: list[Features], rows: Rows, prior: np.ndarray, job: Job
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each member's held-out evidence, and its matrix over [features, presence flags, 1]."""
    job.status("linear models")
    widths = [len(own.names) for own in features]
    joint = {"ridge": (Ridge, None), "lasso": (Lasso, members.screen)}
    if len(features) > 1:  # so that thousands of genes do not drown a few clinical columns
        joint["balanced ridge"] = Ridge, lambda *_: np.repeat(widths, widths) ** -0.25
    found = {}

    def add(name: str, has: np.ndarray, columns: slice, flag: int, kind: tuple) -> None:
        own = rows.take(has)
        view = x[:, columns] if has.all() else x[has, columns]
        tuned = tune(kind[0], view, own.labels, len(prior), own.folds, own.weights, kind[1])
        held_out = np.zeros((len(x), len(prior)))
        held_out[has] = tuned.held_out - prior
        matrix = np.zeros((x.shape[1] + len(features) + 1, len(prior)))
        matrix[columns], matrix[x.shape[1] + flag] = tuned.model.kernel, tuned.model.bias - prior
        found[name] = held_out, matrix

    for name, kind in joint.items():
        add(name, np.ones(len(x), bool), slice(x.shape[1]), len(features), kind)
    for i, own in enumerate(features if len(features) > 1 else []):
        if (has := rows.present(own.modality)).any():
            columns = slice(sum(widths[:i]), sum(widths[: i + 1]))
            add(f"ridge on {own.modality}", has, columns, i, (Ridge, None))
    return found


ENTRY = Auto
