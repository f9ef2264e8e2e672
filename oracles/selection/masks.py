"""Subsets of features as a search space."""

from collections.abc import Iterator
from itertools import combinations
from statistics import NormalDist

import numpy as np

from oncozoo.oracles.search.space import Space

# For `swarm_positions`: a typical step, as a deviation in the unit interval; how many features it
# should drop, and add; and the largest share of the kept (or unkept) features that this may be.
TYPICAL_STEP, FLIPS, MOST_FLIPPED = 0.05, 2, 0.2


class MaskSpace(Space):
    """A coordinate per feature, which is kept if the coordinate is above one half.

    If more than `cap` are, only the highest are kept. If none is, the highest one is kept.
    """

    def __init__(self, size: int, cap: int) -> None:
        self.size, self.cap, self.wide = size, cap, True
        self.discrete = np.ones(size, dtype=bool)
        # Moves are clipped to the box, so many tie at its edge. Column order must not decide.
        self._tie_break = 1e-12 * np.random.default_rng(0).random(size)

    def configurations(self, points: np.ndarray) -> np.ndarray:
        masks = points > 0.5
        counts = np.count_nonzero(masks, axis=1)
        for row in np.flatnonzero((counts > self.cap) | (counts == 0)):
            keep = self.cap if counts[row] else 1
            masks[row] = False
            masks[row, np.argpartition(points[row] + self._tie_break, -keep)[-keep:]] = True
        return masks

    def keys(self, configurations: np.ndarray) -> list[bytes]:
        return super().keys(np.packbits(configurations, axis=1))

    def features(self, configurations: np.ndarray) -> np.ndarray:
        return configurations.astype(np.float32)

    def swarm_positions(self, points: np.ndarray) -> np.ndarray:
        """The same masks, placed so that a typical step drops about two features and adds two,
        however few are kept of however many."""

        def margin(count: int) -> float:
            """The distance from one half at which about FLIPS of `count` coordinates cross."""
            return TYPICAL_STEP * NormalDist().inv_cdf(1 - min(FLIPS / max(count, 1), MOST_FLIPPED))

        masks = self.configurations(points)
        kept = masks.sum(axis=1).tolist()
        return 0.5 + np.where(
            masks, [[margin(count)] for count in kept], [[-margin(self.size - n)] for n in kept]
        )

    def walk(self) -> Iterator[np.ndarray]:
        for count in range(1, self.cap + 1):
            for kept in combinations(range(self.size), count):
                yield np.bincount(kept, minlength=self.size).astype(float)
