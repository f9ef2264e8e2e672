"""The stages: a CNN for each table, stacking, the two classifiers and their vote."""

import re
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, Inputs, make_head
from oncozoo.layers.fusion import Part
from oncozoo.learning.folds import fold_views, out_of_fold
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.training import cross_fit, mean
from oncozoo.models.cnn_rnn_vote.networks import CELLS, HIDDEN, Classifier, Extractor
from oncozoo.models.cnn_rnn_vote.selection import SelectedFeatures
from oncozoo.oracles.batched import Batch, Plan
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.scaling import standardiser
from oncozoo.preprocessing.tabular import join

ORACLE = "evolution"  # the paper has none
STARTS = 4  # tried until a classifier's output is not constant
COPY_WEIGHT = 0.25  # in the loss, of a row's copy that lacks one table: whole rows matter more
SMALLEST_SPREAD = 1e-4  # keeps hidden features that never vary from being divided by zero
FEATURES, COPY_NUMBER_FEATURES = 400, 200  # that mRMR keeps, as printed
COPY_NUMBER_NAME = re.compile(r"(?<![a-z])cn[av](?![a-z])|copy|gistic", re.IGNORECASE)
NO_TABLE = "none"  # the value of `copy_number` under which no table holds copy number


@dataclass(frozen=True)
class Branch:
    """One table's CNNs, of which each inner fold has one."""

    held_out: np.ndarray  # hidden features from the CNN that never saw the row; NaN if it is absent
    hidden: keras.KerasTensor  # the mean over the CNNs
    estimate: keras.KerasTensor  # the same


