"""What the search inside `fit` gains on patients that no search saw, and what it costs.

    python benchmarks/race.py DATA [loss] [time]

The entry is `aifsdl_pcd`, whose search sets its whole model. A third of each cohort is held out.
The other ways of choosing its networks get the same genes, folds and final training. It needs
`optuna`.
"""

import gc
import math
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import table_tasks
from joblib import Parallel, delayed
from keras_tuner import HyperParameters
from measuring import markdown, seconds
from sklearn.neural_network import MLPClassifier

from oncozoo import models
from oncozoo.evaluation.nested import INNER_FOLDS
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import SHORTLIST, Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.threads import one_thread
from oncozoo.oracles.tuning import hyperparameters

ENTRY = models.entry("aifsdl_pcd")
COHORTS, SEEDS = [*table_tasks.SET_ASIDE, "vdx_er", "tcga_lusc"], range(5)
TIMED = ["gse3143_er", "glioma_grade"]
TRIALS, KERAS_TRIALS = 100, 8  # Keras is timed on the first few, as all would take minutes


@dataclass
class WatchedJob(Job):
    """It keeps its search's problem and time or, if candidates are `given`, does not search."""

    given: list[HyperParameters] = field(default_factory=list)

    def shortlist(self, name, hypermodel, x, y, *, folds, **settings):
        self.problem, start = (hypermodel, x, y, folds), time.perf_counter()
        best = self.given or super().shortlist(name, hypermodel, x, y, folds=folds, **settings)
        self.seconds = time.perf_counter() - start
        return best


def candidate(hypermodel, values: dict) -> HyperParameters:
    hypermodel.declare(defaults := HyperParameters())
    return hyperparameters.HyperParameters.of(defaults.space, defaults.values | values)


def tpe(hypermodel, x, y, folds, seed: int) -> tuple[list[HyperParameters], np.ndarray]:
    """The candidates of Optuna's TPE on our trainer, in the order tried, and their losses."""

    def suggest(trial: optuna.Trial, p) -> float:
        if isinstance(p.min_value, int):
            return trial.suggest_int(p.name, p.min_value, p.max_value, step=p.step)
        return trial.suggest_float(p.name, p.min_value, p.max_value, log=p.sampling == "log")

    def objective(trial: optuna.Trial) -> float:
        tried.append(candidate(hypermodel, {p.name: suggest(trial, p) for p in space}))
        return hypermodel.fit_batch(tried[-1:], x, y, folds=folds)[0]["val_loss"]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space, tried = candidate(hypermodel, {}).space, []
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, TRIALS)
    return tried, np.array([trial.value for trial in study.trials])


def divided(name: str, data: Path, seed: int) -> tuple[Rows, Rows]:
    rows = Rows.of(table_tasks.task(name, data)).refolded(3, seed)
    training, test = map(rows.take, rows.folds[0])
    intake = ENTRY.intake(training)
    return intake.prepare(training).refolded(INNER_FOLDS, seed), intake.prepare(test)


def losses(name: str, seed: int, data: Path) -> dict:
    training, test = divided(name, data, seed)

    def loss(job: WatchedJob) -> float:
        if (genes := Path(root, "default", "genes.npz")).exists():
            job.folder.mkdir()
            shutil.copy(genes, job.folder)
        estimate = outputs(ENTRY.fit(training, job), test)["probabilities"]
        return test.outcome.loss.value(estimate, test.targets)

    with tempfile.TemporaryDirectory() as root, one_thread():
        row = {"Cohort": name, "Default": loss(first := WatchedJob(Path(root, "default"), seed))}
        tried, values = tpe(*first.problem, seed)
        best, hypermodel = [tried[i] for i in np.argsort(values)[:SHORTLIST]], first.problem[0]
        others = {
            "Declared defaults": {"trials": 1},
            "Random search": {"oracle": "random"},
            "TPE's best": {"given": best[:1]},
            "TPE's best three": {"given": best},
            "Portfolio's first": {"given": [candidate(hypermodel, hypermodel.portfolio[0])]},
        }
        return row | {k: loss(WatchedJob(Path(root, k), seed, **v)) for k, v in others.items()}


def with_keras(plan, x, y, folds) -> None:
    """No checkpoints or validation while it trains, and a whole epoch in each call."""
    for seen, unseen in folds:
        model = plan.compile(plan.model(x.shape[1:]))
        model.steps_per_execution = math.ceil(len(seen) / plan.batch_size)
        model.fit(x[seen], y[seen], plan.batch_size, plan.epochs, verbose=0)
        model(x[unseen])


def with_scikit_learn(widths: list[int], epochs: int, size: int, x, y, seen, unseen) -> None:
    mlp = MLPClassifier(widths, batch_size=size, max_iter=epochs, n_iter_no_change=epochs)
    with warnings.catch_warnings(action="ignore"):
        mlp.fit(x[seen], y[seen]).predict_proba(x[unseen])


def times(data: Path) -> Iterator[list]:
    """The first search of this process pays for the trace. The peers' proposals are not counted."""
    gc.freeze()
    for name in TIMED:
        with tempfile.TemporaryDirectory() as folder, one_thread():
            ENTRY.fit(divided(name, data, 0)[0], job := WatchedJob(Path(folder)))
        hypermodel, x, y, folds = job.problem
        tried = tpe(*job.problem, 0)[0]
        plans = [hypermodel.plan(hp) for hp in tried]
        keras = seconds(lambda: [with_keras(p, x, y, folds) for p in plans[:KERAS_TRIALS]])  # noqa: B023
        keras *= TRIALS / KERAS_TRIALS
        sizes = plans[0].epochs, plans[0].batch_size
        with Parallel(-1) as cores:
            cores(delayed(with_scikit_learn)([2], 1, 8, x, y, *fold) for fold in folds)
            start = time.perf_counter()
            for widths in ([hp["units_1"], hp["units_2"]] for hp in tried):
                cores(delayed(with_scikit_learn)(widths, *sizes, x, y, *fold) for fold in folds)
            scikit = time.perf_counter() - start
        trials, ours = len(job.record.searches[-1].scores), job.seconds
        yield [name, trials, ours, keras, keras / ours, scikit, scikit / ours]


if __name__ == "__main__":
    data, parts = Path(sys.argv[1]), sys.argv[2:] or ["loss", "time"]
    if "time" in parts:
        head = ["Cohort", "Our trials", "Seconds", "Keras", "Ratio", "MLPClassifier", "Ratio"]
        markdown(f"Our search beside {TRIALS} trials of TPE", head, times(data))
    if "loss" in parts:
        runs = (delayed(losses)(*run, data) for run in product(COHORTS, SEEDS))
        table = pd.DataFrame(Parallel(-1, batch_size=1)(runs)).set_index("Cohort")
        means = table.groupby("Cohort").mean()
        means.loc["mean"] = table.mean()
        means.loc["its error against the default"] = table.sub(table["Default"], axis=0).sem()
        rows = means.map("{:.4f}".format).reset_index().values
        markdown("Held-out log loss, mean of five seeds", ["Cohort", *table], rows)
