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

from oncozoo.baselines import linear_baseline
from oncozoo.datasets import Cohort, Images, InputError, check_folds
from oncozoo.entry import Entry
from oncozoo.inspection import importance, outputs
from oncozoo.job import Job
from oncozoo.models import about
from oncozoo.oracles.storage import write_atomic
from oncozoo.rows import Rows, split
from oncozoo.settings import Settings

INNER_FOLDS = 3

Fold = dict[str, Any]  # one outer fold's results, as JSON


def check(name: str, cohort: Cohort, folds: int) -> None:
    """Refuse a cohort that the entry cannot be scored on."""
    wanted = about(name)
    images = sum(isinstance(data, Images) for data in cohort.modalities.values())
    tables = len(cohort.modalities) - images
    if tables not in wanted.tables or images not in wanted.images:
        raise InputError(
            f"{name} takes {wanted.inputs}, but {cohort.name or 'the cohort'} has {tables} "
            f"table(s) and {images} set(s) of images. See `oncozoo list` for an entry that fits."
        )
    check_folds(cohort, folds)


def prepare(entry: Entry, cohort: Cohort) -> tuple[Rows, dict[str, keras.Model]]:
    """The cohort's rows, with its images passed through the entry's frozen encoders."""
    encoders, encoded = {}, {}
    for modality, data in cohort.modalities.items():
        if isinstance(data, Images):
            from oncozoo.vision.cache import encode

            encoders[modality] = entry.encoder(modality)
            encoded[modality] = encode(encoders[modality], data)
    return Rows.of(cohort, encoded), encoders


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
            head = self.entry.fit(rows.refolded(INNER_FOLDS, job.seed_for("folds")), job)
        return head, job

    def fold(
        self, held: np.ndarray, folder: Path, status: Callable[[str], None] = lambda text: None
    ) -> Fold:
        """Learn without the held-out samples, then predict them. A finished fold is read back."""
        path = folder / "fold.json"
        if not path.exists():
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
            write_atomic(path, json.dumps(result, default=lambda array: array.tolist()).encode())
        return json.loads(path.read_bytes())
