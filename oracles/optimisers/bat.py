"""Yang, "A New Metaheuristic Bat-Inspired Algorithm", 2010."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Bat(Optimiser):
    """A bat flies on, or probes beside the best. Each success makes it quieter."""

    title = "bat algorithm"
    first_loudness, full_pulse = 0.5, 0.5  # the chances of accepting a move, and of flying on
    fading = 0.9  # the paper's alpha and gamma
    top_frequency = 2.0

    def reset_state(self) -> None:
        self.velocity = np.zeros_like(self.x)
        self.loudness = np.full(len(self.x), self.first_loudness)
        self.pulse = np.full(len(self.x), self.full_pulse)

    def generation(self) -> list[Move]:
        self.velocity += self.push(np.arange(len(self.x)))
        return super().generation()

    def push(self, agents: np.ndarray) -> np.ndarray:
        frequency = self.top_frequency * self.rng.random((len(agents), 1))
        return (self.x[agents] - self.best) * frequency

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.fly(agents, self.velocity[agents], 0.1 * self.loudness.mean())

    def fly(self, agents: np.ndarray, velocity: np.ndarray, reach: Any) -> np.ndarray:
        probes = self.rng.random((len(agents), 1)) > self.pulse[agents, None]
        near = self.best + reach * self.normal(len(agents))
        return np.where(probes, near, self.x[agents] + velocity)

    def accept(self, move: Move, f: float) -> None:
        bat = move.agent
        if self.rng.random() < self.loudness[bat] and self.keep_if_better(move, f):
            self.loudness[bat] *= self.fading
            self.pulse[bat] = self.full_pulse * (1 - np.exp(-self.fading * self.spent / self.size))

    def draw(self, count: int) -> np.ndarray:
        agents = self.roulette(count)
        return self.fly(agents, self.push(agents), self.scales(count, 0.01, 0.5))
