"""How soon a whole search reaches the loss that Optuna's TPE and stock Keras reach in 100 trials.

    python benchmarks/race.py [COHORT ...]

Both search the same networks, train each for the same epochs on the same rows, and score it on the
same third of the patients. Each search has a process of its own, and is timed from after its
imports. It needs `optuna`, and takes over ten minutes a cohort.
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from measuring import apart, markdown

import oncozoo

oncozoo.import_tensorflow()

import keras  # noqa: E402
import keras_tuner  # noqa: E402
import optuna  # noqa: E402

from oncozoo.learning.rows import Rows  # noqa: E402
from oncozoo.oracles import EvolutionOracle, Tuner  # noqa: E402
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan  # noqa: E402
from oncozoo.preprocessing.tabular import Features  # noqa: E402

COHORTS, SEEDS, TRIALS = ["metabric", "tcga_brca_survival", "wdbc", "prostate_singh"], 5, 100
MOST_TRIALS = 500  # of ours, which then counts as never reaching the loss
EPOCHS, BATCH = 30, 64


def plan(integer: Callable[..., int], real: Callable[..., float]) -> Plan:
    l2 = real("l2", 1e-5, 1e-1, True)
    layers = [
        Dense(integer("units_1", 8, 128), "relu", l2),
        Dropout(real("dropout", 0.0, 0.6, False)),
        Dense(integer("units_2", 8, 128), "relu", l2),
        Dense(2),
    ]
    return Plan(layers, real("rate", 1e-5, 1e-2, True), "adam", EPOCHS, BATCH)


class Networks(BatchedHyperModel):
    def fit_batch(self, *args: Any, **kwargs: Any) -> list[dict[str, float]]:
        self.seed += SEEDS  # a new start and order of rows, as each of the peer's trials has
        return super().fit_batch(*args, **kwargs)

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        def real(name: str, low: float, high: float, log: bool) -> float:
            return hp.Float(name, low, high, sampling="log" if log else "linear")

        return plan(hp.Int, real)


def split(name: str, seed: int) -> list[np.ndarray]:
    """Standardised training rows and their labels, then the same for validation."""
    rows = Rows.of(oncozoo.datasets.load(name), {}).refolded(3, seed)
    parts = [rows.take(side) for side in rows.folds[0]]
    tables = [Features.learn(parts[0], modality) for modality in rows.tables]
    return [
        a for part in parts for a in (np.hstack([t.transform(part) for t in tables]), part.targets)
    ]


def peer(data: list[np.ndarray], seed: int) -> tuple[float, float, float]:
    """The best loss, the seconds for all trials, and the seconds until that loss."""
    x, y, new, truth = data
    ends = []

    def objective(trial: Any) -> float:
        keras.backend.clear_session()
        network = plan(trial.suggest_int, lambda *a: trial.suggest_float(*a[:3], log=a[3]))
        model = network.compile(network.model(x.shape[1:]))
        model.fit(x, y, BATCH, EPOCHS, verbose=0)
        loss = np.mean(keras.losses.sparse_categorical_crossentropy(truth, model(new)))
        ends.append(time.perf_counter() - start)
        return float(loss)

    keras.utils.set_random_seed(seed)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    gc.freeze()  # or each trial would spend half a second on collecting garbage
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    start = time.perf_counter()
    study.optimize(objective, TRIALS)
    return study.best_value, ends[-1], ends[study.best_trial.number]


def ours(data: list[np.ndarray], seed: int, target: float) -> tuple[float, float, float]:
    """The best loss, and the trials and seconds until it was at most `target`."""
    x, y, *validation = data
    objective = keras_tuner.Objective("val_loss", "min")

    def stop_if_reached(_: int) -> None:
        if oracle.get_best_trials()[0].score <= target:
            oracle.max_trials = len(oracle.trials)

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        oracle = EvolutionOracle(objective, MOST_TRIALS, seed)
        tuner = Tuner(oracle, Networks(x.shape[1:], seed), folder, on_batch=stop_if_reached)
        tuner.search(x, y, validation_data=validation)
        took, loss = time.perf_counter() - start, oracle.get_best_trials()[0].score
    return loss, len(oracle.trials), took if loss <= target else np.inf


def rows(name: str) -> Iterator[list[object]]:
    by_seed = []
    for seed in range(SEEDS):
        data = split(name, seed)
        target, total, until = apart(peer, data, seed)
        loss, trials, took = apart(ours, data, seed, target)
        by_seed.append([target, total, loss, trials, took, total / took, until / took])
        yield [seed, *by_seed[-1]]
    yield ["median", *np.median(by_seed, axis=0)]


if __name__ == "__main__":
    head = ["Seed", "TPE's loss", "Seconds", "Our loss", "Trials", "Seconds", "Times as fast"]
    for cohort in sys.argv[1:] or COHORTS:
        markdown(cohort, [*head, "Counting TPE only until its best"], rows(cohort))
