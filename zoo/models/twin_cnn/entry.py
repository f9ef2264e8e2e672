"""Each branch learns from the patients who have its modality; the fusion from those with both."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, make_head
from oncozoo.layers.fusion import Fuse, Part
from oncozoo.layers.image_clahe import CLAHE
from oncozoo.layers.image_size import Grey, Square
from oncozoo.layers.image_stain import Reinhard
from oncozoo.layers.image_wavelet import Haar
from oncozoo.learning.branches import per_sample
from oncozoo.learning.job import Job
from oncozoo.learning.probe import Probe, epochs_for
from oncozoo.learning.rows import Rows, thinned
from oncozoo.learning.training import average, cross_fit, refit
from oncozoo.models.twin_cnn import fusion, rivals
from oncozoo.models.twin_cnn.network import BLOCKS, Network, network
from oncozoo.preprocessing.tabular import scaler
from oncozoo.vision.encoders import backbone_encoder, encoder, pixel_encoder
from oncozoo.vision.training import extract, train

_KINDS = {"choices": ("", "pretrained", "cnn")}
_COPIES = 3


@dataclass(frozen=True)
class Branch:
    model: keras.Model  # from the encoder's output to probabilities over all classes
    validated: np.ndarray  # per training sample, from a classifier that never saw it, or NaN


@dataclass(frozen=True)
class TwinCnn(Entry):
    histology: str = field(default="", metadata=_KINDS)  # pretrained, or cnn for `paper`
    mammogram: str = field(default="", metadata=_KINDS)
    stain: bool = False  # Reinhard normalisation of histology; `paper` always does it
    size: int = 0  # of a cnn's input: 64, or 224 and 299 for `paper`
    width: int = 0  # of a cnn's first block: 16, or 32 for `paper`
    epochs: int = 0  # of a cnn: 20, or 40 for `paper`
    masks: int = 0  # that BEOSA tries: 200, or 2,000 for `paper`
    compare: bool = True  # score the paper's four other classifiers too
    weights: str = ""  # a local file in place of the public backbone

    def __post_init__(self) -> None:
        if 0 < self.size < 2**BLOCKS:
            raise InputError(f"Option size is {self.size}. Give at least {2**BLOCKS} pixels.")

    def encoder(self, modality: str) -> keras.Model:
        film = _is_mammogram(modality)
        stain = [Reinhard()] if self.stain or self.paper else []
        if not self._from_scratch(modality):
            return backbone_encoder(
                self.weights, filters=[Grey(), CLAHE(), Grey(3)] if film else stain
            )
        size = self.size or ((299 if film else 224) if self.paper else 64)
        if film:
            return encoder([Square(2 * size), Grey(), CLAHE(), Haar()], "uint8")
        return pixel_encoder(size, filters=stain)

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> keras_tuner.HyperModel:
        """The CNN for a shape of pixels, and the softmax classifier for one of features."""
        return Network(shape, classes, self._width) if len(shape) == 3 else Probe(shape, classes)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        names = [m for m in rows.images if rows.present(m).any()]
        if any(map(self._from_scratch, names)):
            rows = job.refold("split", rows, 5)
        branches = {m: self._branch(rows, m, job) for m in names}
        given = rows.inputs()
        each = [branch.model(given[m]) for m, branch in branches.items()]
        if len(names) == 1:
            return make_head(given, {"probabilities": each[0]})
        validated = {m: branch.validated for m, branch in branches.items()}
        present = [given[f"{m}_present"] for m in names]
        fused = Fuse(fusion.weights(job, validated, rows.samples()))(each, present)
        parts = {m: Part()(p, has) for m, p, has in zip(names, each, present, strict=True)}
        parts["fusion"] = Part()(fused, keras.layers.Minimum()(present))
        return make_head(given, {"probabilities": fused, **parts})

    @property
    def _width(self) -> int:
        return self.width or (32 if self.paper else 16)

    def _from_scratch(self, modality: str) -> bool:
        kind = self.mammogram if _is_mammogram(modality) else self.histology
        return kind == "cnn" if kind else self.paper

    def _branch(self, everyone: Rows, modality: str, job: Job) -> Branch:
        rows = everyone.having(modality)
        name = modality if modality.isalnum() else f"branch{everyone.images.index(modality)}"
        # The branch knows only the classes that its modality has.
        seen, y = np.unique(rows.labels, return_inverse=True)
        classes, weights, seed = max(2, len(seen)), rows.weights, job.seed_for(name)
        spread = np.eye(len(rows.classes), dtype=np.float32)[np.resize(seen, classes)]

        features, folds = rows.encoded(modality), rows.folds
        pooled = encoded = rows.inputs()[modality]
        if self._from_scratch(modality):
            # The network learns labels, so later stages validate only on rows that it never saw.
            folds = folds[:1]
            build = partial(network, features.shape[1:], classes, self._width)
            epochs = self.epochs or (40 if self.paper else 20)
            data = features, y, weights, folds[0][0]
            cnn = train(job, f"{name}-cnn", build, *data, epochs=epochs, augment=True)
            pooled = keras.layers.GlobalAveragePooling2D()(cnn(encoded))
            features = extract(keras.Model(encoded, pooled), features)

        few, z = thinned(folds, seed), scaler(features)(features).numpy()
        masks = self.masks or (2000 if self.paper else 200)
        mask = job.select(f"{name}-features", z, y, folds, "beosa", masks)
        z, selected = z[:, mask], scaler(features, np.flatnonzero(mask))(pooled)
        if self.compare:
            for rival in rivals.RIVALS:
                fitted = partial(rivals.probabilities, rival, z, rows.labels, seed=seed)
                score = partial(_rival, modality, keras.Model(encoded, selected), fitted)
                job.rivals[f"{modality}: {rival}"] = score

        probe = Probe(z.shape[1:], classes, epochs_for(len(y)), seed)
        settings: dict[str, Any] = {"folds": few, "sample_weight": weights}
        plan = probe.plan(job.search(name, probe, z, y, oracle="eosa", trials=12, **settings))
        softmax = average(refit(job, f"{name}-final", plan, z, y, _COPIES, weights), selected)
        widen = keras.layers.Dense(len(rows.classes), use_bias=False, trainable=False)
        model = keras.Model(encoded, widen(softmax))
        widen.set_weights([spread])
        parts, _ = cross_fit(job, f"{name}-validation", plan, z, y, folds, weights)
        held = rows.take(np.concatenate([own for _, own in folds]))
        return Branch(model, per_sample(everyone, held, np.concatenate(parts) @ spread))


def _rival(
    modality: str, selected: keras.Model, fitted: Callable[..., np.ndarray], rows: Rows
) -> np.ndarray:
    found, has = np.full((len(rows), len(rows.classes)), np.nan), rows.present(modality)
    if has.any():
        x = extract(selected, rows.take(np.flatnonzero(has)).encoded(modality))
        found[has] = fitted(x, len(rows.classes))
    return found


def _is_mammogram(modality: str) -> bool:
    return "mammo" in modality.lower()


ENTRY = TwinCnn
