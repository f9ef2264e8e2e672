"""The configurations that a search has used, and ways to find others."""

from itertools import islice

import numpy as np

from oncozoo.oracles.search.space import Space

Coordinates = tuple[int, ...] | None  # those that a trial read; None if it read all

REDRAW_ROUNDS = 6  # if these find nothing new, the space is nearly used up and is searched whole
CHUNK = 256  # points checked at a time in that search
# Points that differ only where trials did not read count as tried, so a walk through the space
# could pass very many. It gives up after this many for each recorded trial.
WALK_PER_TRIAL = 100


class Tried:
    """Losses by configuration; None while a trial runs.

    A trial that read only some coordinates stands for every point that agrees with it on those.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self._losses: dict[Coordinates, dict[bytes, float | None]] = {None: {}}
        self._records = 0

    def grow(self, space: Space) -> None:
        """Follow a space that gained coordinates at its end, which no finished trial has read.
        Running trials may yet read them, so they must be recorded again."""
        if space.size > self.space.size:
            ended = {key: loss for key, loss in self._losses[None].items() if loss is not None}
            self._losses.setdefault(tuple(range(self.space.size)), {}).update(ended)
            self._losses[None] = {}
        self.space = space

    def record(self, point: np.ndarray, loss: float | None, read: Coordinates = None) -> None:
        key = self._keys(self.space.configurations(point[None]), read)[0]
        self._losses.setdefault(read, {})[key] = loss
        self._records += 1

    def loss(self, point: np.ndarray) -> float | None:
        """The loss of a finished trial with this configuration, if there is one."""
        configuration = self.space.configurations(point[None])
        by_group = (
            losses.get(self._keys(configuration, c)[0]) for c, losses in self._losses.items()
        )
        return next((loss for loss in by_group if loss is not None), None)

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

    def untried_near(self, points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """The untried ones of `points`. While they are fewer than `count`, the others have one
        coordinate redrawn. Empty only when the space is used up."""
        taken: set[bytes] = set()
        untried, points = [], points.copy()
        for _ in range(REDRAW_ROUNDS if self.space.size else 0):
            fresh = self.fresh(points, taken)
            untried.append(points[fresh])
            points = points[~fresh]
            if len(taken) >= count or not len(points):
                break
            columns = rng.integers(self.space.size, size=len(points))
            points[np.arange(len(points)), columns] = rng.random(len(points))
        return np.vstack(untried) if taken else self._anywhere(rng)

    def _anywhere(self, rng: np.random.Generator) -> np.ndarray:
        """Any untried point, as one row or none: a random one, or else the first in order."""
        points = rng.random((CHUNK, self.space.size))
        walk = islice(self.space.walk(), WALK_PER_TRIAL * self._records + 1)
        while len(points) and not (fresh := self.fresh(points, set())).any():
            points = np.array(list(islice(walk, CHUNK)))
        return points[fresh][:1] if len(points) else np.empty((0, self.space.size))

    def _keys(self, configurations: np.ndarray, columns: Coordinates) -> list[bytes]:
        return self.space.keys(configurations if columns is None else configurations[:, columns])
