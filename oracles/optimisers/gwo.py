"""Mirjalili, Mirjalili and Lewis, "Grey Wolf Optimizer", 2014."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class GreyWolf(Optimiser):
    """A wolf goes to the mean of three points, each circling one of the best three so far."""

    title = "grey wolf optimiser"
    agents_per_root = 2.5

    def reset_state(self) -> None:
        best = np.argsort(self.f, kind="stable")[:3]
        self.leaders, self.leaders_f = self.x[best], self.f[best]

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        r = self.rng.random((2, 3, len(agents), self.dimensions))
        a, c = 2 * (1 - t) * (2 * r[0] - 1), 2 * r[1]
        leaders = self.leaders[:, None]
        return (leaders - a * np.abs(c * leaders - self.x[agents])).mean(axis=0)

    def accept(self, move: Move, f: float) -> None:
        super().accept(move, f)
        last = np.argmax(self.leaders_f)
        if f < self.leaders_f[last]:
            self.leaders[last], self.leaders_f[last] = move.x, f
