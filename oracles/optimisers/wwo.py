"""Zheng, "Water Wave Optimization: A New Nature-Inspired Metaheuristic", 2015.

Tunes the backbone in "Optimized Deep Learning Model for Colorectal Cancer Detection".
"""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import WIDTH, Move, Optimiser


class WaterWave(Optimiser):
    """Waves propagate; a new best one breaks, and one that keeps failing refracts."""

    title = "water wave optimisation"
    full_height = 6  # failures before a wave refracts
    first_beta, last_beta = 0.25, 0.001  # the deviation of a breaking wave, as a share of the box

    def reset_state(self) -> None:
        self.length = np.full(len(self.x), 0.5)
        self.height = np.full(len(self.x), self.full_height)
        self.breaking: int | None = None  # the wave that has just become the best
        self.propagated = False

    @property
    def alpha(self) -> float:
        """The printed 1.0026 is for thousands of generations. This one shortens the best wave
        a hundredfold within the budget."""
        return max(100 ** (self.size / self.budget), 1.0026)

    def generation(self) -> list[Move]:
        moves = []
        if self.propagated:
            if self.breaking is not None:
                count = self.rng.integers(min(12, max(self.dimensions // 2, 1))) + 1
                columns = self.rng.permutation(self.dimensions)[:count]
                agents = np.full(count, self.breaking)
                moves += self.moves(self.break_up(agents, columns, self.progress), agents, "break")
            flat = np.flatnonzero(self.height <= 0)
            moves += self.moves(self.refract(flat), flat, "refract")
            self.length *= self.alpha ** -self.quality()
        self.breaking, self.propagated = None, not moves
        return moves or super().generation()

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.propagate(agents, self.length[agents, None])

    def propagate(self, agents: np.ndarray, length: np.ndarray) -> np.ndarray:
        x = self.x[agents] + self.uniform(len(agents)) * length * WIDTH
        return np.where(np.abs(x) > 1, self.uniform(len(agents)), x)

    def break_up(self, agents: np.ndarray, columns: np.ndarray, t: Any) -> np.ndarray:
        beta = self.first_beta + (self.last_beta - self.first_beta) * t
        moved = np.arange(self.dimensions) == columns[:, None]
        return self.x[agents] + moved * self.normal(len(agents)) * beta * WIDTH

    def refract(self, agents: np.ndarray) -> np.ndarray:
        x = self.x[agents]
        return (self.best + x) / 2 + np.abs(self.best - x) / 2 * self.normal(len(agents))

    def accept(self, move: Move, f: float) -> None:
        wave = move.agent
        if move.kind == "refract":
            least = min(self.best_f, f)
            with np.errstate(all="ignore"):
                ratio = (1 + np.float64(f) - least) / (1 + self.f[wave] - least)
            self.length[wave] *= np.clip(np.nan_to_num(ratio, nan=1.0), 0.5, 2)
            self.height[wave] = self.full_height
            super().accept(move, f)
        elif self.keep_if_better(move, f):
            self.height[wave] = self.full_height
            if move.kind == "step" and f < self.best_f:
                self.breaking = wave
        elif move.kind == "step":
            self.height[wave] -= 1

    def draw(self, count: int) -> np.ndarray:
        third = count // 3
        best, columns = np.zeros(third, int), self.pick(self.dimensions, third)
        rest = count - 2 * third
        return np.vstack(
            [
                self.propagate(self.roulette(rest), self.scales(rest, 0.01, 0.5)),
                self.break_up(best, columns, self.rng.random((third, 1))),
                self.refract(self.roulette(third)),
            ]
        )
