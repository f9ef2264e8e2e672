"""Nested evaluation: all that learns sees only an outer fold's training patients."""

import contextlib
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from oncozoo import progress
from oncozoo.baselines import linear_baseline
from oncozoo.cluster import Cluster
from oncozoo.datasets import Cohort, Images, InputError, check_folds
from oncozoo.entry import Entry
from oncozoo.inspection import importance, outputs
from oncozoo.job import Job
from oncozoo.models import about
from oncozoo.oracles.storage import write_atomic
from oncozoo.rows import Rows, split
from oncozoo.settings import Settings
from oncozoo.stored import read_json
from oncozoo.vision.cache import encode

INNER_FOLDS = 3
SAMPLES_PER_PIECE = 64  # of feature extraction on a cluster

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


def prepare(
    entry: Entry, cohort: Cohort, cluster: Cluster | None = None
) -> tuple[Rows, dict[str, keras.Model]]:
    """The cohort's rows, with its images passed through the entry's frozen encoders."""
    encoders, encoded = {}, {}
    for m, data in cohort.modalities.items():
        if isinstance(data, Images):
            encoders[m] = entry.encoder(m)
            if cluster is None:
                encoded[m] = encode(encoders[m], data)
                continue
            index = np.flatnonzero(data.present)
            parts = np.array_split(index, -(-len(index) // SAMPLES_PER_PIECE))
            found = dict(cluster.map(encode_piece, entry, [(m, data.take(part)) for part in parts]))
            pieces = [(found[i][0], part[found[i][1]]) for i, part in enumerate(parts)]
            values, owners = map(np.concatenate, zip(*pieces, strict=True))
            encoded[m] = values, owners
    return Rows.of(cohort, encoded), encoders


def encode_piece(entry: Entry, modality: str, images: Images, _: Path) -> tuple[np.ndarray, ...]:
    return tuple(map(np.asarray, encode(entry.encoder(modality), images)))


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


def score_folds(
    study: Study,
    tasks: dict[str, tuple[Settings, np.ndarray]],
    work: Path,
    bar: tqdm,
    cluster: Cluster | None,
) -> list[Fold]:
    """The result of each named (settings, held-out samples). One that has ended is read back."""
    paths = {name: work / name / "fold.json" for name in tasks}
    waiting = [name for name, path in paths.items() if not path.exists()]
    bar.update(len(tasks) - len(waiting))
    if cluster is None:
        ended: Iterator[tuple] = (
            (i, score_fold(study, *tasks[name], work / name, partial(progress.say, bar, name)))
            for i, name in enumerate(waiting)
        )
    else:
        ended = cluster.map(score_fold, study, [tasks[name] for name in waiting])
    for i, fold in ended:
        write_atomic(paths[waiting[i]], json.dumps(fold).encode())
        bar.update()
    return [read_json(path) for path in paths.values()]


def score_fold(study: Study, settings: Settings, *arguments: Any) -> Fold:
    return replace(study, settings=settings).fold(*arguments)
