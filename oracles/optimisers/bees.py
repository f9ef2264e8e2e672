"""Karaboga, "An Idea Based on Honey Bee Swarm for Numerical Optimization", 2005."""

from itertools import cycle
from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class BeeColony(Optimiser):
    """Employed bees, then onlookers, change one coordinate of a food source. A scout replaces a
    source that keeps failing."""

    title = "artificial bee colony"
    agents_per_root = 0.3  # food sources, with two bees each

    @property
    def limit(self) -> int:
        """Failures before a source is abandoned: 5, or time to try each coordinate twice."""
        return max(5, 2 * self.dimensions)

    def reset_state(self) -> None:
        self.failures = np.zeros(len(self.x), dtype=int)
        self.phases = cycle(("employed", "onlooker", "scout"))

    def generation(self) -> list[Move]:
        phase = next(self.phases)
        if phase == "onlooker":
            sources = self.roulette(len(self.x))
            return self.moves(self.step(sources, self.progress), sources)
        if phase == "employed":
            return super().generation()
        if self.failures.max() < self.limit:
            return self.generation()
        return self.moves(self.uniform(1), np.argmax(self.failures, keepdims=True), "scout")

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count, sources = len(agents), len(self.x)
        others = (agents + 1 + self.pick(sources - 1, count)) % sources
        moved = np.arange(self.dimensions) == self.pick(self.dimensions, count)[:, None]
        return self.x[agents] + moved * self.uniform(count) * (self.x[agents] - self.x[others])

    def accept(self, move: Move, f: float) -> None:
        if move.kind == "scout":
            super().accept(move, f)
        renewed = move.kind == "scout" or self.keep_if_better(move, f)
        self.failures[move.agent] = 0 if renewed else self.failures[move.agent] + 1
