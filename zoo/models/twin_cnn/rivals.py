"""The models that the paper compares with the softmax layer. They are scored, never saved."""

import warnings
from threading import Lock

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from oncozoo.outcomes import Outcome

RIVALS = {
    "KNN": (KNeighborsClassifier, KNeighborsRegressor),
    "random forest": (RandomForestClassifier, RandomForestRegressor),
    "MLP": (MLPClassifier, MLPRegressor),
    "decision tree": (DecisionTreeClassifier, DecisionTreeRegressor),
}
NEIGHBOURS = 5  # scikit-learn's default
# A small, strongly penalised perceptron, which stays quick on a thousand features.
PERCEPTRON = {"hidden_layer_sizes": (64,), "alpha": 1.0, "max_iter": 60}
_FILTERING = Lock()  # folds that run side by side share the filters of warnings


def estimate(
    name: str, outcome: Outcome, x: np.ndarray, y: np.ndarray, seed: int, new: np.ndarray
) -> np.ndarray:
    """What the named model, fitted on `x` and the targets `y`, estimates for `new`."""
    model = outcome.estimator(*RIVALS[name])()
    settings = {"random_state": seed, "n_neighbors": min(NEIGHBOURS, len(y)), **PERCEPTRON}
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})
    with _FILTERING, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(x, outcome.stand_in(y))
    return outcome.estimate_by(model, new)
