"""The models that are stacked. Each ranks features anew in every inner fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from oncozoo.layers.forest import merge_single_patient_leaves
from oncozoo.layers.tables import Columns
from oncozoo.learning.folds import fold_views, out_of_fold, thinned
from oncozoo.learning.job import Job
from oncozoo.learning.linear import Tuned, tune
from oncozoo.learning.rows import Rows
from oncozoo.learning.training import cross_fit, mean
from oncozoo.models.auto.network import Network
from oncozoo.oracles.threads import side_by_side
from oncozoo.preprocessing.tabular import Features

# A member that ranks features sees between so many, by the cohort's size. More mostly add noise.
FEWEST_FEATURES, MOST_FEATURES = 200, 2000
# Of each inner fold's forest. They bound the saved model's size and the time to answer a row.
TREES, DEPTH, LEAVES = 50, 12, 256


@dataclass(frozen=True)
class LinearMember:
    """A linear model. Its evidence is its scores less the null model's."""

    evidence: np.ndarray  # of each row, from the inner fold that did not see it
    matrix: np.ndarray  # gives the evidence from [all features, each modality's presence, 1]
    sees_one_modality: bool


@dataclass(frozen=True)
class Member:
    """Trees or networks."""

    held_out: np.ndarray  # each row's estimate, from the inner fold that did not see it
    keras: Callable[[keras.KerasTensor], keras.KerasTensor]  # the folds' mean, from all features


def linear(x: np.ndarray, tables: list[Features], rows: Rows, job: Job) -> dict[str, LinearMember]:
    """Linear models on all features and, if there are several modalities, a ridge on each."""
    job.status("linear models")
    outcome, widths = rows.outcome, [len(table.names) for table in tables]
    null = outcome.null_scores(rows.targets)

    def member(tuned: Tuned, has: Any, columns: slice, table: int | None) -> LinearMember:
        evidence = np.zeros((len(x), outcome.units))
        evidence[has] = tuned.held_out - null
        matrix = np.zeros((x.shape[1] + len(tables) + 1, outcome.units))
        matrix[columns] = tuned.model.kernel
        matrix[-1 if table is None else x.shape[1] + table] = tuned.model.bias - null
        return LinearMember(evidence, matrix, table is not None)

    def best_ranked(features: np.ndarray, y: np.ndarray) -> np.ndarray:
        best = outcome.best_features(features, y, MOST_FEATURES)
        return np.isin(np.arange(features.shape[1]), best)

    joint = {"ridge": tune("ridge", x, rows), "lasso": tune("lasso", x, rows, best_ranked)}
    if len(tables) > 1:  # so that thousands of genes do not outweigh a few clinical columns
        factors = np.repeat(widths, widths) ** -0.25
        joint["balanced ridge"] = tune("ridge", x, rows, lambda *_: factors)
    members = {
        name: member(tuned, slice(None), slice(x.shape[1]), None) for name, tuned in joint.items()
    }
    for i, table in enumerate(tables if len(tables) > 1 else []):
        has, columns = rows.present(table.modality), slice(sum(widths[:i]), sum(widths[: i + 1]))
        if rows.take(has).can_hold_out:
            tuned = tune("ridge", x[:, columns] if has.all() else x[has, columns], rows.take(has))
            members[f"ridge on {table.modality}"] = member(tuned, has, columns, i)
    return members


def ranked(x: np.ndarray, rows: Rows, per_row: float) -> list[np.ndarray]:
    """Each inner fold's best columns. More rows can support more of them."""
    count, y = int(np.clip(per_row * len(x), FEWEST_FEATURES, MOST_FEATURES)), rows.targets
    return [rows.outcome.best_features(x[seen], y[seen], count) for seen, _ in rows.folds]


def networks(x: np.ndarray, best_columns: list[np.ndarray], rows: Rows, job: Job) -> Member:
    """A tuned network for each inner fold, on that fold's best columns."""
    views, y, folds = fold_views([x[:, best] for best in best_columns], rows.targets, rows.folds)
    weights = np.tile(rows.weights, len(folds))
    network = Network(views.shape[1:], rows.outcome, len(x), job.seed_for("search"))
    hp = job.search(
        "network",
        network,
        views,
        y,
        folds=thinned(folds, network.seed),
        sample_weight=weights,
        oracle="evolution",
        trials=16,
    )
    estimates, models = cross_fit(job, "networks", network.plan(hp), views, y, folds, weights)

    def build(features: keras.KerasTensor) -> keras.KerasTensor:
        pairs = zip(models, best_columns, strict=True)
        return mean([model(Columns.holding({"columns": best})(features)) for model, best in pairs])

    return Member(out_of_fold(estimates, rows.folds), build)


def trees(x: np.ndarray, rows: Rows, job: Job) -> Member:
    """Extremely randomised trees on the outcome's stand-in."""
    y = rows.outcome.stand_in(rows.targets)

    def grow(features: np.ndarray, training: np.ndarray, seed: int) -> Any:
        forest = rows.outcome.estimator(ExtraTreesClassifier, ExtraTreesRegressor)(
            TREES, max_depth=DEPTH, max_leaf_nodes=LEAVES, min_samples_leaf=2, random_state=seed
        )
        return forest.fit(features, y[training], rows.weights[training])

    return forests(grow, x, ranked(x, rows, per_row=0.75), rows, job)


def forests(
    grow: Callable[[np.ndarray, np.ndarray, int], Any],
    x: np.ndarray,
    best_columns: list[np.ndarray],
    rows: Rows,
    job: Job,
) -> Member:
    """A forest for each inner fold, from `grow(features, their rows' positions, seed)`."""
    job.status("trees")
    outcome, folds, groups = rows.outcome, rows.folds, rows.groups

    def of_fold(fold: int) -> tuple[tuple[Any, np.ndarray], np.ndarray]:
        (training, validation), columns = folds[fold], best_columns[fold]
        features = x[np.ix_(training, columns)]
        forest = grow(features, training, job.seed_for(f"trees-{fold}"))
        merge_single_patient_leaves(forest, features, groups[training])
        return (forest, columns), outcome.estimate_by(forest, x[np.ix_(validation, columns)])

    grown, estimates = zip(*side_by_side(of_fold, range(len(folds)), cells=x.size), strict=True)
    return Member(out_of_fold(estimates, folds), outcome.forest_layer(grown))
