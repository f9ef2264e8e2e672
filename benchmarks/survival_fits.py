"""`auto` on a study, read as a user's tables are, through the function that `fit` runs per fold."""

import os
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from survival_cohorts import Study

from oncozoo import datasets, models
from oncozoo.evaluation import nested
from oncozoo.evaluation.settings import Settings
from oncozoo.workflows import stages

# A folder in which to keep `auto`'s folds, so that a stopped run goes on. Empty it after a change.
MEMORY = joblib.Memory(os.environ.get("AUTO_CACHE"), verbose=0)


def as_cohort(study: Study) -> datasets.Cohort:
    samples = next(iter(study.tables.values())).index
    if study.years is None:
        labels, flags = pd.DataFrame({"response": study.labels}, samples), {"label": "response"}
    else:
        labels = pd.DataFrame({"event": study.labels, "time": study.years}, samples)
        flags = {"label": "event", "time": "time:years"}
    cohort = datasets.read(study.tables, labels=labels, **flags)
    if list(cohort.samples) != list(samples):
        raise ValueError("The peers need the cohort whole and in the study's order.")
    return cohort


def folds_of(cohort: datasets.Cohort, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (training, test) rows that `fit` uses with this seed."""
    tests = nested.outer_folds(cohort, Settings("auto", seed=seed))
    return [(np.setdiff1d(np.arange(len(cohort)), test), test) for test in tests]


@MEMORY.cache(ignore=["cohort"])
def fold(name: str, cohort: datasets.Cohort, test: np.ndarray, seed: int):
    """The predictions of `auto` and of its linear baseline."""
    entry = models.entry("auto")
    study = nested.Study(entry, stages.make_rows(entry, cohort), Settings("auto", seed=seed))
    with tempfile.TemporaryDirectory() as folder:
        result = study.fold(test, Path(folder))
    return result.prediction, result.linear


def pooled(parts, folds) -> np.ndarray:
    """The folds' predictions, in the cohort's order."""
    return np.concatenate(parts)[np.argsort(np.concatenate([test for _, test in folds]))]
