"""An entry's predictions in the folds of `fit`, without the report and the final model."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from oncozoo import models
from oncozoo.datasets import Cohort
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import outputs
from oncozoo.learning.rows import Rows


def predictions(rows: Rows, folds: list[np.ndarray], settings: Settings) -> list[np.ndarray]:
    """Those of each fold's held-out samples."""
    study, by_fold = Study(models.entry(settings.entry), rows, settings), []
    for samples in folds:
        training, test = study.divided(samples)
        with tempfile.TemporaryDirectory() as folder:
            learned = study.learn(training, Path(folder), only=test)
        by_fold.append(outputs(learned.head, learned.intake.prepare(test))[learned.outcome.output])
    return by_fold


def auc_and_loss(cohort: Cohort, folds: list[np.ndarray], by_fold: list) -> tuple[float, float]:
    """Of all folds together. With several classes, the AUC is the mean of each against the rest."""
    truth, p = cohort.labels[np.concatenate(folds)], np.concatenate(by_fold).clip(1e-7, None)
    p = p.astype(float) / p.sum(axis=1, keepdims=True, dtype=float)
    return roc_auc_score(np.eye(p.shape[1])[truth], p), log_loss(truth, p)
