"""One search: an optimiser, screened or as printed, over a space, with nothing tried twice."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from oncozoo.oracles.optimisers import Move, Optimiser
from oncozoo.oracles.search.screen import Screen
from oncozoo.oracles.search.space import Space
from oncozoo.oracles.search.tried import Columns, Tried
from oncozoo.oracles.threads import one_thread

#: The surrogate sees at most this many results: the best, and the latest quarter.
MEMORY = 128
#: How many repeats a printed optimiser has answered from memory before its move is nudged.
REPEATS = 10


def default_batch_size(max_trials: int | None) -> int:
    """Candidates per batch. It depends on the budget alone, so results do not vary by machine."""
    return int(np.clip((max_trials or 100) // 5, 1, 8))


def whole(name: str, value: Any, least: int) -> int | None:
    """Check an optional count."""
    if value is not None and (not hasattr(value, "__index__") or value < least):
        raise ValueError(f"`{name}` must be a whole number from {least}, not {value!r}.")
    return None if value is None else int(value)


class Search:
    """Minimises a loss over `space` in about `budget` trials.

        for number, point in search.ask(4).items():
            search.tell(number, loss(space.values(point)))

    Results may come back in any order, and NaN is a failure. The same calls with the same seed
    give the same points.
    """

    def __init__(
        self,
        space: Space,
        optimiser: type[Optimiser],
        budget: int,
        seed: int = 0,
        screen: bool = True,
    ) -> None:
        self.space, self.budget, self.seed = space, budget, seed
        self.screened = screen and optimiser.screenable
        self.asked = self.finished = 0
        self.running: dict[int, np.ndarray] = {}
        self._rule = optimiser
        self._tried = Tried(space)
        self._points: list[np.ndarray] = []
        self._losses: list[float] = []
        self._begin()

    def _begin(self) -> None:
        seed = [self.seed, 0, self.space.size]
        # A screened search opens with 4 to 8 of the optimiser's own first positions.
        population = default_batch_size(max(self.budget, 20)) if self.screened else None
        self.optimiser = self._rule(self.space.size, self.budget, seed, population)
        self._moves: dict[int, Move] = {}
        self._screen = None
        if self.screened and self.space.size:
            self._screen = Screen(self.optimiser, self._tried)
        elif len(self._losses) >= self.optimiser.size:
            best = np.argsort(self._losses, kind="stable")[: self.optimiser.size]
            self.optimiser.seat(2 * np.array(self._points)[best] - 1, np.array(self._losses)[best])

    def grow(self, space: Space, defaults: Sequence[float]) -> None:
        """Go on in a space with more coordinates. Earlier trials take `defaults` in those."""
        self.space = space
        self._tried.grow(space)
        if len(defaults):
            self._points = [np.append(point, defaults) for point in self._points]
            self.running = {n: np.append(point, defaults) for n, point in self.running.items()}
            for point in self.running.values():
                self._tried.record(point, None)
            self._begin()

    def ask(self, count: int = 1, replay: np.ndarray | None = None) -> dict[int, np.ndarray]:
        """Up to `count` new points by trial number; fewer only when the space is used up.

        With `replay`, the points that this call once gave, it only catches up with its state.
        Any other points may be forced on the search in the same way.
        """
        first = self.asked
        with one_thread():
            screen = self._informed_screen(look=replay is None)
            for index in range(count):
                rng = np.random.default_rng([self.seed, 1, self.asked])
                found = np.empty(0)
                if screen is None:
                    found = self._printed(rng)
                elif replay is None:
                    if index:
                        screen.suppose(self.running[self.asked - 1])
                    found = screen.choose(rng)
                if replay is not None:
                    found = replay[index : index + 1]
                if not len(found):
                    break
                self.running[self.asked] = found[0].copy()
                self._tried.record(found[0], None)
                self.asked += 1
        return {number: self.running[number] for number in range(first, self.asked)}

    def tell(self, number: int, loss: float, read: Columns = None) -> None:
        """Report a trial's loss, and which coordinates it read if it did not read them all."""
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

    def _informed_screen(self, look: bool) -> Screen | None:
        """The screen, once the first positions are out and there is something to learn from."""
        if self._screen is None or self.asked < self.optimiser.size or self.finished < 4:
            return None
        self._screen.learn(self._points, self._losses, self.finished)
        if look:
            self._screen.look(self._points, self._losses, list(self.running.values())[-MEMORY:])
        return self._screen

    def _printed(self, rng: np.random.Generator) -> np.ndarray:
        """The optimiser's next move that is not a repeat."""
        if not self.space.size or (self.screened and self.asked >= self.optimiser.size):
            return self._tried.near(rng.random((1, self.space.size)), 1, rng)
        self.optimiser.budget = self.budget
        for repeats in range(REPEATS + 1):
            self.optimiser.spent = self.asked
            move = self.optimiser.ask()
            point = (move.x + 1) / 2
            known = self._tried.loss(point)
            if known is None or self.screened or repeats == REPEATS:
                break
            self.optimiser.tell(move, known)
        found = self._tried.near(point[None], 1, rng)
        if len(found) and not self.screened:
            self._moves[self.asked] = move
        return found
