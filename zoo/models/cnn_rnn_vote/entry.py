"""The stages: a CNN for each table, stacking, the two classifiers and their vote."""

from collections.abc import Mapping
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.layers.fusion import Part
from oncozoo.layers.tables import Standardize
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.training import cross_fit, out_of_fold, stack
from oncozoo.models.cnn_rnn_vote.networks import CELLS, Classifier, Extractor
from oncozoo.models.cnn_rnn_vote.selection import Selection, usual_count
from oncozoo.oracles.batched import Batch, Plan
from oncozoo.preprocessing.tabular import join

ORACLE = "evolution"  # the paper has none
STARTS = 4  # tried until a classifier's output is not constant
PARTIAL = 0.25  # the loss weight of a row's copy that lacks one table


@dataclass(frozen=True)
class Branch:
    stacked: np.ndarray  # hidden features from networks that never saw the row; NaN if it is absent
    hidden: keras.KerasTensor  # the mean over the folds' networks
    probabilities: keras.KerasTensor


@dataclass(frozen=True)
class CnnRnnVote(Entry):
    features: int = 0  # that mRMR keeps of each table: 400, or 200 of copy number
    discretise: bool = False  # the CNNs' omics input as well as mRMR's; `paper` always does
    hidden: int = 0  # features that each CNN hands on: 16, or 150 with `paper`
    epochs: int = 0  # of every network: by the number of rows, or 20 with `paper`

    def hypermodel(self, shape: tuple[int, ...], classes: int) -> Extractor:
        return self._extractor(shape, classes, 1000, 0)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        inputs = rows.inputs()
        tables = [m for m in rows.tables if rows.present(m).any()]
        branches = {m: self._branch(rows, m, inputs, job) for m in tables}
        flags = {m: inputs[f"{m}_present"] for m in tables}

        # Centred, so that the zeros of an absent table say nothing. One scale serves all tables.
        means = {m: np.nanmean(branch.stacked, axis=0) for m, branch in branches.items()}
        blocks = [branch.stacked - means[m] for m, branch in branches.items()]
        spread = max(float(np.nanstd(blocks)), 1e-4)
        columns = np.arange(self._hidden)
        state = {"columns": columns, "floor": 0.0 * columns, "deviation": spread + 0.0 * columns}
        scalers = {m: Standardize.holding({**state, "mean": means[m]}) for m in tables}
        x = np.stack([scalers[m](branches[m].stacked) for m in tables], axis=1)
        stacked = join(
            [keras.layers.Multiply()([scalers[m](branches[m].hidden), flags[m]]) for m in tables]
        )

        x, rows, weights = with_absences(x, rows, tables, job.seed_for("absences"))
        voters = {
            cell: per_class(self._classifier(cell, x, rows, weights, job)(stacked))
            for cell in CELLS
        }
        parts = {f"{m} CNN": Part()(branches[m].probabilities, flags[m]) for m in tables}
        # Two voters tie whenever they disagree. Following the more confident is taking their mean.
        return make_head(inputs, {"probabilities": mean([*voters.values()]), **parts, **voters})

    @property
    def _hidden(self) -> int:
        return self.hidden or (150 if self.paper else 16)

    def _extractor(self, shape: tuple[int, ...], classes: int, rows: int, seed: int) -> Extractor:
        return Extractor(shape, classes, self._hidden, rows, self.epochs, self.paper, seed)

    def _branch(
        self, everyone: Rows, modality: str, inputs: Mapping[str, keras.KerasTensor], job: Job
    ) -> Branch:
        rows, name = everyone.having(modality), f"cnn-{modality}"
        count = self.features or usual_count(modality)
        selection = Selection.learn(rows, modality, count, self.discretise or self.paper, job)
        x, y, folds = stack(selection.views, rows.labels, rows.folds)
        size, seed = len(folds[0][0]), job.seed_for(name)
        space = self._extractor(x.shape[1:], len(rows.classes), size, seed)
        plan = space.plan(job.search(name, space, x, y, folds=folds, oracle=ORACLE, trials=8))
        _, models = cross_fit(job, name, plan, x, y, folds, checks=1 if self.paper else 5)

        # A plan ends in the hidden layer, the logits and their activation.
        models = [keras.Model(m.input, [m.layers[-3].output, m.output]) for m in models]
        held = [model(x[b])[0] for model, (_, b) in zip(models, folds, strict=True)]
        stacked = np.full((len(everyone), self._hidden), np.nan, np.float32)
        stacked[everyone.present(modality)] = out_of_fold(held, rows.folds)
        views = selection.keras(inputs)
        found = [model(view) for model, view in zip(models, views, strict=True)]
        hidden, chances = (mean(list(own)) for own in zip(*found, strict=True))
        return Branch(stacked, hidden, per_class(chances))

    def _classifier(
        self, cell: str, x: np.ndarray, rows: Rows, weights: np.ndarray, job: Job
    ) -> keras.Model:
        """`x` is (row, table, feature). Unless `paper` is set, each table is one step."""
        steps, x, y, name = max(2, x.shape[1]), x.reshape(len(x), -1), rows.labels, cell.lower()
        sizes = steps, len(x), self.epochs
        space = Classifier(
            x.shape[1:], len(rows.classes), cell, *sizes, self.paper, job.seed_for(name)
        )
        folds = rows.folds[:1] if self.paper else rows.folds
        best = job.search(
            name, space, x, y, oracle=ORACLE, trials=6, folds=folds, sample_weight=weights
        )
        plan = space.plan(best)
        learned = job.remember(f"{name}-weights", lambda: alive(job, name, plan, x, y, weights))
        return plan.model(x.shape[1:], list(learned.values()))


def alive(
    job: Job, name: str, plan: Plan, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """A trained network's weights. The printed layer of two ReLUs can die: then it starts again."""
    everything = [np.arange(len(y))]
    for start in range(STARTS):
        batch = Batch([plan], x, y, everything, job.seed_for(f"{name}-{start}"), weights)
        batch.train()
        job.record.fits += 1
        if np.ptp(batch.predict(everything)[0][0], axis=0).max() > 1e-6:
            break
    return {str(i): weight for i, weight in enumerate(batch.weights(0, 0))}


def with_absences(
    x: np.ndarray, rows: Rows, tables: list[str], seed: int
) -> tuple[np.ndarray, Rows, np.ndarray]:
    """Features, rows and loss weights, with a copy of each row that has lost one of its tables.

    The classifiers so learn to do without a table, even if every training patient has them all.
    """
    present = np.stack([rows.present(m) for m in tables], axis=1)
    copied = np.flatnonzero(present.sum(axis=1) > 1)
    lost = (np.random.default_rng(seed).random(present.shape) * present).argmax(axis=1)[copied]
    index = np.append(np.arange(len(x)), copied)
    weights = np.append(np.ones(len(x)), np.full(len(copied), PARTIAL))
    longer = x[index]
    longer[np.arange(len(x), len(index)), lost] = 0
    return longer, rows.take(index), weights / weights.mean()


def mean(parts: list[keras.KerasTensor]) -> keras.KerasTensor:
    return parts[0] if len(parts) == 1 else keras.layers.Average()(parts)


def per_class(p: keras.KerasTensor) -> keras.KerasTensor:
    """A sigmoid's one probability as two."""
    return join([keras.layers.Rescaling(-1.0, 1.0)(p), p]) if p.shape[1] == 1 else p


ENTRY = CnnRnnVote
