"""The models that are stacked. Each ranks features anew in every inner fold."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from oncozoo.layers.forest import Forest
from oncozoo.layers.tables import Columns
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows, thinned
from oncozoo.learning.training import cross_fit, out_of_fold, stack
from oncozoo.models.auto.network import Network
from oncozoo.oracles.threads import side_by_side
from oncozoo.preprocessing.tabular import strongest

FEWEST, MOST = 200, 2000  # features that a member sees, where a cohort has that many
TREES, DEPTH, LEAVES = 50, 12, 256  # per inner fold


@dataclass(frozen=True)
class Member:
    held_out: np.ndarray  # each row's probabilities from the inner fold that did not see it
    keras: Callable[[keras.KerasTensor], keras.KerasTensor]  # the folds' mean, on all features


def screen(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.isin(np.arange(x.shape[1]), strongest(x, y, MOST))


def ranked(x: np.ndarray, rows: Rows, per_row: float) -> list[np.ndarray]:
    """Each inner fold's best columns. More rows can support more of them."""
    count = int(np.clip(per_row * len(x), FEWEST, MOST))
    return [strongest(x[a], rows.labels[a], count) for a, _ in rows.folds]


def networks(x: np.ndarray, rows: Rows, job: Job) -> Member:
    columns = ranked(x, rows, 0.5)
    views, y, folds = stack([x[:, own] for own in columns], rows.labels, rows.folds)
    weights = np.tile(rows.weights, len(folds))
    network = Network(views.shape[1:], len(rows.classes), len(x), job.seed_for("search"))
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
    parts, models = cross_fit(job, "networks", network.plan(hp), views, y, folds, weights)

    def build(features: keras.KerasTensor) -> keras.KerasTensor:
        picked = [Columns.holding({"columns": own})(features) for own in columns]
        answers = [model(own) for model, own in zip(models, picked, strict=True)]
        return answers[0] if len(answers) == 1 else keras.layers.Average()(answers)

    return Member(out_of_fold(parts, rows.folds), build)


def trees(x: np.ndarray, rows: Rows, job: Job) -> Member:
    job.status("trees")
    classes, best = len(rows.classes), ranked(x, rows, 0.75)

    def grow(k: int) -> tuple[tuple[ExtraTreesClassifier, np.ndarray], np.ndarray]:
        (a, b), columns = rows.folds[k], best[k]
        forest = ExtraTreesClassifier(
            TREES,
            max_depth=DEPTH,
            max_leaf_nodes=LEAVES,
            min_samples_leaf=2,
            random_state=job.seed_for(f"trees-{k}"),
        ).fit(x[np.ix_(a, columns)], rows.labels[a], rows.weights[a])
        found = forest.predict_proba(x[np.ix_(b, columns)])
        return (forest, columns), found @ np.eye(classes)[forest.classes_]

    forests, parts = zip(*side_by_side(grow, range(len(best)), cells=x.size), strict=True)
    return Member(out_of_fold(parts, rows.folds), lambda own: Forest.of(forests, classes)(own))
