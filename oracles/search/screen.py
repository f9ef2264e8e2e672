"""The screen: many moves by an optimiser's own rule, of which a surrogate model picks one."""

import numpy as np

from oncozoo.oracles.optimisers import Optimiser
from oncozoo.oracles.search.surrogate import GaussianProcess, LinearProcess
from oncozoo.oracles.search.tried import Tried

SWARM_SIZE = 10  # the moves start from this many of the best results
# Moves drawn for each trial. Rating this many takes milliseconds, far less than training a network.
# In a wide space, such as that of masks, a trial may cost less than a move, so few are drawn.
MOVES, WIDE_MOVES = 600, 4
SECOND_ROUND_PARENTS = 6  # the best-rated moves, from which a second round of moves starts
REDRAWN_SHARE = 0.2  # of moves get one discrete value redrawn: a short step never changes one
# Each result changes the surrogate's settings less than the one before. So they are fitted again
# only after this many more results, or after the results have grown by one part in this many.
REFIT_RESULTS, REFIT_PARTS = 4, 12


class Screen:
    """Chooses the next points of a search, given its results (`points`, `losses`)."""

    def __init__(self, optimiser: Optimiser, tried: Tried) -> None:
        self._optimiser, self._tried, self._space = optimiser, tried, tried.space
        self._model = LinearProcess() if self._space.wide else GaussianProcess(self._space)
        self._next_fit = 0  # in finished trials

    def fit_settings(self, points: list[np.ndarray], losses: list[float], finished: int) -> None:
        """Fit the surrogate's settings again, if enough trials have finished since last time."""
        if finished >= self._next_fit and isinstance(self._model, GaussianProcess):
            self._model.fit_settings(self._features(np.array(points)), np.array(losses))
            self._next_fit = finished + max(REFIT_RESULTS, finished // REFIT_PARTS)

    def condition(
        self, points: list[np.ndarray], losses: list[float], running: list[np.ndarray]
    ) -> None:
        """Give the surrogate the results and the running trials, and pick the swarm."""
        x, f = np.array(points), np.array(losses)
        self._model.condition(self._features(x), f)
        for point in running:
            self.add_running(point)
        best = np.argsort(f, kind="stable")[:SWARM_SIZE]
        self._swarm = self._space.swarm_positions(x[best]), f[best]

    def add_running(self, point: np.ndarray) -> None:
        """Steer later choices away from a trial that has no result yet."""
        if isinstance(self._model, GaussianProcess):  # the other rates by a mean, which would stay
            self._model.add_running(self._features(point[None])[0])

    def choose(self, rng: np.random.Generator) -> np.ndarray:
        """The best-rated untried move, as one row; no row if the space is used up."""
        count = WIDE_MOVES if self._space.wide else MOVES
        moves, ratings = self._rated_moves(*self._swarm, count, count // 2, rng)
        if self._optimiser.second_round and len(moves) > SECOND_ROUND_PARENTS:
            top = np.argsort(-ratings, kind="stable")[:SECOND_ROUND_PARENTS]
            more, more_ratings = self._rated_moves(moves[top], -ratings[top], count // 3, 1, rng)
            moves, ratings = np.vstack([moves, more]), np.append(ratings, more_ratings)
        return moves[[np.argmax(ratings)]] if len(moves) else moves

    def _rated_moves(
        self, swarm: np.ndarray, f: np.ndarray, count: int, least: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The untried ones of `count` moves from the swarm, and their ratings. While fewer than
        `least` are untried, the others are changed."""
        self._optimiser.rng = rng
        self._optimiser.place(2 * swarm - 1, f)  # its box is [-1, 1], and the space's [0, 1]
        moves = (np.clip(self._optimiser.draw(count), -1, 1) + 1) / 2
        discrete = np.flatnonzero(self._space.discrete)
        if redrawn := int(REDRAWN_SHARE * count) if len(discrete) else 0:
            rows = rng.permutation(count)[:redrawn]
            moves[rows, rng.choice(discrete, redrawn)] = rng.random(redrawn)
        untried = self._tried.untried_near(moves, least, rng)
        return untried, self._model.rate(self._features(untried))

    def _features(self, points: np.ndarray) -> np.ndarray:
        return self._space.features(self._space.configurations(points))
