"""The models that `auto` is compared with, on given folds. Their predictions are kept on disk.

GeneICL needs PyTorch, so it has an environment of its own: PEERS_PYTHON names its interpreter.
PEERS_CACHE names the folder for the predictions.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from survival_cohorts import Study, standardised

from oncozoo import datasets
from oncozoo.statistics.likelihoods import PartialLikelihood
from oncozoo.statistics.ridge import VARIANCES, RidgePath

PYTHON = os.environ.get("PEERS_PYTHON", sys.executable)
CACHE = Path(os.environ.get("PEERS_CACHE", Path(tempfile.gettempdir()) / "oncozoo-peers"))


def columns(study: Study, training: np.ndarray, modalities=None) -> np.ndarray:
    frames = [study.tables[modality] for modality in modalities or study.tables]
    return np.hstack([standardised(frame, training) for frame in frames])


def marked_columns(study: Study, training: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All columns, and which are clinical. In a single table, those are all but the probes."""
    frame = pd.concat(study.tables.values(), axis=1)
    names = list(study.tables.get("clinical", frame.filter(regex="^(?!.*_at$)")))
    clinical = standardised(frame[names], training)
    others = frame.drop(columns=names)
    x = np.hstack([clinical, standardised(others, training)]) if others.size else clinical
    return x, np.arange(x.shape[1]) < clinical.shape[1]


def structured(study: Study, rows: np.ndarray) -> np.ndarray:
    from sksurv.util import Surv

    return Surv.from_arrays(study.labels[rows] > 0, study.years[rows])


def clinical_cox(study: Study, folds) -> list[np.ndarray]:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    risks = []
    for training, test in folds:
        x = columns(study, training, ["clinical"]).astype(float)
        model = CoxPHSurvivalAnalysis(alpha=1.0).fit(x[training], structured(study, training))
        risks.append(model.predict(x[test]))
    return risks


def ridge_plus_clinical(study: Study, folds) -> list[np.ndarray]:
    """Ridge Cox with nearly free clinical columns, and the best penalty of three inner folds.

    The solver is ours, since scikit-survival's takes minutes here. A test compares the two.
    """
    likelihood, variances, risks = PartialLikelihood(study.years, study.labels), VARIANCES[:6], []
    for training, test in folds:
        x, is_clinical = marked_columns(study, training)
        x[:, is_clinical] *= 3  # their penalty is then about 1, as in `clinical_cox`
        losses = np.zeros(len(variances))
        for seen, held in datasets.folds(study.labels[training], training, 3, 0):
            seen, held = training[seen], training[held]
            path = RidgePath(x[seen], is_clinical, likelihood.take(seen))
            losses += [likelihood.take(held).loss(x[held] @ path.fit(v))[0] for v in variances]
        path = RidgePath(x[training], is_clinical, likelihood.take(training))
        risks.append(x[test] @ path.fit(variances[losses.argmin()]))
    return risks


def ridge(study: Study, folds) -> list[np.ndarray]:
    """scikit-learn's ridge regression, with the best penalty by leave-one-out."""
    from sklearn.linear_model import RidgeCV

    values = []
    for training, test in folds:
        x = columns(study, training).astype(float)
        model = RidgeCV(np.logspace(1, 6, 21)).fit(x[training], study.labels[training])
        values.append(model.predict(x[test]))
    return values


def survival_forest(study: Study, folds) -> list[np.ndarray]:
    from sksurv.ensemble import RandomSurvivalForest

    risks = []
    for training, test in folds:
        x = columns(study, training)
        forest = RandomSurvivalForest(100, min_samples_leaf=15, random_state=0, low_memory=True)
        risks.append(forest.fit(x[training], structured(study, training)).predict(x[test]))
    return risks


def geneicl(study: Study, folds) -> list[np.ndarray]:
    """GeneICL's survival mode regresses martingale residuals, and so does this.

    The risks are the same. It leaves out five more passes, which only fit a baseline hazard.
    """
    tasks = []
    for training, test in folds:
        x = columns(study, training)
        target = study.labels[training]
        if study.years is not None:
            target = PartialLikelihood(study.years[training], target).residuals()
        tasks.append((x[training], target, x[test]))
    with tempfile.TemporaryDirectory() as folder:
        given, answered = Path(folder, "folds"), Path(folder, "predictions")
        given.write_bytes(pickle.dumps(tasks))
        script = Path(__file__).with_name("survival_geneicl.py")
        subprocess.run([PYTHON, script, given, answered], check=True)
        return [np.array(part) for part in pickle.loads(answered.read_bytes())]


def kept(peer, name: str, study: Study, folds) -> list[np.ndarray]:
    """A peer's predictions for each test set, computed once for this cohort and these folds."""
    key = joblib.hash([name, [test.tolist() for _, test in folds]])
    path = CACHE / f"{peer.__name__}-{key}.pickle"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(peer(study, folds)))
    return pickle.loads(path.read_bytes())
