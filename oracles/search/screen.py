"""The screen: many moves by an optimiser's own rule, of which a surrogate picks one."""

import numpy as np

from oncozoo.oracles.optimisers import Optimiser
from oncozoo.oracles.search.surrogate import GaussianProcess, LinearProcess
from oncozoo.oracles.search.tried import Tried

#: The swarm sits on this many of the best results.
SWARM = 10
#: Moves drawn for each trial; and in a wide space, where a trial may cost less than a move.
POOL, WIDE_POOL = 600, 4
#: In a rehearsal, this many of the best-rated moves stand in for the swarm.
UNDERSTUDIES = 6
#: A short step never leaves a category, so this share of the moves has one redrawn.
HOPS = 0.2


class Screen:
    """Chooses the next points of a search, given its results (`points`, `losses`)."""

    def __init__(self, optimiser: Optimiser, tried: Tried) -> None:
        self._optimiser, self._tried, self._space = optimiser, tried, tried.space
        self._model = LinearProcess() if self._space.wide else GaussianProcess(self._space)
        self._next_lesson = 0

    def learn(self, points: list[np.ndarray], losses: list[float], finished: int) -> None:
        """Refit the surrogate's settings, less often as each result changes them less."""
        if finished >= self._next_lesson and not self._space.wide:
            self._model.learn(self._features(np.array(points)), np.array(losses))
            self._next_lesson = finished + max(4, finished // 12)

    def look(
        self, points: list[np.ndarray], losses: list[float], running: list[np.ndarray]
    ) -> None:
        x, f = np.array(points), np.array(losses)
        self._model.condition(self._features(x), f)
        for point in running:
            self.suppose(point)
        best = np.argsort(f, kind="stable")[:SWARM]
        self._swarm = self._space.settle(x[best]), f[best]

    def suppose(self, point: np.ndarray) -> None:
        if not self._space.wide:
            self._model.suppose(self._features(point[None])[0])

    def choose(self, rng: np.random.Generator) -> np.ndarray:
        """The best-rated untried move, as one row; no row if the space is used up."""
        count = WIDE_POOL if self._space.wide else POOL
        pool, ratings = self._audition(*self._swarm, count, count // 2, rng)
        if self._optimiser.rehearses and len(pool) > UNDERSTUDIES:
            top = np.argsort(-ratings, kind="stable")[:UNDERSTUDIES]
            more, rated = self._audition(pool[top], -ratings[top], count // 3, 1, rng)
            pool, ratings = np.vstack([pool, more]), np.append(ratings, rated)
        return pool[[np.argmax(ratings)]] if len(pool) else pool

    def _audition(
        self, swarm: np.ndarray, f: np.ndarray, count: int, least: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        self._optimiser.rng = rng
        self._optimiser.seat(2 * swarm - 1, f)
        moves = (np.clip(self._optimiser.draw(count), -1, 1) + 1) / 2
        columns = np.flatnonzero(self._space.discrete)
        if hops := int(HOPS * count) if len(columns) else 0:
            rows = rng.permutation(count)[:hops]
            moves[rows, rng.choice(columns, hops)] = rng.random(hops)
        pool = self._tried.near(moves, least, rng)
        return pool, self._model.rate(self._features(pool))

    def _features(self, points: np.ndarray) -> np.ndarray:
        return self._space.features(self._space.configurations(points))
