"""Evolution, made to be screened: cheap, varied offspring of the best results so far."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Move, Optimiser


class Evolution(Optimiser):
    """Crossover, then a mutation of any size in any number of coordinates."""

    title = "evolution"
    second_round = True
    # The shares of children that copy the best agent, that have a second parent, and whose mutation
    # redraws values instead of shifting them. Each kind is common, and the screen picks among them.
    from_best, crossed, redrawn = 0.3, 0.3, 0.2
    shifts = (0.01, 0.8)  # deviations of a shift, from fine tuning to nearly half of the box

    def first_positions(self, count: int) -> np.ndarray:
        """A Latin hypercube."""
        strata = self.rng.random((count, self.dimensions)).argsort(axis=0)
        return (2 * strata + 1 + self.uniform(count)) / count - 1

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        count = len(agents)
        parent_draw, cross_draw, redraw_draw = self.rng.random((3, count, 1))
        inherit_draw, mutate_draw = self.rng.random((2, count, self.dimensions))
        child = np.where(parent_draw < self.from_best, self.best, self.x[agents])
        from_second_parent = (cross_draw < self.crossed) & (inherit_draw < 0.5)
        child = np.where(from_second_parent, self.x[self.roulette(count)], child)
        # Each child has its own rate of mutation, from under one coordinate to all of them.
        mutated = mutate_draw < self.scales(count, 0.3 / self.dimensions, 1.0)
        mutated[np.arange(count), self.pick(self.dimensions, count)] = True
        shifted = child + self.scales(count, *self.shifts) * self.normal(count)
        mutation = np.where(redraw_draw < self.redrawn, self.uniform(count), shifted)
        return np.where(mutated, mutation, child)

    def accept(self, move: Move, f: float) -> None:
        self.keep_best(move, f, self.size)
