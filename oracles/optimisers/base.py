"""What every optimiser shares: a swarm in the box [-1, 1]^D, and the ask/tell loop."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

WIDTH = 2.0  # of the box
# The population is about the root of the budget, so that agents and generations grow together. But
# it leaves room for some generations, and has the four agents that differential evolution needs.
LARGEST_ROOT, LEAST_GENERATIONS, LEAST_AGENTS = 20, 8, 4


@dataclass
class Move:
    """A position to evaluate, the agent that it belongs to, and the part of the rule behind it."""

    x: np.ndarray
    agent: int = 0
    kind: str = "step"


class Optimiser:
    """Minimises over [-1, 1]^D. The caller asks for a move, and tells its loss.

    Told in order, this is the printed algorithm, generation by generation. Asked early, it plans
    the next generation from the results it has, so no caller ever waits. NaN ranks last.

    A subclass writes `step`, its rule, and `accept`, who survives. The screen uses `place` and
    `draw` instead of `ask` and `tell`. As in the papers, `x` holds the agents' positions and `f`
    their losses.

    Args:
        dimensions: D.
        budget: how many moves will be evaluated. It sets the schedules.
        population: the number of agents, which by default follows from the budget.

    Example:
        >>> from oncozoo.oracles import OPTIMISERS
        >>> wolves = OPTIMISERS["gwo"](dimensions=2, budget=400, seed=0)
        >>> for _ in range(400):
        ...     move = wolves.ask()
        ...     wolves.tell(move, np.sum((move.x - 0.5) ** 2))
        >>> wolves.best.round(1)
        array([0.5, 0.5])
    """

    title: ClassVar[str]
    #: Whether a surrogate may choose among this optimiser's moves.
    screenable: ClassVar[bool] = True
    #: Whether the screen draws a second round of moves, from the best-rated of the first.
    second_round: ClassVar[bool] = False
    #: The default population, as a multiple of the budget's square root.
    agents_per_root: ClassVar[float] = 1.0

    def __init__(
        self, dimensions: int, budget: int, seed: Any = None, population: int | None = None
    ) -> None:
        self.dimensions = dimensions
        self.budget = budget
        self.rng = np.random.default_rng(seed)
        suitable = min(
            self.agents_per_root * min(budget**0.5, LARGEST_ROOT), budget / LEAST_GENERATIONS
        )
        self.size = population or max(round(suitable), LEAST_AGENTS)
        self.spent = 0
        self.x = self.first_positions(self.size)
        self.f = np.full(self.size, np.inf)
        self.best, self.best_f = self.x[0].copy(), np.inf
        self._queue = deque(self.moves(self.x, np.arange(self.size), "start"))
        self.reset_state()

    @property
    def progress(self) -> float:
        """The share of the budget spent: the papers' t/T."""
        return min(self.spent / self.budget, 1.0)

    def ask(self) -> Move:
        if not self._queue:
            self._queue.extend(self.generation())
        self.spent += 1
        return self._queue.popleft()

    def tell(self, move: Move, f: float) -> None:
        f = np.inf if np.isnan(f) else f
        if move.kind == "start":
            self.x[move.agent], self.f[move.agent] = move.x, f
            self.reset_state()
        else:
            self.accept(move, f)
        if f < self.best_f:
            self.best, self.best_f = move.x.copy(), f

    def first_positions(self, count: int) -> np.ndarray:
        """The first positions."""
        return self.uniform(count)

    def reset_state(self) -> None:
        """Set the rule's own state for a swarm that has just been placed."""

    def generation(self) -> list[Move]:
        """The next moves of the printed algorithm; never none."""
        agents = np.arange(len(self.x))
        return self.moves(self.step(agents, self.progress), agents)

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        """A move for each of `agents` at time `t` (a number or a column). Changes no state."""
        raise NotImplementedError

    def accept(self, move: Move, f: float) -> None:
        """By default an agent goes where it was sent."""
        self.x[move.agent], self.f[move.agent] = move.x, f

    def place(self, x: np.ndarray, f: np.ndarray) -> None:
        """Place the swarm on known results, best first."""
        self.x, self.f = x.copy(), f.copy()
        self.best, self.best_f = x[0].copy(), f[0]
        self._queue.clear()
        self.reset_state()

    def draw(self, count: int) -> np.ndarray:
        """Many moves for a screen to choose from: of any agent, at any time in the schedule."""
        return self.step(self.roulette(count), self.rng.random((count, 1)))

    # Helpers for the rules.

    def moves(self, x: np.ndarray, agents: np.ndarray, kind: str = "step") -> list[Move]:
        """The rows of `x` as moves, clipped to the box."""
        rows = np.clip(x, -1, 1)
        return [Move(row, int(agent), kind) for row, agent in zip(rows, agents, strict=True)]

    def uniform(self, count: int) -> np.ndarray:
        """`count` rows of U(-1, 1)."""
        return 2 * self.rng.random((count, self.dimensions)) - 1

    def normal(self, count: int) -> np.ndarray:
        return self.rng.standard_normal((count, self.dimensions))

    def orbit(self, count: int, chaos: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`count` rows, each the image of the one before under a map of [0, 1]."""
        rows = [self.rng.random(self.dimensions)]
        for _ in range(count):
            rows.append(chaos(rows[-1]))
        return 2 * np.array(rows[1:]) - 1

    def pick(self, choices: int, count: int) -> np.ndarray:
        """`count` indices below `choices`."""
        return (self.rng.random(count) * choices).astype(int)

    def scales(self, count: int, low: float, high: float) -> np.ndarray:
        """A column of step sizes, even on a log scale."""
        return low * (high / low) ** self.rng.random((count, 1))

    def ranks(self) -> np.ndarray:
        """0 for the best agent."""
        return np.argsort(np.argsort(self.f, kind="stable"))

    def roulette(self, count: int) -> np.ndarray:
        """Agents drawn by rank: the best of N has the weight N, and the worst 1."""
        cumulative = np.cumsum(len(self.f) - self.ranks())
        return np.searchsorted(cumulative, self.rng.random(count) * cumulative[-1], side="right")

    def quality(self) -> np.ndarray:
        """1 for the best agent and 0 for the worst, in proportion to f."""
        finite = self.f[np.isfinite(self.f)] / 2  # halved, so that no difference overflows
        if not finite.size or finite.min() == finite.max():
            return (self.f == self.f.min()).astype(float)
        return np.clip((finite.max() - self.f / 2) / (finite.max() - finite.min()), 0, 1)

    def keep_if_better(self, move: Move, f: float) -> bool:
        """Move the agent if the move beats it, and say whether it did."""
        better = bool(f < self.f[move.agent])
        if better:
            self.x[move.agent], self.f[move.agent] = move.x, f
        return better

    def keep_best(self, move: Move, f: float, limit: int) -> None:
        """Pool the move with the swarm, and keep the best `limit`."""
        if len(self.f) < limit:
            self.x, self.f = np.vstack([self.x, move.x]), np.append(self.f, f)
        else:
            self.keep_if_better(Move(move.x, int(np.argmax(self.f))), f)
