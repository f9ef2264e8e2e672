"""The member of extremely randomised trees. Each inner fold grows its own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from sklearn.tree import ExtraTreeRegressor

from oncozoo.layers.forest import Forest, merge_single_patient_leaves
from oncozoo.learning.folds import out_of_fold
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto.members import Member, ranked
from oncozoo.oracles.threads import side_by_side

# Of each inner fold's forest. They bound the saved model's size and the time to answer a row.
TREES, DEPTH, LEAVES = 30, 12, 256
FEATURES_PER_ROW = 0.75

Grow = Callable[[np.ndarray, np.ndarray, int], list[ExtraTreeRegressor]]


def grown(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int, seed: int, **settings: Any
) -> list[ExtraTreeRegressor]:
    """The trees of an `ExtraTreesRegressor`, which on 100 rows takes four times as long."""
    x, random = np.asfortranarray(x, np.float32), np.random.RandomState(seed)
    trees = [
        ExtraTreeRegressor(max_leaf_nodes=LEAVES, random_state=random, **settings)
        for _ in range(count)
    ]
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        return [tree.fit(x, y, weights, check_input=False) for tree in trees]


def of_classes(x: np.ndarray, rows: Rows, job: Job) -> Member:
    """Trees that estimate each class's share. Squared error then splits as Gini's index does."""
    shares, weights = np.eye(rows.outcome.units)[rows.targets], rows.weights
    settings = {"max_depth": DEPTH, "min_samples_leaf": 2, "max_features": "sqrt"}

    def grow(features: np.ndarray, training: np.ndarray, seed: int) -> list[ExtraTreeRegressor]:
        return grown(features, shares[training], weights[training], TREES, seed, **settings)

    return forests(grow, x, ranked(x, rows, FEATURES_PER_ROW), rows, job)


def forests(
    grow: Grow, x: np.ndarray, best_columns: list[np.ndarray], rows: Rows, job: Job
) -> Member:
    """A forest for each inner fold, from `grow(features, their rows' positions, seed)`."""
    job.status("trees")
    folds, groups = rows.folds, rows.groups

    def of_fold(fold: int) -> tuple[tuple[Any, np.ndarray], np.ndarray]:
        training, columns = folds[fold][0], best_columns[fold]
        features, unseen = (x[np.ix_(at, columns)].astype(np.float32) for at in folds[fold])
        trees = grow(features, training, job.seed_for(f"trees-{fold}"))
        merge_single_patient_leaves(trees, features, groups[training])
        estimate = np.mean([tree.tree_.predict(unseen) for tree in trees], axis=0)
        return (trees, columns), estimate.reshape(len(unseen), -1)

    by_fold, estimates = zip(*side_by_side(of_fold, range(len(folds)), cells=x.size), strict=True)
    return Member(out_of_fold(estimates, folds), Forest.of(by_fold))
