"""One search: an optimiser, screened or as printed, over a space, with nothing tried twice."""

from collections.abc import Sequence

import numpy as np

from oncozoo.oracles.optimisers import Move, Optimiser
from oncozoo.oracles.search.screen import Screen
from oncozoo.oracles.search.space import Space
from oncozoo.oracles.search.tried import Coordinates, Tried
from oncozoo.oracles.threads import one_thread

# The surrogate's cost grows with the cube of its results, so it sees at most this many: the best,
# and the latest quarter.
MEMORY = 128
LEAST_RESULTS = 4  # before which the surrogate has nothing to learn from
# An unscreened optimiser that repeats a trial is told the known loss. After this many repeats in a
# row it has stalled, and its move is changed.
MOST_REPEATS = 10
# A search gets at least this many batches, so that later ones learn from earlier ones, and a batch
# at most this many trials. Neither depends on the machine, so the results do not either.
LEAST_BATCHES, LARGEST_BATCH = 5, 8
OPEN_BUDGET = 100  # trials that schedules are laid out for when a search has no limit


def default_batch_size(max_trials: int | None) -> int:
    """How many trials to ask for at a time."""
    return int(np.clip((max_trials or OPEN_BUDGET) // LEAST_BATCHES, 1, LARGEST_BATCH))


class Search:
    """Minimises a loss over a space. The caller asks for points, and tells their losses.

    Results may come back in any order. The same calls with the same seed give the same points.

    Args:
        space: the parameters.
        optimiser: a class from `OPTIMISERS`.
        budget: about how many trials will run. It sets the population and the schedules.
        screen: whether a surrogate model chooses among many moves. False is the printed algorithm.
        first: points to try before any of the optimiser's own.

    Example:
        >>> from oncozoo.oracles import OPTIMISERS, Dimension
        >>> space = Space([Dimension("depth", 1, 30, integer=True)])
        >>> search, losses = Search(space, OPTIMISERS["evolution"], budget=12), {}
        >>> for _ in range(6):
        ...     for number, point in search.ask(2).items():
        ...         depth = space.values(point)["depth"]
        ...         losses[depth] = (depth - 7) ** 2
        ...         search.tell(number, losses[depth])
        >>> min(losses, key=losses.get)
        7
    """

    def __init__(
        self,
        space: Space,
        optimiser: type[Optimiser],
        budget: int,
        seed: int = 0,
        screen: bool = True,
        first: Sequence[np.ndarray] = (),
    ) -> None:
        self.space, self.budget, self.seed = space, budget, seed
        self.screened = screen and optimiser.screenable
        self.asked = self.finished = 0
        self.running: dict[int, np.ndarray] = {}
        self._optimiser_class = optimiser
        self._tried = Tried(space)
        self._first = list(first)
        self._points: list[np.ndarray] = []
        self._losses: list[float] = []
        self._begin()

    def _begin(self) -> None:
        """Start the optimiser in the present space, on the best results if there are any."""
        seed = [self.seed, 0, self.space.size]
        # A screened search opens with 4 to 8 of the optimiser's own first positions.
        population = max(default_batch_size(self.budget), LEAST_RESULTS) if self.screened else None
        self.optimiser = self._optimiser_class(self.space.size, self.budget, seed, population)
        self._moves: dict[int, Move] = {}
        self._screen = None
        if self.screened and self.space.size:
            self._screen = Screen(self.optimiser, self._tried)
        elif len(self._losses) >= self.optimiser.size:
            best = np.argsort(self._losses, kind="stable")[: self.optimiser.size]
            self.optimiser.place(2 * np.array(self._points)[best] - 1, np.array(self._losses)[best])

    def grow(self, space: Space, defaults: Sequence[float]) -> None:
        """Go on in a space with more coordinates. Earlier trials take `defaults` in those."""
        self.space = space
        self._tried.grow(space)
        if len(defaults):
            self._points = [np.append(point, defaults) for point in self._points]
            self._first = [np.append(point, defaults) for point in self._first]
            self.running = {n: np.append(point, defaults) for n, point in self.running.items()}
            for point in self.running.values():
                self._tried.record(point, None)
            self._begin()

    def ask(self, count: int = 1, replay: np.ndarray | None = None) -> dict[int, np.ndarray]:
        """Start some trials.

        Args:
            count: how many.
            replay: the points to give, in place of the search's own. With those that this call
                once gave, a new search reaches the old one's state without rating any moves.

        Returns:
            Points of the unit cube by trial number; fewer than `count` if the space is used up.
        """
        first = self.asked
        with one_thread():
            screen = self._updated_screen(choosing=replay is None)
            for index in range(count):
                rng = np.random.default_rng([self.seed, 1, self.asked])
                chosen = np.empty(0)  # one row, or none if the space is used up
                if screen is None:
                    chosen = self._unscreened_move(rng)
                elif replay is None:
                    if index:
                        screen.add_running(self.running[self.asked - 1])
                    chosen = screen.choose(rng)
                if replay is not None:
                    chosen = replay[index : index + 1]
                if not len(chosen):
                    break
                self.running[self.asked] = chosen[0].copy()
                self._tried.record(chosen[0], None)
                self.asked += 1
        return {number: self.running[number] for number in range(first, self.asked)}

    def tell(self, number: int, loss: float, read: Coordinates = None) -> None:
        """End a trial.

        Args:
            number: as `ask` gave it.
            loss: lower is better, and NaN is a failure.
            read: the coordinates that the trial used, if it did not use them all.
        """
        loss = np.inf if np.isnan(loss) else float(loss)
        point = self.running.pop(number)
        self._tried.record(point, loss, read)
        if number in self._moves:
            move = self._moves.pop(number)
            move.x = 2 * point - 1
            self.optimiser.tell(move, loss)
        self.finished += 1
        self._points.append(point)
        self._losses.append(loss)
        if len(self._losses) > MEMORY:
            worst = int(np.argmax(self._losses[: -MEMORY // 4]))
            del self._points[worst], self._losses[worst]

    @property
    def _opening(self) -> int:
        """The trials of a screened search that come before any rated move."""
        return max(self.optimiser.size, len(self._first))

    def _updated_screen(self, choosing: bool) -> Screen | None:
        """The screen, once the first positions are out and there is something to learn from."""
        opening = self.asked < self._opening or self.finished < LEAST_RESULTS
        if self._screen is None or opening:
            return None
        self._screen.fit_settings(self._points, self._losses, self.finished)
        if choosing:
            self._screen.condition(
                self._points, self._losses, list(self.running.values())[-MEMORY:]
            )
        return self._screen

    def _unscreened_move(self, rng: np.random.Generator) -> np.ndarray:
        """The optimiser's next move that is not a repeat, as one row or none."""
        if not self.space.size or (self.screened and self.asked >= self._opening):
            return self._tried.untried_near(rng.random((1, self.space.size)), 1, rng)
        self.optimiser.budget = self.budget
        for repeats in range(MOST_REPEATS + 1):
            self.optimiser.spent = self.asked
            move = self.optimiser.ask()
            point = (move.x + 1) / 2
            if self.asked < len(self._first) and not repeats:
                point = self._first[self.asked]
            known_loss = self._tried.loss(point)
            if known_loss is None or self.screened or repeats == MOST_REPEATS:
                break
            self.optimiser.tell(move, known_loss)
        chosen = self._tried.untried_near(point[None], 1, rng)
        if len(chosen) and not self.screened:
            self._moves[self.asked] = move
        return chosen
