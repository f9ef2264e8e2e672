"""The sweep's oracles: whole searches whose trials take no time, so that the search is all."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measuring import Cost, apart, cost, markdown

import oncozoo

TRIALS = (100, 1000)


def loss(rates: list[float], widths: list[int], kind: str) -> float:
    return float(np.ptp(np.log(rates)) + np.std(widths) / 50 + abs(rates[0] - 0.01) + len(kind))


class Free:
    def declare(self, hp: Any) -> float:
        rates = [hp.Float(f"rate{i}", 1e-4, 1, sampling="log") for i in range(4)]
        widths = [hp.Int(f"width{i}", 8, 256) for i in range(3)]
        return loss(rates, widths, hp.Choice("kind", ["a", "bb", "ccc"]))

    def fit_batch(self, hps: list[Any]) -> list[float]:
        return [self.declare(hp) for hp in hps]


def objective(trial: Any) -> float:
    rates = [trial.suggest_float(f"rate{i}", 1e-4, 1, log=True) for i in range(4)]
    widths = [trial.suggest_int(f"width{i}", 8, 256) for i in range(3)]
    return loss(rates, widths, trial.suggest_categorical("kind", ["a", "bb", "ccc"]))


def ours(name: str, trials: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        oracle = oncozoo.oracles.ORACLES[name](max_trials=trials, seed=0)
        oncozoo.oracles.Tuner(oracle, Free(), folder).search()


def tpe(trials: int) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0)).optimize(objective, trials)


def measure(name: str) -> list[Cost]:
    oncozoo.import_tensorflow()
    search = tpe if name == "TPE" else partial(ours, name)
    search(12)  # imports
    return [cost(partial(search, trials)) for trials in TRIALS]


def report(_: Path) -> None:
    peer = apart(measure, "TPE")

    def row(name: str, costs: list[Cost]) -> list[object]:
        leads = (f"{b.seconds / a.seconds:.1f}x" for a, b in zip(costs, peer, strict=True))
        return [name, *costs, f"{costs[1].seconds / costs[0].seconds:.1f}x", ", ".join(leads)]

    rows = [row(f"`{name}`", apart(measure, name)) for name in oncozoo.oracles.OPTIMISERS]
    head = ["Oracle", *(f"{trials:,} trials" for trials in TRIALS), "Growth", "Speed against TPE"]
    markdown("Searching eight parameters", head, [row("Optuna's TPE, in memory", peer), *rows])
