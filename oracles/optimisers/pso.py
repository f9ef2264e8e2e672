"""Kennedy and Eberhart, "Particle Swarm Optimization", 1995, with a falling inertia."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import WIDTH, Move, Optimiser


class ParticleSwarm(Optimiser):
    """A particle keeps some speed, and is drawn to its own best place (`x`) and the swarm's."""

    title = "particle swarm optimisation"
    agents_per_root = 1.5
    personal_pull, social_pull = 1.4, 1.6  # the usual c1 and c2
    first_inertia, last_inertia = 0.7, 0.1
    top_speed = 0.2 * WIDTH  # without a cap, particles overshoot and stay at the walls

    def reset_state(self) -> None:
        self.position, self.velocity = self.x.copy(), np.zeros_like(self.x)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.fly(agents, self.position[agents], self.velocity[agents], t)

    def fly(self, agents: np.ndarray, at: np.ndarray, velocity: np.ndarray, t: Any) -> np.ndarray:
        inertia = self.first_inertia + (self.last_inertia - self.first_inertia) * t
        personal, social = self.rng.random((2, *at.shape))
        pull = self.personal_pull * personal * (self.x[agents] - at)
        pull += self.social_pull * social * (self.best - at)
        return at + np.clip(inertia * velocity + pull, -self.top_speed, self.top_speed)

    def accept(self, move: Move, f: float) -> None:
        self.velocity[move.agent] = move.x - self.position[move.agent]
        self.position[move.agent] = move.x
        self.keep_if_better(move, f)

    def draw(self, count: int) -> np.ndarray:
        # A swarm that was just placed is at rest, so its particles get velocities of every size.
        agents = self.roulette(count)
        velocity = self.scales(count, 0.03, 1.0) * self.normal(count)
        return self.fly(agents, self.x[agents], velocity, self.rng.random((count, 1)))
