"""Mirjalili and Lewis, "The Whale Optimization Algorithm", 2016."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Optimiser


class Whale(Optimiser):
    """A whale circles the best or, early on, any other; or else spirals in on the best."""

    title = "whale optimisation"
    agents_per_root = 2.5

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        x = self.x[agents]
        r = self.rng.random((4, len(agents), 1))
        a, c, turn = 2 * (1 - t) * (2 * r[0] - 1), 2 * r[1], 2 * r[2] - 1
        prey = np.where(np.abs(a) < 1, self.best, self.x[self.pick(len(self.x), len(agents))])
        spiral = self.best + np.abs(self.best - x) * np.exp(turn) * np.cos(2 * np.pi * turn)
        return np.where(r[3] < 0.5, prey - a * np.abs(c * prey - x), spiral)
