"""Mehrabian and Lucas, "A Novel Numerical Optimization Algorithm Inspired from Weed
Colonization", 2006.

The chaotic form selects the genes in "Prostate Cancer Detection Using Microarray Gene Expression".
"""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class InvasiveWeed(Optimiser):
    """Fitter weeds drop more seeds, ever closer to themselves; the best plants survive."""

    title = "invasive weed optimisation"
    most_seeds = 5  # of the best weed; the worst has none
    # The seeds' deviation falls from the first to the last, with this power of the time left.
    first_spread, last_spread, modulation = 0.5, 0.01, 3

    def generation(self) -> list[Move]:
        share = 1 - self.ranks() / max(len(self.f) - 1, 1)
        seeds = np.floor(self.most_seeds * share + 1e-9).astype(int)
        order = np.argsort(self.f, kind="stable")
        parents = np.repeat(order, seeds[order])
        return self.moves(self.step(parents, self.progress), parents)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        spread = (1 - t) ** self.modulation * (self.first_spread - self.last_spread)
        return self.x[agents] + (spread + self.last_spread) * self.normal(len(agents))

    def accept(self, move: Move, f: float) -> None:
        self.keep_best(move, f, self.size)


class ChaoticInvasiveWeed(InvasiveWeed):
    """The first weeds follow the logistic map y' = 4y(1 - y), one orbit per coordinate."""

    title = "chaotic invasive weed optimisation"

    def first_positions(self, count: int) -> np.ndarray:
        def logistic(y: np.ndarray) -> np.ndarray:
            y = np.where(y % 0.25 == 0, 0.3, y)  # multiples of 1/4 fall on a fixed point
            return 4 * y * (1 - y)

        return self.orbit(count, logistic)
