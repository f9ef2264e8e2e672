"""Storn and Price, "Differential Evolution", 1997: the rand/1/bin scheme."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class DifferentialEvolution(Optimiser):
    """An agent crosses with another that is moved by the difference of two more."""

    title = "differential evolution"
    weight, crossover = 0.5, 0.5  # the paper's F and CR

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count = len(agents)
        order = self.rng.random((count, len(self.x)))
        order[np.arange(count), agents] = 2  # last, so the three are others
        a, b, c = self.x[order.argsort(axis=1)[:, :3].T]
        crossed = self.rng.random(a.shape) < self.crossover
        crossed[np.arange(count), self.pick(self.dimensions, count)] = True
        return np.where(crossed, a + self.weight * (b - c), self.x[agents])

    def accept(self, move: Move, f: float) -> None:
        self.keep_if_better(move, f)
