"""scikit-learn's four simple models, on tables that are logged, filled and scaled as ours are."""

import warnings

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from oncozoo.datasets import Cohort
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.tabular import Features

NAMES = ["ridge", "lasso", "50 genes", "forest"]


def standardised(cohort: Cohort, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training rows' features and labels, and the features of the held-out rows."""
    rows = Rows.of(cohort)
    training, test = rows.take(~np.isin(rows.samples, held_out)), rows.take(held_out)
    tables = [Features.learn(training, modality) for modality in rows.tables]
    x, new = (np.hstack([table.transform(part) for table in tables]) for part in (training, test))
    return x, training.targets, new


def predictions(cohort: Cohort, held_out: np.ndarray) -> dict[str, np.ndarray]:
    """Each model's probabilities for the held-out samples. Three inner folds choose a penalty."""

    def tuned(model, name: str, values: np.ndarray) -> GridSearchCV:
        return GridSearchCV(model, {name: values}, cv=3, scoring="neg_log_loss")

    x, y, new = standardised(cohort, held_out)
    ridge = LogisticRegression(max_iter=200)
    lasso = LogisticRegression(l1_ratio=1, solver="liblinear", tol=1e-2, random_state=0)
    if len(cohort.classes) > 2:
        tuned_lasso = tuned(OneVsRestClassifier(lasso), "estimator__C", np.logspace(-1.5, 0.5, 5))
    else:
        tuned_lasso = tuned(lasso, "C", np.logspace(-1.5, 0.5, 5))
    fifty = make_pipeline(SelectKBest(k=min(50, x.shape[1])), ridge)
    # Turning a wide table to all its components leaves a ridge model as it is, and saves time.
    turn = [PCA()] if x.shape[1] > len(x) else []
    models = [
        make_pipeline(*turn, tuned(ridge, "C", np.logspace(-4, 1, 6))),
        tuned_lasso,
        tuned(fifty, "logisticregression__C", np.logspace(-3, 1, 5)),
        RandomForestClassifier(200, random_state=0),
    ]
    with warnings.catch_warnings(action="ignore"):  # of constant columns and slow convergence
        return {
            name: model.fit(x, y).predict_proba(new)
            for name, model in zip(NAMES, models, strict=True)
        }
