"""The screen: many moves by an optimiser's own rule, of which a surrogate picks one."""

import numpy as np

from oncozoo.oracles.optimisers import Optimiser
from oncozoo.oracles.surrogate import GaussianProcess
from oncozoo.oracles.tried import Tried

SWARM = 10


class Screen:
    def __init__(self, optimiser: Optimiser, tried: Tried, pool: int) -> None:
        self.optimiser, self.tried, self.pool = optimiser, tried, pool
        self.space = tried.space
        self.model = GaussianProcess(self.space.owners)
        self._next_lesson = 0

    def learn(self, points: np.ndarray, losses: np.ndarray, finished: int) -> None:
        if finished >= self._next_lesson:
            self.model.learn(self._features(points), losses)
            self._next_lesson = finished + max(4, finished // 12)

    def look(self, points: np.ndarray, losses: np.ndarray, running: list[np.ndarray]) -> None:
        self.model.condition(self._features(points), losses)
        for point in running:
            self.suppose(point)
        best = np.argsort(losses, kind="stable")[:SWARM]
        self._swarm = 2 * points[best] - 1, losses[best]

    def suppose(self, point: np.ndarray) -> None:
        self.model.suppose(self._features(point[None])[0])

    def choose(self, rng: np.random.Generator) -> np.ndarray:
        self.optimiser.rng = rng
        self.optimiser.seat(*self._swarm)
        moves = (np.clip(self.optimiser.draw(self.pool), -1, 1) + 1) / 2
        pool = self.tried.near(moves, self.pool // 3, rng)
        if not len(pool):
            return pool
        return pool[[np.argmax(self.model.rate(self._features(pool)))]]

    def _features(self, points: np.ndarray) -> np.ndarray:
        return self.space.features(self.space.configurations(points))
