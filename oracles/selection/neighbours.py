"""The cross-validated error of the nearest neighbours, for many masks of one table."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from oncozoo.oracles.threads import one_thread

# Distances are computed in blocks of about this many, which fit the processor's cache, but of no
# fewer rows than keep the matrix product efficient.
BLOCK_CELLS, LEAST_BLOCK_ROWS = 2**17, 256
ALL_PAIRS_ROWS = 300  # up to this many, one matrix of all pairs serves every fold sooner
THREADED_ROWS = 5000  # from this many, the products are large enough to gain from BLAS's threads

Folds = Sequence[tuple[np.ndarray, np.ndarray]]  # (training rows, validation rows)


class NeighbourError:
    """`error(mask)` is the mean over the folds of the error of `k` neighbours in `x[:, mask]`.

    For classes, that is the share of wrong votes. For a `measured` target, it is the squared error
    of the neighbours' mean, over the target's variance. Distances are in float32. Of equally near
    rows, the earlier one counts.
    """

    def __init__(
        self, x: np.ndarray, y: np.ndarray, folds: Folds, k: int = 5, measured: bool = False
    ) -> None:
        x, folds = np.asarray(x), list(folds)
        _check(x, y, folds)
        # Features in rows, so that a mask copies whole rows. Centring keeps float32 accurate.
        centred = np.subtract(x, np.median(x, axis=0), dtype=float)
        self._columns = np.ascontiguousarray((centred / _power_of_two(centred)).T, np.float32)
        self._votes = None
        if measured:
            self._y = _standardised(y)
        else:
            classes, self._y = np.unique(y, return_inverse=True)
            self._votes = np.eye(len(classes), dtype=np.int16)[self._y]
        self._folds = [(np.sort(train), np.asarray(test)) for train, test in folds]
        self._k = min(k, *(len(train) for train, _ in self._folds))
        self._tested = np.concatenate([test for _, test in self._folds])
        self._weights = np.concatenate(
            [np.full(len(test), 1 / len(test) / len(folds)) for _, test in self._folds]
        )
        # For each tested row: 0 at its fold's training rows, and infinity at the others.
        self._excluded = None
        if len(x) <= ALL_PAIRS_ROWS:
            by_fold = np.full((len(folds), len(x)), np.inf, np.float32)
            for row, (train, _) in zip(by_fold, self._folds, strict=True):
                row[train] = 0
            self._excluded = np.repeat(by_fold, [len(test) for _, test in self._folds], axis=0)

    def threads(self) -> AbstractContextManager:
        """Score masks under this. Entering it costs a tenth of a small table's mask."""
        return one_thread() if len(self._y) < THREADED_ROWS else nullcontext()

    def __call__(self, mask: np.ndarray) -> float:
        chosen = self._columns.compress(mask, axis=0)
        # Half the squared distance, less a term that is the same for all of a row's neighbours.
        if self._excluded is not None:
            gram = chosen.T @ chosen
            nearest = self._nearest(self._excluded + (gram.diagonal() / 2 - gram[self._tested]))
        else:
            rows = np.empty((chosen.shape[1], len(chosen) + 1), np.float32)
            rows[:, :-1], rows[:, -1] = chosen.T, np.einsum("ij,ij->j", chosen, chosen) / 2
            nearest = np.hstack(
                [part for fold in self._folds for part in self._nearest_by_block(rows, *fold)]
            )
        truth = self._y[self._tested]
        if self._votes is None:
            return float(self._weights @ (self._y[nearest].mean(axis=0) - truth) ** 2)
        return float(self._weights @ (self._votes[nearest].sum(axis=0).argmax(axis=1) != truth))

    def _nearest_by_block(
        self, rows: np.ndarray, train: np.ndarray, test: np.ndarray
    ) -> list[np.ndarray]:
        """Each test row's neighbours. The last column of `rows` is half their squared length."""
        known, asked = rows[train].T, -rows[test]
        asked[:, -1] = 1
        step = max(BLOCK_CELLS // len(train), LEAST_BLOCK_ROWS)
        return [
            train[self._nearest(asked[at : at + step] @ known)] for at in range(0, len(test), step)
        ]

    def _nearest(self, distances: np.ndarray) -> np.ndarray:
        """k passes of argmin, which is vectorised, beat one of argpartition."""
        nearest = np.empty((self._k, len(distances)), np.intp)
        rows = np.arange(len(distances))
        for next_nearest in nearest:
            distances.argmin(axis=1, out=next_nearest)
            distances[rows, next_nearest] = np.inf
        return nearest


def _check(x: np.ndarray, y: np.ndarray, folds: Folds) -> None:
    if x.ndim != 2 or not x.size or np.shape(y) != x.shape[:1]:
        raise ValueError(f"Expected a table and a label per row, not {x.shape} and {np.shape(y)}.")
    if len(bad := np.flatnonzero(~np.isfinite(x).all(axis=0))):
        raise ValueError(f"Values are missing or infinite in column {bad[0]}. Impute them first.")
    if not folds or not all(len(train) and len(test) for train, test in folds):
        raise ValueError("Each fold needs both training rows and validation rows.")


def _standardised(y: np.ndarray) -> np.ndarray:
    y = np.asarray(y, float)
    if not np.isfinite(y).all():
        raise ValueError("The measured target has missing or infinite values. Drop those rows.")
    return (y - y.mean()) / (y.std() or 1)


def _power_of_two(x: np.ndarray) -> float:
    """A divisor that brings any table within float32's range without rounding it."""
    return 2.0 ** np.frexp(np.abs(x).max())[1]
