"""Choosing a ridge model's penalty by inner folds."""

from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np

from oncozoo.learning.folds import out_of_fold
from oncozoo.learning.rows import Rows
from oncozoo.oracles.threads import side_by_side
from oncozoo.statistics.linear import Linear

PATIENCE = 2  # weaker penalties that are tried past the best so far
AT_ONCE = 4  # penalties in one call of a solver


@dataclass(frozen=True)
class Tuned:
    model: Linear
    held_out: np.ndarray  # each row's scores from the inner fold that did not see it
    loss: float  # of those


def tune(x: np.ndarray, rows: Rows, factors: np.ndarray | None = None) -> Tuned:
    """The outcome's ridge model at the penalty with the lowest cross-validated loss.

    Args:
        x: The features of `rows`.
        rows: They give the outcome, the targets and the inner folds.
        factors: One for each feature. The larger it is, the less that feature is shrunk.

    Returns:
        The model of all rows, and its out-of-fold scores.
    """
    if factors is not None:
        tuned = tune(x * factors.astype(x.dtype), rows)
        kernel = tuned.model.kernel * factors[:, None].astype(x.dtype)
        return Tuned(Linear(kernel, tuned.model.bias), tuned.held_out, tuned.loss)
    penalty, held_out, loss = best_penalty([x] * len(rows.folds), rows)
    outcome = rows.outcome
    solver = outcome.ridge_solver(x, rows.targets, outcome.units, rows.weights)
    return Tuned(solver.path(np.array([penalty]))[0], held_out, loss)


def best_penalty(views: list[np.ndarray], rows: Rows) -> tuple[float, np.ndarray, float]:
    """The best ridge penalty, its out-of-fold scores and their loss.

    Each inner fold has its own view of all rows, such as the features that it ranks best.
    """
    outcome, y, weights, folds = rows.outcome, rows.targets, rows.weights, rows.folds
    ridge, each = outcome.ridge_solver, partial(side_by_side, cells=views[0].size)
    training, validation = zip(*folds, strict=True)
    solvers = each(lambda x, at: ridge(x[at], y[at], outcome.units, weights[at]), views, training)
    unseen = [x[held] for x, held in zip(views, validation, strict=True)]
    scores: list[np.ndarray] = []
    losses: list[float] = []
    for start in range(0, len(ridge.penalties), AT_ONCE):
        some = repeat(ridge.penalties[start : start + AT_ONCE])
        parts = each(lambda solver, new, at: solver.path(at).scores(new), solvers, unseen, some)
        scores += list(out_of_fold(parts, folds).swapaxes(0, 1))
        losses += [outcome.loss.value(outcome.link(new), y, weights) for new in scores[start:]]
        best = int(np.argmin(losses))
        if len(losses) - best > PATIENCE:
            break
    return float(ridge.penalties[best]), scores[best], losses[best]
