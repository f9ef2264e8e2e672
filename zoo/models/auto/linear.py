"""The linear members for classes. Each is a mean over its penalties, or its numbers of features.

Few patients cannot tell which penalty is best, so a prior counts beside the inner folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import special

from oncozoo.learning.folds import out_of_fold
from oncozoo.learning.rows import Rows
from oncozoo.oracles.threads import side_by_side
from oncozoo.preprocessing.tabular import Features
from oncozoo.statistics.centroids import Centroids
from oncozoo.statistics.linear import Components, Linear, Path
from oncozoo.statistics.logistic import Lasso, Ridge

# Each path has seven models. The prior is normal along it, about the fourth.
LOG_PRIOR = -np.square(np.arange(7) - 3) / 2
VARIANCES = 8 * 3.0 ** np.arange(-3, 4)  # of a ridge model's scores, before any evidence
LASSO_PENALTIES = 0.17 * 1.8 ** np.arange(3.0, -4, -1)
CENTROID_FEATURES = [5, 15, 50, 150, 500, 1500, 50_000]
# The inner folds' likelihood counts for this much. At full weight the choice follows their noise.
TRUST = 0.1
WEIGHTED_FEATURES = 2000  # those further down would get next to no weight
FEWEST_LASSO_FEATURES, MOST_LASSO_FEATURES, LASSO_STEPS = 300, 2000, 60

Fitted = tuple[np.ndarray | slice, Path]  # the columns that a path takes, and the path
Fit = Callable[[np.ndarray, np.ndarray, int], dict[str, Fitted]]  # from rows, labels and classes


@dataclass(frozen=True)
class LinearMember:
    """A linear model. Its evidence is its scores less the null model's."""

    evidence: np.ndarray  # of each row, from the inner fold that did not see it
    matrix: np.ndarray  # gives the evidence from [all features, each modality's presence, 1]
    sees_one_modality: bool


def members(x: np.ndarray, tables: list[Features], rows: Rows) -> dict[str, LinearMember]:
    """Linear models on all features and, if there are several modalities, a ridge on each."""
    widths = np.array([len(table.names) for table in tables])
    spans = [slice(*ends) for ends in pairwise([0, *np.cumsum(widths)])]
    blocks = [Components(x[:, span]) for span in spans]
    shape = x.shape[1] + len(tables) + 1, rows.outcome.units

    def joint(model: Linear, evidence: np.ndarray) -> LinearMember:
        absent = np.zeros((len(tables), shape[1]))
        return LinearMember(evidence, np.vstack([model.kernel, absent, model.bias]), False)

    named = {name: joint(*fitted) for name, fitted in averaged(screened, x, rows).items()}
    named["ridge"] = joint(*ridge(blocks, np.ones(len(blocks)), rows))
    if len(tables) == 1:
        return named
    # So that thousands of genes do not outweigh a few clinical columns.
    named["balanced ridge"] = joint(*ridge(blocks, widths**-0.25, rows))
    for number, (table, block, span) in enumerate(zip(tables, blocks, spans, strict=True)):
        if rows.take(has := rows.present(table.modality)).can_hold_out:
            evidence, matrix = np.zeros((len(x), shape[1])), np.zeros(shape)
            model, evidence[has] = ridge([block], [1], rows, has)
            matrix[span], matrix[x.shape[1] + number] = model.kernel, model.bias
            named[f"ridge on {table.modality}"] = LinearMember(evidence, matrix, True)
    return named


def ridge(
    blocks: list[Components],
    factors: Sequence[float] | np.ndarray,
    rows: Rows,
    used: np.ndarray | slice = slice(None),
) -> tuple[Linear, np.ndarray]:
    """The ridge model of some tables' features, and its evidence out of fold, for the `used` rows.

    It works on their components, which give the same model, so no fold reads a wide table again.
    """
    scaled = list(zip(blocks, np.array(factors, np.float32), strict=True))
    x = np.hstack([block.columns[used] * factor for block, factor in scaled])

    def fit(features: np.ndarray, y: np.ndarray, classes: int) -> dict[str, Fitted]:
        return {"ridge": (slice(None), ridge_path(features, y, classes))}

    model, evidence = averaged(fit, x, rows.take(used))["ridge"]
    parts = np.split(model.kernel, np.cumsum([block.columns.shape[1] for block in blocks])[:-1])
    kernel = np.vstack([b.kernel(part * f) for (b, f), part in zip(scaled, parts, strict=True)])
    mean = np.concatenate([block.mean for block in blocks])
    return Linear(kernel, model.bias - mean @ kernel), evidence


def ridge_path(x: np.ndarray, y: np.ndarray, classes: int) -> Path:
    """Its scores are less the null model's."""
    solver = Ridge(x, y, classes, np.ones(len(y)))
    return solver.path(1 / (len(y) * VARIANCES)).less(solver.problem.null[:, 0, -1])


def screened(x: np.ndarray, y: np.ndarray, classes: int) -> dict[str, Fitted]:
    """The models that favour the features which tell most by themselves."""
    centroids = Centroids(x, y, classes)
    sizes = np.sqrt(centroids.moderated_f(), dtype=np.float32)
    order = np.argsort(-sizes, kind="stable")
    many = order[:WEIGHTED_FEATURES]
    weighted = ridge_path(x[:, many] * sizes[many], y, classes)
    few = order[: np.clip(len(y), FEWEST_LASSO_FEATURES, MOST_LASSO_FEATURES)]
    lasso = Lasso(x[:, few], y, classes, np.ones(len(y)))
    return {
        "weighted ridge": (many, Path(weighted.kernels * sizes[many, None], weighted.biases)),
        "lasso": (few, lasso.path(LASSO_PENALTIES, LASSO_STEPS).less(lasso.problem.null[:, 0, -1])),
        "shrunken centroids": (slice(None), centroids.shrunken(CENTROID_FEATURES)),
    }


def averaged(fit: Fit, x: np.ndarray, rows: Rows) -> dict[str, tuple[Linear, np.ndarray]]:
    """For each path that `fit` gives: its weighted mean on all rows, and that mean out of fold."""
    outcome, y, folds = rows.outcome, rows.targets, rows.folds
    parts = [*(training for training, _ in folds), slice(None)]
    *by_fold, of_all = side_by_side(
        lambda part: fit(x[part], y[part], outcome.units), parts, cells=x.size
    )
    null, validation, models = outcome.null_scores(y), [x[held] for _, held in folds], {}
    for name, (columns, path) in of_all.items():
        fitted = zip((paths[name] for paths in by_fold), validation, strict=True)
        evidence = out_of_fold([inner.scores(new[:, at]) for (at, inner), new in fitted], folds)
        log_p = special.log_softmax(null + evidence, axis=2)[np.arange(len(y)), :, y]
        weights = special.softmax(LOG_PRIOR + TRUST * log_p.sum(axis=0))
        mean, kernel = path.mean(weights), np.zeros((x.shape[1], outcome.units), np.float32)
        kernel[columns] = mean.kernel
        models[name] = Linear(kernel, mean.bias), weights @ evidence
    return models
