"""Holland, "Adaptation in Natural and Artificial Systems", 1975."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Genetic(Optimiser):
    """Tournaments of two, uniform crossover, genes reset at random, and one elite."""

    title = "genetic algorithm"
    agents_per_root = 0.4
    crossover, mutation = 0.5, 0.15  # the chance for a child, and for each of its genes

    def generation(self) -> list[Move]:
        agents = np.flatnonzero(self.ranks())  # all but the elite are replaced
        return self.moves(self.step(agents, self.progress), agents)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count = len(agents)
        a, b = self.pick(len(self.x), 4 * count).reshape(2, 2, count)
        winners = np.where(np.less_equal(self.f[a], self.f[b]), a, b)
        mother, father = self.x[winners[0]], self.x[winners[1]]
        crossed = self.rng.random((count, 1)) < self.crossover
        child = np.where(crossed & (self.rng.random(mother.shape) < 0.5), father, mother)
        # The printed rate would scramble a mask of thousands: at most two genes on average.
        reset = self.rng.random(child.shape) < min(self.mutation, 2 / self.dimensions)
        return np.where(reset, self.uniform(count), child)
