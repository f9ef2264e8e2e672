"""Mirjalili and others, "Salp Swarm Algorithm: A Bio-Inspired Optimizer for Engineering Design
Problems", 2017."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Salp(Optimiser):
    """The front half of a chain scatters around the best; the rest follow the one ahead."""

    title = "salp swarm"
    agents_per_root = 0.45

    def generation(self) -> list[Move]:
        agents = np.arange(len(self.x))
        chain = self.step(agents, self.progress)
        for salp in agents[len(agents) // 2 :]:
            chain[salp] = (self.x[salp] + chain[salp - 1]) / 2
        return self.moves(chain, agents)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        """A leader's move. In a symmetric box the printed random sign changes nothing."""
        return self.best + 2 * np.exp(-((4 * t) ** 2)) * self.uniform(len(agents))

    def draw(self, count: int) -> np.ndarray:
        agents = self.roulette(count)
        leaders = self.step(agents, 0.55 * self.rng.random((count, 1)))  # later, they stand still
        follows = self.rng.random((count, 1)) < 0.5
        return np.where(follows, (self.x[agents] + leaders) / 2, leaders)
