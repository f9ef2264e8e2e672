"""Krishnanand and Ghose, "Glowworm Swarm Optimization for Simultaneous Capture of Multiple Local
Optima of Multimodal Functions", 2009.

The chaotic form tunes the VAE in "Optimized Deep Learning Model for Colorectal Cancer Detection".
"""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import WIDTH, Move, Optimiser


class Glowworm(Optimiser):
    """A worm steps towards a brighter neighbour, and looks less far when it has many."""

    title = "glowworm swarm optimisation"
    decay, gain, first_glow = 0.4, 0.6, 5.0  # the paper's rho, gamma and first luciferin
    beta, wanted_neighbours = 0.08, 5  # the radius changes by beta for each one too few
    stride = 0.03  # of the box's diagonal

    def reset_state(self) -> None:
        self.diagonal = WIDTH * self.dimensions**0.5
        self.glow = np.full(len(self.x), self.first_glow)
        self.radius = np.full(len(self.x), self.diagonal)

    def attraction(self) -> np.ndarray:
        """How much brighter each visible neighbour (column) is than each worm (row)."""
        square = (self.x**2).sum(axis=1)
        distance = np.sqrt(np.maximum(square[:, None] + square - 2 * self.x @ self.x.T, 0))
        return np.maximum(self.glow - self.glow[:, None], 0) * (distance < self.radius[:, None])

    def generation(self) -> list[Move]:
        self.glow = (1 - self.decay) * self.glow + self.gain * self.quality()
        neighbours = (self.attraction() > 0).sum(axis=1)
        agents = np.flatnonzero(neighbours)
        moves = self.moves(self.step(agents, self.progress), agents)
        change = self.beta * (self.wanted_neighbours - neighbours)
        self.radius = np.clip(self.radius + change, 0, self.diagonal)
        # When nobody moves the paper stops. With budget left, the worst worm starts anew.
        return moves or self.moves(self.uniform(1), np.argmax(self.f, keepdims=True))

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        towards = self.towards(agents)
        distance = np.maximum(np.linalg.norm(towards, axis=1, keepdims=True), 1e-12)
        return self.x[agents] + self.stride * self.diagonal * towards / distance

    def towards(self, agents: np.ndarray) -> np.ndarray:
        """The way to a neighbour drawn by attraction; zero for a worm with none."""
        cumulative = np.cumsum(self.attraction(), axis=1)[agents]
        drawn = self.rng.random((len(agents), 1)) * cumulative[:, -1:]
        chosen = np.where(cumulative[:, -1] > 0, (cumulative > drawn).argmax(axis=1), agents)
        return self.x[chosen] - self.x[agents]

    def draw(self, count: int) -> np.ndarray:
        # One fixed stride gives a screen only a few dozen moves, all between the worms. Here
        # each coordinate has a stride, which may overshoot, and some noise.
        self.glow = self.quality()
        agents = self.roulette(count)
        strides = 1 + self.uniform(count) * self.scales(count, 0.3, 1.5)
        noise = self.scales(count, 0.01, 0.4) * self.normal(count)
        return self.x[agents] + strides * self.towards(agents) + noise


class ChaoticGlowworm(Glowworm):
    """The first worms follow a tent map, perturbed so that it does not collapse to 0."""

    title = "chaotic glowworm swarm optimisation"

    def first_positions(self, count: int) -> np.ndarray:
        return self.orbit(count, lambda y: (2 * y + self.rng.random(len(y)) / count) % 1)
