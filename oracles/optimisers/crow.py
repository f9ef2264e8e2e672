"""Askarzadeh, "A Novel Metaheuristic Method for Solving Constrained Engineering Optimization
Problems: Crow Search Algorithm", 2016."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Crow(Optimiser):
    """A crow follows another to its best place (`x`), or, if noticed, goes to a random place."""

    title = "crow search"
    agents_per_root = 0.4
    flight, awareness = 2.0, 0.1  # the flight length, and the chance of being noticed

    def reset_state(self) -> None:
        self.position = self.x.copy()

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count, at = len(agents), self.position[agents]
        caches = self.x[self.pick(len(self.x), count)]
        length, noticed = self.rng.random((2, count, 1))
        followed = at + length * self.flight * (caches - at)
        return np.where(noticed < self.awareness, self.uniform(count), followed)

    def accept(self, move: Move, f: float) -> None:
        self.position[move.agent] = move.x
        self.keep_if_better(move, f)
