"""Mask fitness beside scikit-learn, and feature selection with and without the screen.

python benchmarks/masks.py
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from measuring import markdown
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

from oncozoo import datasets
from oncozoo.oracles.selection import select_features
from oncozoo.oracles.selection.neighbours import Folds, NeighbourError

Table = tuple[np.ndarray, np.ndarray, Folds]


def with_folds(x: np.ndarray, y: np.ndarray) -> Table:
    x = ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32)
    return x, y, list(StratifiedKFold(5, shuffle=True, random_state=0).split(x, y))


def made_up(rows: int, columns: int) -> Table:
    x, y = np.random.default_rng(0).normal(size=(rows, columns)), np.arange(rows) % 2
    x[:, :16] += 0.5 * y[:, None]
    return with_folds(x, y)


def peer_error(table: Table, mask: np.ndarray) -> float:
    x, y, folds = table
    return 1 - cross_val_score(KNeighborsClassifier(), x[:, mask], y, cv=folds).mean()


def timed(error: Callable[[np.ndarray], float], masks: np.ndarray) -> tuple[float, np.ndarray]:
    """The median milliseconds for a mask, and the errors."""
    times, errors = [], []
    for mask in masks:
        start = time.perf_counter()
        errors.append(error(mask))
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times)), np.array(errors)


def fitness_row(name: str, table: Table, repeats: int) -> list[object]:
    masks = np.random.default_rng(0).random((repeats, table[0].shape[1])) < 0.5
    error = NeighbourError(*table)
    with error.threads():
        ours, errors = timed(error, masks)
    peer, expected = timed(partial(peer_error, table), masks)
    with threadpool_limits(1):  # the peer gets the faster of one thread and all
        peer = min(peer, timed(partial(peer_error, table), masks)[0])
    tracemalloc.start()
    error(masks[0])
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return [name, ours, peer, f"{peer / ours:.1f}x", peak, f"{np.abs(errors - expected).max():.4f}"]


def selection_row(name: str, table: Table, cap: int, optimiser: str) -> list[object]:
    row: list[object] = [f"{name}, at most {cap}", optimiser]
    for screen in (False, True):
        start = time.perf_counter()
        runs = [select_features(*table, optimiser, 300, cap, seed, screen) for seed in range(5)]
        row += [np.mean([run.history[-1] for run in runs]), (time.perf_counter() - start) / 5]
    return row


def main() -> None:
    cohort = datasets.load("prostate_singh")
    [genes] = cohort.modalities.values()
    prostate = with_folds(genes.values, cohort.labels)
    rows = [
        fitness_row("prostate, 102 x 2,135", prostate, 100),
        fitness_row("1,000 x 256", made_up(1000, 256), 50),
        fitness_row("20,000 x 256", made_up(20_000, 256), 2),
    ]
    head = ["Table", "Ours, ms", "`cross_val_score`, ms", "Ratio", "Our peak, MB", "Largest gap"]
    markdown("Fitness of a mask that keeps half of the features", head, rows)
    tables = [("prostate", prostate, 50), ("300 x 256", made_up(300, 256), 128)]
    rows = [selection_row(*t, name) for t in tables for name in ("ciwo", "beosa", "evolution")]
    head = ["Table", "Optimiser", "Unscreened", "Seconds", "Screened", "Seconds"]
    markdown("Fitness after 300 evaluations, mean of 5 seeds", head, rows)


if __name__ == "__main__":
    main()
