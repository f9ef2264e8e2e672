"""Networks trained per second, beside stock KerasTuner and scikit-learn.

All train the same two-layer networks (widths 8 to 128) with Adam, for the same epochs and batch
size, on all cores. The two KerasTuner set-ups are slow, so they get the first few networks only.
"""

import gc
import math
import tempfile
import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.neural_network import MLPClassifier

import oncozoo

oncozoo.import_tensorflow()

import keras_tuner  # noqa: E402

from oncozoo.oracles import ORACLES, Tuner  # noqa: E402
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Plan  # noqa: E402
from oncozoo.oracles.threads import CORES  # noqa: E402

WIDTHS = np.random.default_rng(0).integers(8, 129, (100, 2)).tolist()
# rows, features, epochs, batch size, networks, networks for KerasTuner
CASES = [(102, 100, 30, 16, 100, 5), (1980, 625, 30, 128, 40, 4), (10_000, 2000, 5, 128, 20, 2)]
ROUNDS = 5  # ours and scikit-learn take turns, and each gets its median


class Networks(BatchedHyperModel):
    def __init__(self, features: int, epochs: int, batch: int, count: int) -> None:
        super().__init__((features,))
        self.epochs, self.batch, self.count = epochs, batch, count

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        hidden = [Dense(width, "relu") for width in WIDTHS[hp.Int("network", 0, self.count - 1)]]
        return Plan([*hidden, Dense(1)], 1e-3, "adam", self.epochs, self.batch)


class Expert(keras_tuner.GridSearch):
    """No checkpoints, a whole epoch per call, and one validation at the end."""

    def run_trial(self, trial: keras_tuner.engine.trial.Trial, x, y, **kwargs):
        model, plan = (
            self._try_build(trial.hyperparameters),
            self.hypermodel.plan(trial.hyperparameters),
        )
        model.steps_per_execution = math.ceil(len(y) / plan.batch_size)
        history = self.hypermodel.fit(
            trial.hyperparameters, model, x, y, validation_freq=plan.epochs, **kwargs
        )
        return history.history["val_loss"][-1]


def ours(model: Networks, data: tuple, folder: str) -> None:
    oracle = ORACLES["random"](keras_tuner.Objective("val_loss", "min"), model.count, seed=0)
    tuner = Tuner(oracle, model, directory=folder)
    tuner.search(*data[:2], validation_data=data[2:])
    assert len(tuner.history()) == model.count


def stock(model: Networks, data: tuple, folder: str, kind: type = keras_tuner.GridSearch) -> None:
    tuner = kind(model, "val_loss", model.count, directory=folder)
    tuner.search(*data[:2], validation_data=data[2:], verbose=0)


def expert(model: Networks, data: tuple, folder: str) -> None:
    gc.freeze()
    stock(model, data, folder, Expert)
    gc.unfreeze()


def one_mlp(widths: list[int], epochs: int, batch: int, data: tuple) -> None:
    mlp = MLPClassifier(widths, alpha=0, batch_size=batch, max_iter=epochs, n_iter_no_change=epochs)
    with warnings.catch_warnings(action="ignore"):
        mlp.fit(*data[:2]).predict_proba(data[2])


def scikit(model: Networks, data: tuple, folder: str) -> None:
    """One process per core, which is faster than threads in its matrix products."""
    jobs = (delayed(one_mlp)(w, model.epochs, model.batch, data) for w in WIDTHS[: model.count])
    Parallel(CORES)(jobs)


def rate(search, model: Networks, data: tuple) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        search(model, data, folder)
        return model.count / (time.perf_counter() - start)


def table(rows: int, features: int) -> tuple:
    x = np.random.default_rng(1).standard_normal((rows + rows // 4, features), np.float32)
    y = (x[:, :10].sum(axis=1) > 0).astype(int)
    return x[:rows], y[:rows], x[rows:], y[rows:]


def main() -> None:
    warm = {s: 4 / rate(s, Networks(5, 1, 8, 4), table(16, 5)) for s in (ours, scikit)}
    print(f"Paid once: our trace, {warm[ours]:.1f} s; starting processes, {warm[scikit]:.1f} s\n")
    print("| Table | Epochs, batch | OncoZoo | KerasTuner | Expert set-up | `MLPClassifier` |")
    print("|---" * 6 + "|")
    for rows, features, epochs, batch, count, few in CASES:
        data = table(rows, features)
        slow = [rate(s, Networks(features, epochs, batch, few), data) for s in (stock, expert)]
        model = Networks(features, epochs, batch, count)
        rounds = [[rate(search, model, data) for search in (ours, scikit)] for _ in range(ROUNDS)]
        our_rate, mlp = np.median(rounds, axis=0)
        peers = [*slow, mlp]
        cells = " | ".join(f"{peer:.3g} ({our_rate / peer:.3g}x)" for peer in peers)
        print(
            f"| {rows:,} x {features:,} | {epochs}, {batch} | {our_rate:.3g} | {cells} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
