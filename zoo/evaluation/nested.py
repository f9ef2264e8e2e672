"""Nested evaluation: all that learns sees only an outer fold's training patients."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.entry import Entry
from oncozoo.evaluation.baselines import fit_baselines, linear_baseline
from oncozoo.evaluation.importance import effects
from oncozoo.evaluation.maps import held_out_maps
from oncozoo.evaluation.records import FoldResult
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.folds import split
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.seeding import seeded
from oncozoo.oracles.threads import one_thread
from oncozoo.outcomes import Outcome, Predictions, outcome_of
from oncozoo.preprocessing.guarding import guarded
from oncozoo.preprocessing.intake import Intake

INNER_FOLDS = 3  # each costs a network per trial, and three still train on two thirds of the rows
CUT_ROWS = 1000  # training rows that are predicted to place the cuts, which then move by about 2%
CUT_TILES = 500  # of each of their bags, or every fold would read all training slides again

Status = Callable[[str], None]
Predict = Callable[[np.ndarray], np.ndarray]  # for held-out samples, learning from the others


def outer_folds(cohort: Cohort, settings: Settings) -> list[np.ndarray]:
    """Each fold's held-out samples. Sites that are held out whole may be too few for all folds."""
    units = cohort.fold_units
    count = min(settings.folds, len(set(units))) if cohort.hold_out_sites else settings.folds
    folds = split(replace(cohort, groups=units), np.arange(len(cohort)), count, settings.seed)
    return [held_out for _, held_out in folds]


def over_folds(cohort: Cohort, folds: list[np.ndarray], predict: Predict) -> Predictions:
    """The predictions for each fold's held-out samples, one fold after another."""
    samples = np.concatenate(folds)
    return Predictions(
        outcome_of(cohort).truth(cohort)[samples],
        np.concatenate([predict(held_out) for held_out in folds]),
        cohort.groups[samples],
        folds=np.repeat(np.arange(len(folds)), [len(held_out) for held_out in folds]),
        sites=cohort.fold_units[samples] if cohort.hold_out_sites else None,
    )


class Learned(NamedTuple):
    """What an entry made of some training rows."""

    head: keras.Model
    job: Job
    outcome: Outcome  # fitted to those rows
    intake: Intake  # what stands in front of the head, with its checks
    rows: Rows  # as it prepared them


@dataclass(frozen=True)
class Study:
    """An entry, a cohort's rows and the user's settings."""

    entry: Entry
    rows: Rows
    settings: Settings

    def learn(
        self, rows: Rows, folder: Path, status: Status = lambda text: None, only: Rows | None = None
    ) -> Learned:
        """Runs the entry's whole recipe on these rows. Its stages are kept in `folder`.

        If the model will answer `only` some rows, checks that none of them can fail are not tuned.
        """
        settings = self.settings
        screen = not settings.paper
        job = Job(folder, settings.seed, settings.oracle, settings.trials, screen, status)
        rows = job.refold("folds", rows.for_training(), INNER_FOLDS)
        seeding = nullcontext() if self.entry.is_thread_safe() else seeded(job.seed_for("entry"))
        # Idle BLAS threads spin on the cores that training needs, and their count changes sums.
        with one_thread(), seeding:
            intake = self.entry.intake(rows)
            job.record.ranked = [m for m, layers in intake.layers.items() if "ranks" in layers]
            head = self.entry.fit(prepared := intake.prepare(rows), job)
            intake = guarded(intake, head, rows, prepared, only)
            return Learned(head, job, rows.outcome, intake, prepared)

    def divided(self, held_out: np.ndarray) -> tuple[Rows, Rows]:
        """The training rows, and those of the held-out samples."""
        is_held_out = np.isin(self.rows.samples, held_out)
        return self.rows.take(~is_held_out).for_training(), self.rows.take(is_held_out)

    def linear(self, held_out: np.ndarray) -> np.ndarray:
        """The linear baseline's predictions for the held-out samples, with no entry trained."""
        training, test = self.divided(held_out)
        with one_thread():
            intake = self.entry.intake(training)
            training, test = intake.prepare(training), intake.prepare(test)
            return linear_baseline(training.refolded(INNER_FOLDS, self.settings.seed), test)

    def fold(
        self, held_out: np.ndarray, folder: Path, status: Status = lambda text: None
    ) -> FoldResult:
        """Learns without the held-out samples, then predicts them."""
        training, test = self.divided(held_out)
        head, job, outcome, intake, training = self.learn(training, folder, status, test)
        is_withheld, test = intake.withheld(test.cohort) != "", intake.prepare(test)
        is_withheld |= intake.refuses_images(test)
        status("scoring")
        with one_thread():
            baselines = fit_baselines(training.refolded(INNER_FOLDS, self.settings.seed), test)
            rivals = {name: outcome.finish(rival(test)) for name, rival in job.rivals.items()}
        parts = outputs(head, test)
        prediction = parts.pop(outcome.output)
        cut_rows = training.take(np.random.default_rng(0).permutation(len(training))[:CUT_ROWS])
        sizes, trends = effects(head, training, test)
        optional = test.modalities if len(test.modalities) > 1 else []
        return FoldResult(
            test.samples,
            prediction,
            parts | rivals,
            {m: outputs(head, test.without(m))[outcome.output] for m in optional},
            baselines.linear,
            sizes,
            job.record,
            trends,
            outcome.cuts(cut_rows.truth, outputs(head, cut_rows, CUT_TILES)[outcome.output]),
            [] if baselines.clinical is None else baselines.clinical.tolist(),
            baselines.clinical_columns,
            withheld=is_withheld.tolist(),
            maps=held_out_maps(head, test, prediction),
        )
