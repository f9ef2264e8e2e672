"""Kill searches at random moments, resume them, and compare each with an undisturbed one. Then
time the tuner's bookkeeping beside KerasTuner's.

    python benchmarks/kills.py
"""

import json
import os
import signal
import tempfile
import time
from pathlib import Path
from typing import Any

import keras_tuner
import numpy as np
from measuring import markdown

from oncozoo.oracles import ORACLES, Tuner
from oncozoo.oracles.search.loop import default_batch_size

KILLS, TRIALS = 60, 40


def loss(hp: keras_tuner.HyperParameters) -> float:
    """It costs nothing, so that kills land in the bookkeeping."""
    widths = [hp.Int(f"units_{i}", 8, 128, sampling="log") for i in range(hp.Int("layers", 1, 3))]
    rate = hp.Float("rate", 1e-4, 1, sampling="log")
    kind = hp.Choice("kind", ["adam", "sgd", "rmsprop"])
    momentum = hp.Float("momentum", 0, 1, parent_name="kind", parent_values=["sgd"]) or 0.5
    return abs(sum(widths) - 100) / 100 + abs(np.log10(rate) + 2) - momentum + (kind == "adam")


class Logged:
    """Scores candidates, and leaves a byte in a file for each."""

    declare = staticmethod(loss)

    def fit_batch(self, hps: list[keras_tuner.HyperParameters], log: Path | None) -> list[float]:
        if log:
            with log.open("ab") as file:
                file.write(b"." * len(hps))
        return [loss(hp) for hp in hps]


class Stock(keras_tuner.Tuner):
    def run_trial(self, trial: Any, log: Path | None) -> float:
        return Logged().fit_batch([trial.hyperparameters], log)[0]


def tuner(oracle: Any, stock: bool, folder: Path) -> Any:
    oracle.verbose = 0
    return (
        Stock(oracle, loss, directory=folder)
        if stock
        else Tuner(oracle, Logged(), folder, fingerprint="")
    )


def run(name: str, seed: int, stock: bool, folder: Path, kill_after: float | None = None) -> float:
    """Search in a child process, and return the seconds that it took."""
    folder.mkdir(exist_ok=True)
    start = time.perf_counter()
    if not (child := os.fork()):
        try:
            search = tuner(ORACLES[name](max_trials=TRIALS, seed=seed), stock, folder)
            search.search(folder / "log")
            result = [(t.hyperparameters.values, t.score) for t in search.oracle.trials.values()]
            (folder / "result").write_text(json.dumps(result))
        finally:
            os._exit(0)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return time.perf_counter() - start


def kills(stock: bool, root: Path) -> list[object]:
    rng, same, repeated = np.random.default_rng(0), 0, []
    for case in range(KILLS):
        search = list(ORACLES)[case % len(ORACLES)], case, stock
        undisturbed = root / f"{stock}-{case}"
        seconds = run(*search, undisturbed)
        for attempt in range(99):  # a kill that comes after the end does not count
            folder = root / f"{stock}-{case}-{attempt}"
            run(*search, folder, kill_after=rng.uniform(0, seconds))
            if not (folder / "result").exists():
                break
        run(*search, folder)
        result = folder / "result"
        same += result.exists() and result.read_text() == (undisturbed / "result").read_text()
        repeated.append((folder / "log").stat().st_size - TRIALS)
    batch = 1 if stock else default_batch_size(TRIALS)
    return ["stock" if stock else "ours", f"{same} of {KILLS}", max(repeated), batch]


def overhead(title: str, make: Any, stock: bool, root: Path) -> list[object]:
    times = []
    for repeat in range(5):
        start = time.perf_counter()
        tuner(make(max_trials=TRIALS, seed=1), stock, root / f"{title}{repeat}").search(None)
        times.append(time.perf_counter() - start)
    return [title, 1e3 * min(times) / TRIALS]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        costs = [
            overhead("our tuner, `random`", ORACLES["random"], False, root),
            overhead("our tuner, `evolution`", ORACLES["evolution"], False, root),
            overhead("stock tuner and oracle", keras_tuner.oracles.RandomSearchOracle, True, root),
        ]
        head = ["Tuner", "Undisturbed results", "Most trials repeated", "Batch"]
        markdown(
            "kill -9 at a random moment", head, [kills(stock, root) for stock in (False, True)]
        )
        markdown(f"A search of {TRIALS} free trials", ["Search", "Milliseconds per trial"], costs)


if __name__ == "__main__":
    main()
