"""Scoring a study's folds: side by side on the cores, one after another, or on a cluster."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.records import FoldResult
from oncozoo.evaluation.settings import Settings
from oncozoo.oracles import threads
from oncozoo.oracles.batched import accelerators
from oncozoo.oracles.seeding import seeded
from oncozoo.storage.json_files import as_record, read_json, write_json
from oncozoo.workflows import panels, progress
from oncozoo.workflows.cluster import Cluster

# Of the tables of all folds that run at once. Each fold holds a few copies of its 4 bytes a cell.
# The work on a larger table is in matrix products, which use the cores within one fold.
MOST_CELLS = 2**26


class Task(NamedTuple):
    """One model to train and score."""

    settings: Settings
    held_out: np.ndarray


@contextmanager
def scoring(
    study: Study, tasks: Mapping[str, Task], work: Path, bar: tqdm, cluster: Cluster | None
) -> Iterator[Callable[[], list[FoldResult]]]:
    """Scores the named tasks, if it can while the block runs. None outlasts the block.

    It gives a function that waits for their results. A task that has ended before is read back
    from `work`.
    """
    paths = {name: work / name / "fold.json" for name in tasks}
    waiting = [name for name, path in paths.items() if not path.exists()]
    bar.update(len(tasks) - len(waiting))
    is_stopped = threading.Event()

    def status(name: str, text: str) -> None:
        if is_stopped.is_set():
            raise CancelledError
        progress.say(bar, name, text)

    def keep(name: str, result: FoldResult) -> None:
        write_json(paths[name], asdict(result), allow_nan=True)
        bar.update()

    def score(name: str) -> None:
        keep(name, score_fold(study, *tasks[name], work / name, partial(status, name)))

    def results() -> list[FoldResult]:
        for future in futures:
            future.result()
        return [as_record(read_json(path), FoldResult, path) for path in paths.values()]

    count, futures = folds_at_once(study), []
    # Threads enter and leave such contexts in any order, so the caller's state is restored here.
    with threads.one_thread(), seeded(study.settings.seed), warnings.catch_warnings():
        pool = ThreadPoolExecutor(count)
        try:
            if cluster:
                for i, result in cluster.map(score_fold, study, [tasks[n] for n in waiting]):
                    keep(waiting[i], result)
            elif count > 1:
                futures += [pool.submit(score, name) for name in waiting]
            else:
                for name in waiting:
                    score(name)
            yield results
        finally:
            is_stopped.set()
            pool.shutdown(cancel_futures=True)


def folds_at_once(study: Study) -> int:
    """A GPU's memory is planned for one fold. Results do not depend on this number."""
    if accelerators() or not study.entry.is_thread_safe():
        return 1
    return int(np.clip(MOST_CELLS // max(1, study.rows.cells), 1, threads.CORES))


def score_fold(
    study: Study, settings: Settings, held_out: np.ndarray, *arguments: Any
) -> FoldResult:
    """`Study.fold` under a task's settings, and on the fold's own panel if they ask for one."""
    study = panels.cut_study(replace(study, settings=settings), held_out)
    result = study.fold(held_out, *arguments)
    panels.record_choice(study, result.record)
    return result
