"""Our searches and their peers behind one call, run on one thread in each of two processes."""

import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from search_problems import TABLES, Problem, Values, function, grid, table
from threadpoolctl import threadpool_limits

from oncozoo.oracles.optimisers import OPTIMISERS
from oncozoo.oracles.optimisers.random import RandomSearch
from oncozoo.oracles.search.loop import Search, default_batch_size
from oncozoo.oracles.search.space import Dimension, Space
from oncozoo.oracles.storage import Journal

#: mealpy's class for each of our optimisers that it has. Its "CSA" is cuckoo search.
MEALPY = {
    "alo": "ALO.OriginalALO",
    "iwo": "IWO.OriginalIWO",
    "ga": "GA.BaseGA",
    "pso": "PSO.OriginalPSO",
    "de": "DE.OriginalDE",
    "bat": "BA.OriginalBA",
    "abc": "ABC.OriginalABC",
    "woa": "WOA.OriginalWOA",
    "gwo": "GWO.OriginalGWO",
    "salp": "SSO.OriginalSSO",
}


class NoRule(RandomSearch):
    """The screen alone: it chooses among uniform draws. Its name in a `Run` is "uniform"."""

    screenable = True


class Run(NamedTuple):
    """`method` is a name and, optionally, "batches", "printed", "optuna" or "mealpy"."""

    method: str
    problem: str
    seed: int
    trials: int
    noisy: bool = False


def ours(name: str, how: str, problem: Problem, seed: int, trials: int) -> list[Values]:
    rule = NoRule if name == "uniform" else OPTIMISERS[name]
    search = Search(problem.space, rule, trials, seed, screen=how != "printed")
    batch = default_batch_size(trials) if how == "batches" else 1
    tried = []
    while search.asked < trials:
        for number, point in search.ask(min(batch, trials - search.asked)).items():
            tried.append(problem.space.values(point))
            search.tell(number, problem.loss(tried[-1]))
    return tried


def suggest(trial: Any, space: Space, flat: bool) -> Values:
    """Optuna's GP draws conditional parameters at random unless it is shown them all (`flat`)."""

    def one(d: Dimension) -> Any:
        if d.choices and not d.ordered:
            return trial.suggest_categorical(d.name, d.choices)
        if d.choices:
            return d.choices[trial.suggest_int(d.name, 0, len(d.choices) - 1)]
        return (trial.suggest_int if d.integer else trial.suggest_float)(d.name, d.low, d.high)

    values: Values = {}
    for d in space.dimensions:
        if all(values.get(parent) in allowed for parent, allowed in d.conditions):
            values[d.name] = one(d)
        elif flat:
            one(d)
    return values


def study(name: str, seed: int) -> Any:
    import optuna
    import torch

    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna.create_study(sampler=getattr(optuna.samplers, f"{name}Sampler")(seed=seed))


def with_optuna(name: str, problem: Problem, seed: int, trials: int) -> list[Values]:
    peer, tried = study(name, seed), []
    for _ in range(trials):
        trial = peer.ask()
        tried.append(suggest(trial, problem.space, flat=name == "GP"))
        peer.tell(trial, problem.loss(tried[-1]))
    return tried


def with_mealpy(name: str, problem: Problem, seed: int, trials: int) -> list[Values]:
    """In our box, with 10 agents (20 in a long run) and a schedule that ends with the budget."""
    import mealpy

    size = problem.space.size
    agents = 10 if trials <= 100 else 20
    module, kind = MEALPY[name].split(".")
    tried: list[Values] = []

    def loss(x: np.ndarray) -> float:
        tried.append(problem.space.values((np.clip(x, -1, 1) + 1) / 2))
        return problem.loss(tried[-1])

    bounds = mealpy.FloatVar(lb=[-1.0] * size, ub=[1.0] * size)
    extra = {"seed_min": 1, "seed_max": 4} if name == "iwo" else {}
    cost = {"abc": 2, "iwo": 2.5}.get(name, 1) * agents  # evaluations per generation
    peer = getattr(getattr(mealpy, module), kind)(int(np.ceil(trials / cost)), agents, **extra)
    peer.solve({"obj_func": loss, "bounds": bounds, "minmax": "min", "log_to": None}, seed=seed)
    return tried[:trials]


def errors(run: Run) -> np.ndarray:
    """The error of the configuration that looks best, half way and at the end."""
    if run.problem in TABLES:
        problem = table(run.problem, run.seed, run.noisy)
    else:
        problem = (grid if run.problem.startswith("grid") else function)(run.problem, run.seed)
    name, _, how = run.method.partition(" ")
    if how in ("optuna", "mealpy"):
        peer = with_optuna if how == "optuna" else with_mealpy
        tried = peer(name, problem, run.seed, run.trials)
    else:
        tried = ours(name, how, problem, run.seed, run.trials)
    losses = np.array([problem.loss(values) for values in tried])
    marks = (run.trials // 2, run.trials)
    return np.array([problem.error(tried[np.nanargmin(losses[:count])]) for count in marks])


def _one_thread() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)


class Results(ProcessPoolExecutor):
    """Runs each search once. Every run is seeded, so a kept result is as good as a new one."""

    def __init__(self, keep: Path | None) -> None:
        super().__init__(2, initializer=_one_thread)
        self._journal = Journal(keep) if keep else None
        kept = self._journal.read() if self._journal else []
        self._known = {Run(*record["run"]): record["errors"] for record in kept}

    def errors(
        self, method: str, problems: Sequence[str], seeds: int, trials: int, noisy: bool = False
    ) -> np.ndarray:
        """By problem, by seed, and half way or at the end."""
        runs = [
            Run(method, name, seed, trials, noisy) for name in problems for seed in range(seeds)
        ]
        todo = [run for run in runs if run not in self._known]
        for run, run_errors in zip(todo, self.map(errors, todo), strict=True):
            self._known[run] = run_errors.tolist()
            if self._journal:
                self._journal.append({"run": run, "errors": run_errors.tolist()})
        return np.reshape([self._known[run] for run in runs], (len(problems), seeds, 2))
