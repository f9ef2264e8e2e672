"""The stages that the verbs share: checking a cohort, encoding it and scoring its folds."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from oncozoo.datasets import Cohort, Images, InputError, check_folds
from oncozoo.entry import Entry
from oncozoo.evaluation.nested import Fold, Study
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.models import about
from oncozoo.oracles.storage import write_atomic
from oncozoo.storage.json_files import read_json
from oncozoo.vision.cache import encode
from oncozoo.workflows import progress
from oncozoo.workflows.cluster import Cluster

SAMPLES_PER_PIECE = 64  # of feature extraction on a cluster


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
