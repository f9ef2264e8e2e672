"""Ridge models of one score, averaged over their penalties.

On a small cohort the penalty with the best inner folds is mostly chance. The mean over penalties,
weighted by the inner folds' likelihood and a prior, predicts better.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import special

from oncozoo.learning.folds import Folds, out_of_fold
from oncozoo.learning.linear import Tuned
from oncozoo.oracles.threads import side_by_side
from oncozoo.statistics.likelihoods import Likelihood
from oncozoo.statistics.linear import Linear
from oncozoo.statistics.ridge import VARIANCES, RidgePath

# The prior is log-normal. At its centre, one standard deviation of the score doubles a hazard.
USUAL_VARIANCE, LOG_SPREAD = 0.5, 1.0
NEGLIGIBLE = 4.0  # the path ends where a penalty's log weight is this far under the best

Factors = Callable[[np.ndarray, Likelihood], np.ndarray]


def averaged_ridge(
    x: np.ndarray,
    is_free: np.ndarray,
    factors: Factors,
    likelihood: Likelihood,
    folds: Folds,
) -> Tuned:
    """Fits a ridge path in each inner fold and on all rows, and averages along it.

    Args:
        x: Centred features.
        is_free: Marks the columns that are nearly unpenalised.
        factors: From some rows' features and likelihood, a factor for each column: the larger, the
            less it is shrunk, and 0 drops it. It is learned again in each fold.
        likelihood: Of all rows.
        folds: The inner folds.

    Returns:
        The model of all rows, with no bias, and each row's held-out score.
    """

    def path(rows: np.ndarray) -> Callable[[float], np.ndarray]:
        features, rows_likelihood = x[rows], likelihood.take(rows)
        factor = factors(features, rows_likelihood).astype(np.float32)
        used = factor > 0
        solver = RidgePath(features[:, used] * factor[used], is_free[used], rows_likelihood)

        def fit(variance: float) -> np.ndarray:
            kernel = np.zeros(len(used), np.float32)
            kernel[used] = solver.fit(variance) * factor[used]
            return kernel

        return fit

    each = partial(side_by_side, cells=x.size)
    paths = each(path, [*(training for training, _ in folds), np.arange(len(x))])
    validation = [x[held] for _, held in folds]
    kernels, scores, log_weights = [], [], []
    for variance in VARIANCES:
        *of_folds, of_all = each(lambda fit, at=variance: fit(at), paths)
        kernels.append(of_all)
        scores.append(out_of_fold(list(map(np.matmul, validation, of_folds)), folds))
        log_prior = -np.square(np.log(variance / USUAL_VARIANCE) / LOG_SPREAD) / 2
        log_weights.append(log_prior - likelihood.log_loss(scores[-1])[0])
        if log_weights[-1] < max(log_weights) - NEGLIGIBLE:
            break
    weights = special.softmax(log_weights)
    held_out = weights @ np.array(scores)
    model = Linear((weights @ np.array(kernels))[:, None], np.zeros(1))
    return Tuned(model, held_out[:, None], likelihood.loss(held_out)[0] / len(x))
