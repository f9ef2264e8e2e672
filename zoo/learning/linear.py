"""Choosing a linear model's penalty by inner folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np

from oncozoo.learning.folds import out_of_fold
from oncozoo.learning.rows import Rows
from oncozoo.oracles.threads import side_by_side
from oncozoo.statistics.linear import Linear

PATIENCE = 2  # weaker penalties that are tried past the best so far


@dataclass(frozen=True)
class Tuned:
    model: Linear
    held_out: np.ndarray  # each row's scores from the inner fold that did not see it
    loss: float  # of those


def tune(
    name: str,
    x: np.ndarray,
    rows: Rows,
    screen: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> Tuned:
    """The model at the penalty with the lowest cross-validated loss.

    Args:
        name: One of the outcome's `linear_solvers`, such as "ridge".
        x: The features of `rows`.
        rows: They give the outcome, the targets and the inner folds.
        screen: From features and targets, a factor for each feature; 0 drops it. It is learned
            in each fold.

    Returns:
        The model of all rows, and its out-of-fold scores.
    """
    outcome, y, weights, folds = rows.outcome, rows.targets, rows.weights, rows.folds
    solver, units = outcome.linear_solvers[name], outcome.units

    def path(index: np.ndarray | slice) -> Callable[[float], Linear]:
        """The function from a penalty to the model of these rows."""
        features = x[index]
        if screen is None:
            return solver(features, y[index], units, weights[index]).fit
        factors = screen(features, y[index]).astype(x.dtype)
        kept = factors > 0
        fit = solver(features[:, kept] * factors[kept], y[index], units, weights[index]).fit

        def on_all_features(penalty: float) -> Linear:
            narrow, kernel = fit(penalty), np.zeros((len(kept), units), x.dtype)
            kernel[kept] = narrow.kernel * factors[kept, None]
            return Linear(kernel, narrow.bias)

        return on_all_features

    each = partial(side_by_side, cells=x.size)
    paths = each(path, [training for training, _ in folds])
    validation = [x[held] for _, held in folds]
    scores, losses = [], []
    for penalty in solver.penalties:
        parts = each(lambda fit, new, at: fit(at).scores(new), paths, validation, repeat(penalty))
        scores.append(out_of_fold(parts, folds))
        losses.append(outcome.loss.value(outcome.link(scores[-1]), y, weights))
        best = int(np.argmin(losses))
        if len(losses) - best > PATIENCE:
            break
    del paths, validation
    fit = path(slice(None))
    models = [fit(penalty) for penalty in solver.penalties[: best + 1]]
    return Tuned(models[-1], scores[best], losses[best])
