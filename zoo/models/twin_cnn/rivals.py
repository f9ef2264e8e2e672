"""The models that the paper compares with the softmax layer. They are scored, never saved."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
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
# A small, strongly penalised perceptron, which stays quick on a thousand features. No gain reaches
# this `tol`, so it stops after 60 epochs. `max_iter` would warn, and a filter of warnings does not
# hold while folds run side by side.
PERCEPTRON = {"hidden_layer_sizes": (64,), "alpha": 1.0, "tol": 1e30, "n_iter_no_change": 58}


def estimate(
    name: str, outcome: Outcome, x: np.ndarray, y: np.ndarray, seed: int, new: np.ndarray
) -> np.ndarray:
    """What the named model, fitted on `x` and the targets `y`, estimates for `new`."""
    model = outcome.estimator(*RIVALS[name])()
    settings = {"random_state": seed, "n_neighbors": min(NEIGHBOURS, len(y)), **PERCEPTRON}
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})
    model.fit(x, outcome.stand_in(y))
    return outcome.estimate_by(model, new)
