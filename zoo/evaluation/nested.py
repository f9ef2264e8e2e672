"""Nested evaluation: all that learns sees only an outer fold's training patients."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from threadpoolctl import threadpool_limits

from oncozoo.datasets import Cohort
from oncozoo.entry import Entry
from oncozoo.evaluation.baselines import linear_baseline
from oncozoo.evaluation.importance import importance
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows, split

INNER_FOLDS = 3

Fold = dict[str, Any]  # one outer fold's results, as JSON


def outer_folds(cohort: Cohort, settings: Settings) -> list[np.ndarray]:
    """Each fold's held-out samples."""
    return [
        held for _, held in split(cohort, np.arange(len(cohort)), settings.folds, settings.seed)
    ]


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Idle BLAS threads spin on the cores that training needs, and their count changes sums."""
    with threadpool_limits(1, "blas"):
        yield


@dataclass(frozen=True)
class Study:
    """An entry, a cohort's rows and the user's settings."""

    entry: Entry
    rows: Rows
    settings: Settings

    def learn(
        self, rows: Rows, folder: Path, status: Callable[[str], None] = lambda text: None
    ) -> tuple[keras.Model, Job]:
        """The whole recipe on these rows: the head, and the job with its record."""
        own = self.settings
        job = Job(folder, own.seed, own.oracle, own.trials, not own.paper, status)
        with one_blas_thread():
            head = self.entry.fit(job.refold("folds", rows, INNER_FOLDS), job)
        return head, job

    def fold(
        self, held: np.ndarray, folder: Path, status: Callable[[str], None] = lambda text: None
    ) -> Fold:
        """Learn without the held-out samples, then predict them."""
        is_held = np.isin(self.rows.owners, held)
        training, test = self.rows.take(~is_held), self.rows.take(is_held)
        head, job = self.learn(training, folder, status)
        status("scoring")
        with one_blas_thread():
            linear = linear_baseline(training.refolded(INNER_FOLDS, self.settings.seed), test)
            rivals = {name: test.by_sample(rival(test)) for name, rival in job.rivals.items()}
        others = test.modalities if len(test.modalities) > 1 else []
        result = {
            "held": np.unique(test.owners),
            "outputs": outputs(head, test) | rivals,
            "without": {m: outputs(head, test.without(m))["probabilities"] for m in others},
            "linear": test.by_sample(linear),
            "importance": importance(head, training, test),
            "record": asdict(job.record),
        }
        return json.loads(json.dumps(result, default=lambda array: array.tolist()))
