"""Oyelade, Ezugwu, Mohamed and Abualigah, "Ebola Optimization Search Algorithm", 2022.

Its binary form, BEOSA, selects the features of TwinCNN. The move is centred on the best agent,
because the printed one collapses to the origin.
"""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Ebola(Optimiser):
    """Only newly infected agents move, on a spiral around the best."""

    title = "Ebola optimisation search"
    agents_per_root = 0.8
    quarantine, contact, recovery, death = 0.1, 0.1, 0.5, 0.25  # chances per generation
    short_range, long_range = 0.1, 0.7  # sizes of the spiral, to exploit and to explore

    def reset_state(self) -> None:
        self.infected = np.zeros(len(self.x), dtype=bool)

    def generation(self) -> list[Move]:
        fate = self.rng.random((2, len(self.x)))
        self.infected &= fate[0] >= self.recovery
        dead = self.infected & (fate[1] < self.death)
        self.x[dead], self.f[dead] = self.uniform(int(dead.sum())), np.inf
        self.infected &= ~dead
        if not self.infected.any() or self.infected.all():
            self.infected = self.ranks() == 0
        active = max((self.rng.random(self.infected.sum()) >= self.quarantine).sum(), 1)
        susceptible = np.flatnonzero(~self.infected)
        count = max(round(self.contact * active * len(susceptible)), 1)
        agents = self.rng.permutation(susceptible)[:count]
        self.infected[agents] = True
        return self.moves(self.step(agents, self.progress), agents)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.best + self.spiral(self.x[agents])

    def spiral(self, x: np.ndarray) -> np.ndarray:
        near = self.rng.exponential(size=(len(x), 1)) < 0.5
        turn = self.uniform(len(x))
        reach = np.where(near, self.short_range, self.long_range)
        return reach * np.exp(turn) * np.cos(2 * np.pi * turn) * (x - self.best)

    def draw(self, count: int) -> np.ndarray:
        # Some of the infected are newcomers, born anywhere in place of the dead.
        born = self.rng.random((count, 1)) < self.death
        x = np.where(born, self.uniform(count), self.x[self.pick(len(self.x), count)])
        return self.best + self.spiral(x)


class BinaryEbola(Ebola):
    """Copies the best mask, and flips each bit with a chance that grows with the spiral's step
    (the transfer function V1). A positive coordinate is a set bit."""

    title = "binary Ebola optimisation search"

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        step = self.spiral(self.x[agents])
        chance = np.maximum(np.abs(step) / np.sqrt(2 + step**2), 1 / self.dimensions)
        return np.where(self.rng.random(step.shape) < chance, -self.best, self.best)

    def draw(self, count: int) -> np.ndarray:
        return self.step(self.pick(len(self.x), count), self.progress)
