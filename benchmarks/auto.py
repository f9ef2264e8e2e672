"""`auto` on the table tasks, beside other models on the same folds.

    python benchmarks/auto.py simple DATA [--work FOLDER] [--only TASK ...]
    python benchmarks/auto.py peers DATA --python PYTHON

`simple` is scikit-learn's models on all tasks, and FOLDER keeps their predictions. `peers` is
AutoGluon and GeneICL, which PYTHON must have, on the tasks that were set aside.
"""

import argparse
import pickle
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import auto_references
import held_out
import numpy as np
import pandas as pd
import table_tasks
from joblib import Parallel, delayed
from measuring import markdown

import oncozoo
from oncozoo.evaluation.nested import outer_folds
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows

SIZES, SEEDS = {"all": 0, "80": 80}, (0, 1, 2)
PEERS, PEER_FOLDS = ("AutoGluon", "GeneICL"), 3


def beside_simple(name: str, size: str, seed: int, given: argparse.Namespace) -> dict:
    cohort, settings = table_tasks.task(name, given.data), Settings("auto", seed=seed)
    cohort = table_tasks.subsample(cohort, SIZES[size], seed) if SIZES[size] else cohort
    folds, kept = outer_folds(cohort, settings), given.work / f"{name}.{SIZES[size]}.{seed}.pkl"
    if not kept.exists():
        kept.write_bytes(pickle.dumps([auto_references.predictions(cohort, f) for f in folds]))
    by_model = pd.DataFrame(pickle.loads(kept.read_bytes())).to_dict("list")
    by_model["auto"] = held_out.predictions(Rows.of(cohort), folds, settings)
    aucs = {model: held_out.auc_and_loss(cohort, folds, p)[0] for model, p in by_model.items()}
    return {"task": name, "patients": size, **aucs}


def simple(given: argparse.Namespace) -> None:
    given.work.mkdir(parents=True, exist_ok=True)
    runs = product(given.only or table_tasks.TASKS, SIZES, SEEDS)
    results = Parallel(-1, batch_size=1)(delayed(beside_simple)(*run, given) for run in runs)
    aucs = pd.DataFrame(results).groupby(["patients", "task"]).mean()
    aucs.insert(4, "best of those", aucs[auto_references.NAMES].max(axis=1))
    tasks = aucs.index.get_level_values("task")
    markdown("AUC, mean of three seeds", ["Patients", "Task", *aucs], aucs.reset_index().values)
    for title, chosen in {
        "All tasks": aucs,
        "Set aside": aucs[tasks.isin(table_tasks.SET_ASIDE)],
        "No features chosen on all patients": aucs[~tasks.isin(table_tasks.PRESELECTED)],
    }.items():
        means = chosen.groupby("patients").mean().map("{:.4f}".format).reset_index()
        markdown(f"{title} ({len(chosen) // len(SIZES)})", ["Patients", *aucs], means.values)


def beside_peers(given: argparse.Namespace) -> Iterator[list]:
    """Each model trains on a fold and predicts the rest, with both cores and after its imports."""
    train, figures = oncozoo.train, []
    for name in given.only or table_tasks.SET_ASIDE:
        cohort = table_tasks.task(name, given.data)
        folds = outer_folds(cohort, Settings("auto", folds=PEER_FOLDS))
        start, ours = time.perf_counter(), []
        for samples in folds:
            training = cohort.take(np.setdiff1d(np.arange(len(cohort)), samples))
            model = train("auto", training, verbose=False)
            answers = model.predict(cohort.take(samples)).filter(like="p_").astype(float)
            # A row that is withheld counts as answered with the classes' shares.
            shares = np.bincount(training.labels) / len(training)
            ours.append(np.where(answers.isna(), shares, answers))
        results = {"auto": (ours, time.perf_counter() - start)}
        with tempfile.NamedTemporaryFile() as file:
            tables = [auto_references.standardised(cohort, samples) for samples in folds]
            Path(file.name).write_bytes(pickle.dumps(tables))
            script = Path(__file__).with_name("auto_peers.py")
            subprocess.run([given.python, script, file.name], check=True, capture_output=True)
            results |= pickle.loads(Path(file.name).read_bytes())
        figures.append([(*held_out.auc_and_loss(cohort, folds, p), s) for p, s in results.values()])
        yield [name, *np.transpose(figures[-1]).ravel()]
    yield ["mean", *np.mean(figures, axis=0).T.ravel()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("against", choices=["simple", "peers"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("runs/references"))
    parser.add_argument("--python", type=Path)
    parser.add_argument("--only", nargs="+", choices=table_tasks.TASKS)
    given = parser.parse_args()
    if given.against == "simple":
        simple(given)
    else:
        columns = product(("AUC", "Log loss", "Seconds"), ("auto", *PEERS))
        markdown("Three folds", ["Task", *map(": ".join, columns)], beside_peers(given))
