"""Evolution, made to be screened: cheap, varied offspring of the best results so far."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Evolution(Optimiser):
    """Crossover, then a mutation of any size in any number of coordinates."""

    title = "evolution"
    rehearses = True

    def scatter(self, count: int) -> np.ndarray:
        """A Latin hypercube."""
        strata = self.rng.random((count, self.dimensions)).argsort(axis=0)
        return (2 * strata + 1 + self.uniform(count)) / count - 1

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count = len(agents)
        coin = self.rng.random((3, count, 1))
        genes = self.rng.random((2, count, self.dimensions))
        # Three children in ten have a second parent, and three in ten are the best one's.
        child = np.where(coin[0] < 0.3, self.best, self.x[agents])
        child = np.where((coin[1] < 0.3) & (genes[0] < 0.5), self.x[self.roulette(count)], child)
        mutated = genes[1] < self.scales(count, 0.3 / self.dimensions, 1.0)
        mutated[np.arange(count), self.pick(self.dimensions, count)] = True
        nudged = child + self.scales(count, 0.01, 0.8) * self.normal(count)
        return np.where(mutated, np.where(coin[2] < 0.2, self.uniform(count), nudged), child)

    def accept(self, move: Move, f: float) -> None:
        self.keep_best(move, f, self.size)
