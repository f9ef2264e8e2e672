"""The cross-validated error of a nearest-neighbour vote, for many masks of one table."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from oncozoo.oracles.threads import one_thread

#: Distances are computed in blocks of about this many, which fit the processor's cache,
#: but of no fewer rows than keep the matrix product efficient.
BLOCK = 1 << 17
#: Up to this many rows, one matrix of all pairs serves every fold.
SMALL = 300
#: From this many rows, the products are large enough for threads.
LARGE = 5000

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


class NeighbourError:
    """`error(mask)` is 1 - `cross_val_score(KNeighborsClassifier(k), x[:, mask], y).mean()`.

    Distances are in float32. Of equally near rows, the earlier one votes.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, folds: Folds, k: int = 5) -> None:
        x = np.asarray(x)
        if x.ndim != 2 or not x.size or np.shape(y) != x.shape[:1]:
            raise ValueError(
                f"Expected a table and a label per row, not {x.shape} and {np.shape(y)}."
            )
        if len(bad := np.flatnonzero(~np.isfinite(x).all(axis=0))):
            raise ValueError(
                f"Values are missing or infinite in column {bad[0]}. Impute them first."
            )
        folds = list(folds)
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise ValueError("Each fold needs both training rows and validation rows.")
        # Features in rows, so that a mask copies whole rows. Centring keeps float32 accurate.
        centred = np.subtract(x, np.median(x, axis=0), dtype=float)
        self._columns = np.ascontiguousarray((centred / _power_of_two(centred)).T, np.float32)
        classes, self._y = np.unique(y, return_inverse=True)
        self._votes = np.eye(len(classes), dtype=np.int16)[self._y]
        self._folds = [(np.sort(train), np.asarray(test)) for train, test in folds]
        self._k = min(k, *(len(train) for train, _ in self._folds))
        self._tested = np.concatenate([test for _, test in self._folds])
        self._weights = np.concatenate(
            [np.full(len(test), 1 / len(test) / len(folds)) for _, test in self._folds]
        )
        self._barred = None
        if len(x) <= SMALL:
            barred = np.full((len(folds), len(x)), np.inf, np.float32)
            for row, (train, _) in zip(barred, self._folds, strict=True):
                row[train] = 0
            self._barred = np.repeat(barred, [len(test) for _, test in self._folds], axis=0)

    def threads(self) -> AbstractContextManager:
        """Score masks under this. Entering it costs a tenth of a small table's mask."""
        return one_thread() if len(self._y) < LARGE else nullcontext()

    def __call__(self, mask: np.ndarray) -> float:
        chosen = self._columns.compress(mask, axis=0)
        # Half the squared distance, less a term that is the same for all of a row's neighbours.
        if self._barred is not None:
            gram = chosen.T @ chosen
            nearest = self._nearest(self._barred + (gram.diagonal() / 2 - gram[self._tested]))
        else:
            rows = np.empty((chosen.shape[1], len(chosen) + 1), np.float32)
            rows[:, :-1], rows[:, -1] = chosen.T, np.einsum("ij,ij->j", chosen, chosen) / 2
            nearest = np.hstack(
                [part for fold in self._folds for part in self._blocks(rows, *fold)]
            )
        predicted = self._votes[nearest].sum(axis=0).argmax(axis=1)
        return float(self._weights @ (predicted != self._y[self._tested]))

    def _blocks(self, rows: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
        known, asked = rows[train].T, -rows[test]
        asked[:, -1] = 1
        step = max(BLOCK // len(train), 256)
        return [
            train[self._nearest(asked[at : at + step] @ known)] for at in range(0, len(test), step)
        ]

    def _nearest(self, distances: np.ndarray) -> np.ndarray:
        """k passes of argmin, which is vectorised, beat one of argpartition."""
        nearest = np.empty((self._k, len(distances)), np.intp)
        rows = np.arange(len(distances))
        for found in nearest:
            distances.argmin(axis=1, out=found)
            distances[rows, found] = np.inf
        return nearest


def _power_of_two(x: np.ndarray) -> float:
    """A divisor that brings any table within float32's range without rounding it."""
    return 2.0 ** np.frexp(np.abs(x).max())[1]
