"""The stages: a CNN for each table, stacking, the two classifiers and their vote."""

import re
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, Inputs, make_head
from oncozoo.learning.branches import Branch, calibrated_outputs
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
CNN_TRIALS, VOTER_TRIALS = 8, 6  # what two cores can afford for each of several tables
CHECKS = 5  # of a CNN's validation loss as it trains, since on genes it overfits early
ROUNDING = 1e-6  # outputs that differ by less are the same but for float32's error
STARTS = 4  # tried until a classifier's output is not constant
COPY_WEIGHT = 0.25  # in the loss, of a row's copy that lacks one table: whole rows matter more
SMALLEST_SPREAD = 1e-4  # keeps hidden features that never vary from being divided by zero
FEATURES, COPY_NUMBER_FEATURES = 400, 200  # that mRMR keeps, as printed
COPY_NUMBER_NAME = re.compile(r"(?<![a-z])cn[av](?![a-z])|copy|gistic", re.IGNORECASE)
NO_TABLE = "none"  # the value of `copy_number` under which no table holds copy number


@dataclass(frozen=True)
class TableNetworks:
    """One table's CNNs, of which each inner fold has one."""

    held_out: np.ndarray  # hidden features from the CNN that never saw the row; NaN if it is absent
    hidden: keras.KerasTensor  # the mean over the CNNs
    branch: Branch  # their mean estimate


@dataclass(frozen=True)
class CnnRnnVote(Entry):
    features: int = 0  # that mRMR keeps of each table: 400, or 200 of copy number
    copy_number: str = ""  # the table of copy number, or "none"; by default its name says so
    discretise: bool = False  # the CNNs' omics input as well as mRMR's; `paper` always does
    hidden: int = 0  # features that each CNN hands on: 16, or 150 with `paper`
    epochs: int = 0  # of every network: by the number of rows, or 20 and 40 with `paper`

    def is_thread_safe(self) -> bool:
        return True

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> Extractor:
        return Extractor(shape, outcome, self._hidden, epochs=self.epochs, paper=self.paper)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        if self.copy_number not in ("", NO_TABLE, *rows.tables):
            raise InputError(
                f"Option copy_number is {self.copy_number!r}, but no table has that name. "
                f"The tables are: {', '.join(rows.tables)}."
            )
        inputs = rows.inputs()
        tables = [m for m in rows.tables if rows.present(m).any()]
        cnns = {m: self._networks(rows, m, inputs, job) for m in tables}
        flags = {m: inputs[present_name(m)] for m in tables}

        # Centred, so that the zeros of an absent table say nothing. One scale serves all tables.
        means = {m: np.nanmean(cnns[m].held_out, axis=0) for m in tables}
        centred = [cnns[m].held_out - means[m] for m in tables]
        spread = max(float(np.nanstd(centred)), SMALLEST_SPREAD)
        scalers = {m: standardiser(means[m], spread) for m in tables}
        x = np.stack([scalers[m](cnns[m].held_out) for m in tables], axis=1)
        stacked = join(
            [keras.layers.Multiply()([scalers[m](cnns[m].hidden), flags[m]]) for m in tables]
        )

        voters = {cell: self._voter(cell, x, stacked, rows, tables, job) for cell in CELLS}
        # Two voters tie whenever they disagree. Following the more confident is taking their mean.
        vote = Branch(
            mean([voter.estimate for voter in voters.values()]),
            lambda: np.mean([voter.held_out for voter in voters.values()], axis=0),
        )
        parts = {f"{m} CNN": cnns[m].branch.where(flags[m]) for m in tables}
        return make_head(inputs, calibrated_outputs(inputs, rows, vote, parts | voters))

    def features_kept(self, modality: str) -> int:
        """The number of a table's features that mRMR keeps."""
        named = self.copy_number
        is_copy_number = modality == named if named else COPY_NUMBER_NAME.search(modality)
        return self.features or (COPY_NUMBER_FEATURES if is_copy_number else FEATURES)

    @property
    def _hidden(self) -> int:
        return self.hidden or (150 if self.paper else 16)

    def _networks(self, all_rows: Rows, modality: str, inputs: Inputs, job: Job) -> TableNetworks:
        rows, name = all_rows.having(modality), f"cnn-{modality}"
        count, discretise = self.features_kept(modality), self.discretise or self.paper
        selected = SelectedFeatures.learn(rows, modality, count, discretise, self.paper, job)
        x, y, folds = fold_views(selected.views, rows.targets, rows.folds)
        sizes = self._hidden, len(folds[0][0]), self.epochs
        space = Extractor(x.shape[1:], rows.outcome, *sizes, self.paper, job.seed_for(name))
        plan = space.plan(
            job.search(name, space, x, y, folds=folds, oracle=ORACLE, trials=CNN_TRIALS)
        )
        checks = 1 if self.paper else CHECKS
        estimates, trained = cross_fit(job, name, plan, x, y, folds, checks=checks)
        cnns = [plan.model(x.shape[1:], weights) for (weights,) in trained]

        def of_all_rows(by_fold: list[np.ndarray]) -> np.ndarray:
            values = np.full((len(all_rows), by_fold[0].shape[1]), np.nan, np.float32)
            values[all_rows.present(modality)] = out_of_fold(by_fold, rows.folds)
            return values

        cnns = [keras.Model(cnn.input, [cnn.get_layer(HIDDEN).output, cnn.output]) for cnn in cnns]
        held_out = [cnn(x[unseen])[0] for cnn, (_, unseen) in zip(cnns, folds, strict=True)]
        outputs = [cnn(view) for cnn, view in zip(cnns, selected.keras(inputs), strict=True)]
        hidden, estimate = map(mean, zip(*outputs, strict=True))
        branch = Branch(full_width(estimate, rows.outcome), lambda: of_all_rows(estimates))
        return TableNetworks(of_all_rows(held_out), hidden, branch)

    def _voter(
        self,
        cell: str,
        x: np.ndarray,
        stacked: keras.KerasTensor,
        rows: Rows,
        tables: list[str],
        job: Job,
    ) -> Branch:
        """Learns from `x`, which is (row, table, feature), and inside the head is `stacked`.

        Unless `paper` is set, each table is one step.
        """
        x, with_copies, weights = with_absences(x, rows, tables, job.seed_for("absences"))
        steps, x, name = max(2, len(tables)), x.reshape(len(x), -1), cell.lower()
        y, folds, sizes = with_copies.targets, with_copies.folds, (steps, len(x), self.epochs)
        space = Classifier(x.shape[1:], rows.outcome, cell, *sizes, self.paper, job.seed_for(name))
        searched = folds[:1] if self.paper else folds
        best = job.search(
            name,
            space,
            x,
            y,
            oracle=ORACLE,
            trials=VOTER_TRIALS,
            folds=searched,
            sample_weight=weights,
        )
        plan = space.plan(best)
        learned = job.remember(
            f"{name}-weights", lambda: train_with_restarts(job, name, plan, x, y, weights)
        )

        def validate() -> np.ndarray:
            estimates, _ = cross_fit(job, f"{name}-validation", plan, x, y, folds, weights)
            return out_of_fold(estimates, folds)[: len(rows)]

        voter = plan.model(x.shape[1:], list(learned.values()))
        return Branch(full_width(voter(stacked), rows.outcome), validate)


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
        if np.ptp(batch.predict(all_rows)[0][0], axis=0).max() > ROUNDING:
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
