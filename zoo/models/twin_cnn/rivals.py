"""The classifiers that the paper compares with the softmax layer. They are scored, never saved."""

import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

RIVALS = {
    "KNN": lambda rows, seed: KNeighborsClassifier(min(5, rows)),
    "random forest": lambda rows, seed: RandomForestClassifier(random_state=seed),
    "MLP": lambda rows, seed: MLPClassifier((64,), alpha=1.0, max_iter=60, random_state=seed),
    "decision tree": lambda rows, seed: DecisionTreeClassifier(random_state=seed),
}


def probabilities(
    name: str, x: np.ndarray, y: np.ndarray, new: np.ndarray, classes: int, seed: int
) -> np.ndarray:
    """What the named classifier, fitted on (x, y), gives to `new`. Unseen classes get zero."""
    found, seen = np.zeros((len(new), classes)), np.unique(y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = RIVALS[name](len(y), seed).fit(x, y)
    found[:, seen] = model.predict_proba(new) if len(seen) > 1 else 1
    return found
