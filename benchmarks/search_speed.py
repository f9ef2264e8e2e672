"""The time of a proposal beside Optuna's, and in a long search. It needs `optuna` and `torch`.

python benchmarks/search_speed.py
"""

import copy
import time
from collections.abc import Callable

import numpy as np
from measuring import markdown
from search_methods import study, suggest
from search_problems import Problem, function, table
from threadpoolctl import threadpool_limits

from oncozoo.oracles.optimisers import OPTIMISERS
from oncozoo.oracles.search.loop import Search


def advance(search: Search, problem: Problem, trials: int) -> None:
    for _ in range(trials):
        [(number, point)] = search.ask().items()
        search.tell(number, problem.loss(problem.space.values(point)))


def milliseconds(work: Callable[[], object], trials: int) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start) / trials


def ours(problem: Problem, marks: dict[int, int]) -> list[float]:
    """The mean over each window (centre: length), refits included; the best of three passes."""
    search, saved = Search(problem.space, OPTIMISERS["evolution"], max(marks)), []
    for centre, length in marks.items():
        advance(search, problem, centre - length // 2 - search.asked)
        saved.append((copy.deepcopy(search), length))

    def window(state: Search, length: int) -> float:
        return milliseconds(lambda: advance(state, problem, length), length)

    passes = [[window(copy.deepcopy(state), length) for state, length in saved] for _ in range(3)]
    return np.min(passes, axis=0).tolist()


def optuna(name: str, problem: Problem) -> float:
    peer = study(name, 0)

    def one() -> None:
        trial = peer.ask()
        peer.tell(trial, problem.loss(suggest(trial, problem.space, flat=True)))

    return float(np.mean([milliseconds(one, 1) for _ in range(112)][88:]))


def main() -> None:
    problems = {
        "FCNet table, 9 parameters": table("fcnet_protein_structure", 0),
        "14 mixed parameters": function("softplus 14 mixed", 0),
    }
    rows = []
    with threadpool_limits(1):  # the faster setting for both
        for name, problem in problems.items():
            times, gp = ours(problem, {100: 24, 500: 160, 2000: 160}), optuna("GP", problem)
            rows.append([name, *times, gp, optuna("TPE", problem), f"{gp / times[0]:.0f}x"])
    head = ["Space", "Ours at 100", "at 500", "at 2,000", "GP at 100", "TPE at 100", "GP / ours"]
    markdown("Milliseconds per proposal", head, rows)


if __name__ == "__main__":
    main()
