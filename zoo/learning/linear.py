"""Choosing a linear model's penalty by inner folds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat

import numpy as np
from scipy import special

from oncozoo.learning.rows import Folds
from oncozoo.learning.training import out_of_fold
from oncozoo.oracles.batched import log_loss
from oncozoo.oracles.threads import side_by_side
from oncozoo.statistics.linear import Linear
from oncozoo.statistics.logistic import Lasso, Ridge

PATIENCE = 2  # weaker penalties that are tried past the best so far


@dataclass(frozen=True)
class Tuned:
    model: Linear
    held_out: np.ndarray  # each row's scores from the inner fold that did not see it
    loss: float  # of those


def tune(
    solver: type[Ridge] | type[Lasso],
    x: np.ndarray,
    y: np.ndarray,
    classes: int,
    folds: Folds,
    weights: np.ndarray,
    screen: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
) -> Tuned:
    """The model at the penalty with the lowest cross-validated loss.

    `screen(x, y)` gives a factor for each feature, 0 to drop it. It is learned in each fold.
    """

    def path(rows: np.ndarray | slice) -> Callable[[float], Linear]:
        """The function from a penalty to the model of these rows."""
        features = x[rows]
        if screen is None:
            return solver(features, y[rows], classes, weights[rows]).fit
        factors = screen(features, y[rows]).astype(x.dtype)
        kept = factors > 0
        fit = solver(features[:, kept] * factors[kept], y[rows], classes, weights[rows]).fit

        def on_all_features(penalty: float) -> Linear:
            narrow, kernel = fit(penalty), np.zeros((len(kept), classes), x.dtype)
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
        losses.append(log_loss(special.softmax(scores[-1], axis=1), y, weights))
        best = int(np.argmin(losses))
        if len(losses) - best > PATIENCE:
            break
    del paths, validation
    fit = path(slice(None))
    models = [fit(penalty) for penalty in solver.penalties[: best + 1]]
    return Tuned(models[-1], scores[best], losses[best])
