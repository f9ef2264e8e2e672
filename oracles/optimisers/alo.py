"""Mirjalili, "The Ant Lion Optimizer", 2015.

Used in "Multi-Modal Evolutionary Deep Learning Model for Ovarian Cancer Diagnosis".
"""

from functools import cache
from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import WIDTH, Move, Optimiser

# The paper draws a new walk for each coordinate of each move. A bank of them is far cheaper.
WALKS, STEPS = 4096, 64


@cache
def walks() -> np.ndarray:
    """A fixed bank of +-1 walks from 0, each scaled to span [-1, 1]; one row per time."""
    steps = np.random.default_rng(0).choice([-1.0, 1.0], (STEPS, WALKS // 2))
    paths = np.vstack([np.zeros(WALKS // 2), np.cumsum(steps, axis=0)])
    scaled = 2 * (paths - paths.min(axis=0)) / np.ptp(paths, axis=0) - 1
    return np.hstack([scaled, -scaled])


class AntLion(Optimiser):
    """An ant walks in two shrinking traps, the elite's and a chosen ant lion's."""

    title = "ant lion optimiser"
    agents_per_root = 0.6

    def shrinkage(self, t: Any) -> Any:
        """The ratio I by which the traps have narrowed, on the paper's schedule."""
        power = 2 + np.searchsorted([0.5, 0.75, 0.9, 0.95], t)
        return np.where(t > 0.1, 1 + 10.0**power * t, 1.0)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.walk(len(agents), t, self.shrinkage(t))

    def walk(self, count: int, t: Any, shrinkage: Any) -> np.ndarray:
        lions = self.x[self.roulette(count)]
        which = self.pick(WALKS, 2 * count * self.dimensions).reshape(2, count, -1)
        offsets = walks()[np.round(t * STEPS).astype(int), which] * WIDTH / (2 * shrinkage)
        return ((lions + offsets[0]) + (self.best + offsets[1])) / 2

    def accept(self, move: Move, f: float) -> None:
        self.keep_best(move, f, self.size)

    def draw(self, count: int) -> np.ndarray:
        # The printed ratio passes 10 after a tenth of the budget, too soon for a short search.
        return self.walk(count, self.rng.random((count, 1)), self.scales(count, 0.7, 30))
