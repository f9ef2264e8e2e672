"""The configurations that a search has used, and ways to find others."""

from itertools import islice

import numpy as np

from oncozoo.oracles.search.space import Space

Columns = tuple[int, ...] | None


class Tried:
    """Losses by configuration; None while a trial runs.

    A trial that read only some coordinates stands for every point that agrees with it on those.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._losses: dict[Columns, dict[bytes, float | None]] = {None: {}}
        self._count = 0

    def grow(self, space: Space) -> None:
        """Follow a space that gained coordinates at its end, which no finished trial has read.
        Running trials may yet read them, so they must be recorded again."""
        if space.size > self.space.size:
            ended = {key: loss for key, loss in self._losses[None].items() if loss is not None}
            self._losses.setdefault(tuple(range(self.space.size)), {}).update(ended)
            self._losses[None] = {}
        self.space = space

    def record(self, point: np.ndarray, loss: float | None, read: Columns = None) -> None:
        key = self._keys(self.space.configurations(point[None]), read)[0]
        self._losses.setdefault(read, {})[key] = loss
        self._count += 1

    def loss(self, point: np.ndarray) -> float | None:
        configuration = self.space.configurations(point[None])
        found = (losses.get(self._keys(configuration, c)[0]) for c, losses in self._losses.items())
        return next((loss for loss in found if loss is not None), None)

    def fresh(self, points: np.ndarray, taken: set[bytes]) -> np.ndarray:
        """Which points are neither tried nor `taken`. Their keys join `taken`."""
        configurations = self.space.configurations(points)
        keys = self.space.keys(configurations)
        fresh = np.ones(len(points), dtype=bool)
        for columns, losses in self._losses.items():
            seen = keys if columns is None else self._keys(configurations, columns)
            fresh &= [key not in losses for key in seen]
        for row in np.flatnonzero(fresh).tolist():
            if keys[row] in taken:
                fresh[row] = False
            taken.add(keys[row])
        return fresh

    def near(self, points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """The untried ones of `points`. While they are fewer than `count`, the others have one
        coordinate redrawn. Empty only when the space is used up."""
        taken: set[bytes] = set()
        found, points = [], points.copy()
        for _ in range(6 if self.space.size else 0):
            fresh = self.fresh(points, taken)
            found.append(points[fresh])
            points = points[~fresh]
            if len(taken) >= count or not len(points):
                break
            columns = rng.integers(self.space.size, size=len(points))
            points[np.arange(len(points)), columns] = rng.random(len(points))
        return np.vstack(found) if taken else self._anywhere(rng)

    def _anywhere(self, rng: np.random.Generator) -> np.ndarray:
        points = rng.random((256, self.space.size))
        walk = islice(self.space.walk(), 100 * self._count + 1)
        while len(points) and not (fresh := self.fresh(points, set())).any():
            points = np.array(list(islice(walk, 256)))
        return points[fresh][:1] if len(points) else np.empty((0, self.space.size))

    def _keys(self, configurations: np.ndarray, columns: Columns) -> list[bytes]:
        return self.space.keys(configurations if columns is None else configurations[:, columns])