@dataclass(frozen=True)
class CnnRnnVote(Entry):
    features: int = 0  # that mRMR keeps of each table: 400, or 200 of copy number
    copy_number: str = ""  # the table of copy number, or "none"; by default its name says so
    discretise: bool = False  # the CNNs' omics input as well as mRMR's; `paper` always does
    hidden: int = 0  # features that each CNN hands on: 16, or 150 with `paper`
    epochs: int = 0  # of every network: by the number of rows, or 20 with `paper`

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> Extractor:
        return Extractor(shape, outcome, self._hidden, epochs=self.epochs, paper=self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        if self.copy_number not in ("", NO_TABLE, *rows.tables):
            raise InputError(
                f"Option copy_number is {self.copy_number!r}, but no table has that name. "
                f"The tables are: {', '.join(rows.tables)}."
            )
        inputs, outcome = rows.inputs(), rows.outcome
        tables = [m for m in rows.tables if rows.present(m).any()]
        branches = {m: self._branch(rows, m, inputs, job) for m in tables}
        flags = {m: inputs[present_name(m)] for m in tables}

        # Centred, so that the zeros of an absent table say nothing. One scale serves all tables.
        means = {m: np.nanmean(branch.held_out, axis=0) for m, branch in branches.items()}
        centred = [branch.held_out - means[m] for m, branch in branches.items()]
        spread = max(float(np.nanstd(centred)), SMALLEST_SPREAD)
        scalers = {m: standardiser(means[m], spread) for m in tables}
        x = np.stack([scalers[m](branches[m].held_out) for m in tables], axis=1)
        stacked = join(
            [keras.layers.Multiply()([scalers[m](branches[m].hidden), flags[m]]) for m in tables]
        )

        x, rows, weights = with_absences(x, rows, tables, job.seed_for("absences"))
        voters = {
            cell: full_width(self._classifier(cell, x, rows, weights, job)(stacked), outcome)
            for cell in CELLS
        }
        parts = {f"{m} CNN": Part()(branches[m].estimate, flags[m]) for m in tables}
        # Two voters tie whenever they disagree. Following the more confident is taking their mean.
        return make_head(inputs, outcome.outputs(mean([*voters.values()]), parts | voters))

    def features_kept(self, modality: str) -> int:
        """The number of a table's features that mRMR keeps."""
        named = self.copy_number
        is_copy_number = modality == named if named else COPY_NUMBER_NAME.search(modality)
        return self.features or (COPY_NUMBER_FEATURES if is_copy_number else FEATURES)

    @property
    def _hidden(self) -> int:
        return self.hidden or (150 if self.paper else 16)

    def _branch(self, all_rows: Rows, modality: str, inputs: Inputs, job: Job) -> Branch:
        rows, name = all_rows.having(modality), f"cnn-{modality}"
        count, discretise = self.features_kept(modality), self.discretise or self.paper
        selected = SelectedFeatures.learn(rows, modality, count, discretise, job)
        x, y, folds = fold_views(selected.views, rows.targets, rows.folds)
        sizes = self._hidden, len(folds[0][0]), self.epochs
        space = Extractor(x.shape[1:], rows.outcome, *sizes, self.paper, job.seed_for(name))
        plan = space.plan(job.search(name, space, x, y, folds=folds, oracle=ORACLE, trials=8))
        _, cnns = cross_fit(job, name, plan, x, y, folds, checks=1 if self.paper else 5)

        cnns = [keras.Model(cnn.input, [cnn.get_layer(HIDDEN).output, cnn.output]) for cnn in cnns]
        by_fold = [cnn(x[unseen])[0] for cnn, (_, unseen) in zip(cnns, folds, strict=True)]
        held_out = np.full((len(all_rows), self._hidden), np.nan, np.float32)
        held_out[all_rows.present(modality)] = out_of_fold(by_fold, rows.folds)
        outputs = [cnn(view) for cnn, view in zip(cnns, selected.keras(inputs), strict=True)]
        hidden, estimate = map(mean, zip(*outputs, strict=True))
        return Branch(held_out, hidden, full_width(estimate, rows.outcome))

    def _classifier(
        self, cell: str, x: np.ndarray, rows: Rows, weights: np.ndarray, job: Job
    ) -> keras.Model:
        """`x` is (row, table, feature). Unless `paper` is set, each table is one step."""
        steps, x, y, name = max(2, x.shape[1]), x.reshape(len(x), -1), rows.targets, cell.lower()
        sizes = steps, len(x), self.epochs
        space = Classifier(x.shape[1:], rows.outcome, cell, *sizes, self.paper, job.seed_for(name))
        folds = rows.folds[:1] if self.paper else rows.folds
        best = job.search(
            name, space, x, y, oracle=ORACLE, trials=6, folds=folds, sample_weight=weights
        )
        plan = space.plan(best)
        learned = job.remember(
            f"{name}-weights", lambda: train_with_restarts(job, name, plan, x, y, weights)
        )
        return plan.model(x.shape[1:], list(learned.values()))


def train_with_restarts(
    job: Job, name: str, plan: Plan, x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """A trained network's weights.

    The printed layer of two ReLUs can give zero for every row. Training then starts again.
    """
    all_rows = [np.arange(len(y))]
    for start in range(STARTS):
        batch = Batch([plan], x, y, all_rows, job.seed_for(f"{name}-{start}"), weights)
        batch.train()
        job.record.fits += 1
        if np.ptp(batch.predict(all_rows)[0][0], axis=0).max() > 1e-6:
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
    weights = np.append(np.ones(len(x)), np.full(len(copied), COPY_WEIGHT))
    with_copies = x[index]
    with_copies[np.arange(len(x), len(index)), lost] = 0
    return with_copies, rows.take(index), weights / weights.mean()


def full_width(estimate: keras.KerasTensor, outcome: Outcome) -> keras.KerasTensor:
    """The estimate with all of the outcome's columns: a sigmoid's one probability becomes two."""
    if estimate.shape[1] == outcome.units:
        return estimate
    return join([keras.layers.Rescaling(-1.0, 1.0)(estimate), estimate])


ENTRY = CnnRnnVote
