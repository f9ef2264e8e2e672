"""`auto` beside ridge, lasso, 50-gene and forest models on the same folds, on every cohort.

Images enter the four references as the same backbone features that `auto` gets.
Usage: python benchmarks/auto.py [COHORT ...]. Cohorts run side by side, one per core.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict

import numpy as np
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier

import oncozoo

COHORTS = [
    "metabric",
    "tcga_ov_stage",
    "tcga_ov_subtype",
    "tcga_brca_survival",
    "tcga_brca_paired",
    "breakhis",
    "mias",
    "mias_patches",
    "glas",
    "prostate_singh",
    "prostate_singh_full",
    "tcga_lusc",
    "wdbc",
]


def references(cohort, fold_of: np.ndarray) -> dict[str, float]:
    from oncozoo import models
    from oncozoo.learning.linear import tune
    from oncozoo.preprocessing.tabular import Features
    from oncozoo.workflows import stages

    def fifty(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(x.shape[1]), rows.outcome.best_features(x, y, 50))

    rows, classes = stages.make_rows(models.entry("auto"), cohort), len(cohort.classes)
    found: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(cohort), classes)))
    for k in np.unique(fold_of):
        held = fold_of[rows.samples] == k
        training, test = rows.take(~held).refolded(3, 0), rows.take(held)
        features = [Features.learn(training, m) for m in rows.modalities]
        x, new = (np.hstack([own.transform(part) for own in features]) for part in (training, test))
        data = x, training
        forest = RandomForestClassifier(200, random_state=0).fit(x, training.targets)
        for name, p in {
            "ridge": softmax(tune("ridge", *data).model.scores(new), axis=1),
            "lasso": softmax(tune("lasso", *data).model.scores(new), axis=1),
            "50 genes": softmax(tune("ridge", *data, fifty).model.scores(new), axis=1),
            "forest": forest.predict_proba(new),
        }.items():
            found[name][fold_of == k] = p
    once = np.ones((1, len(cohort)))
    return {
        name: rows.outcome.measures(cohort.labels, p, once)["auc"][0] for name, p in found.items()
    }


def measure(name: str) -> tuple[float, float]:
    cohort, fit = oncozoo.datasets.load(name), oncozoo.fit
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = fit("auto", cohort, folder, verbose=False)
        seconds, scores = time.perf_counter() - start, run.metrics
        others = references(cohort, run.predictions["fold"].to_numpy())
    aucs, baseline = list(others.values()), scores["baselines"]["linear"]["auc"]["value"]
    ours = scores["auc"]["value"]
    cells = " | ".join(f"{value:.3f}" for value in (scores["accuracy"]["value"], ours, *aucs))
    print(
        f"| `{name}` | {cells} | {ours - max(aucs):+.3f} | {baseline:.3f} | {seconds:.0f} s |",
        flush=True,
    )
    return ours, max(aucs)


def main() -> None:
    print(
        "| Cohort | Accuracy | AUC | Ridge | Lasso | 50 genes | Forest | Lead | Baseline | Time |"
    )
    print("|---" * 10 + "|", flush=True)
    jobs = (delayed(measure)(name) for name in sys.argv[1:] or COHORTS)
    ours, best = np.mean(Parallel(os.cpu_count(), batch_size=1)(jobs), axis=0)
    print(f"\nMean AUC {ours:.4f}; best reference per cohort {best:.4f}")


if __name__ == "__main__":
    main()
