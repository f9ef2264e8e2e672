"""Ridge Cox and ridge regression along a path of penalties, with a few columns nearly free."""

import numpy as np
from scipy import optimize

from oncozoo.statistics.likelihoods import Likelihood
from oncozoo.statistics.linear import Components

# The penalty on a free column: a prior deviation of 0.32 for the effect of one standard deviation.
FREE_PENALTY = 10.0
# From a score that explains next to nothing to one that explains all but a thousandth.
VARIANCES = np.logspace(-2, 3, 11)


class RidgePath:
    """Minimises a likelihood's loss + the sum of each column's penalty * coefficient^2 / 2.

    The columns that `is_free` marks have FREE_PENALTY. The others share one penalty, which `fit`
    takes as the prior variance of their part of the score: that number means the same for ten
    columns as for ten thousand. No column is penalised more than those others. If all columns are
    marked, all share the penalty.

    Example:
        >>> from oncozoo.statistics.likelihoods import NormalLikelihood
        >>> x = np.random.default_rng(0).normal(size=(500, 3))
        >>> path = RidgePath(x, np.arange(3) == 0, NormalLikelihood(x[:, 0] + x[:, 1]))
        >>> [np.abs(path.fit(variance)).round(1).tolist() for variance in (1e-5, 100)]
        [[1.0, 0.0, 0.0], [1.0, 1.0, 0.0]]
    """

    def __init__(self, x: np.ndarray, is_free: np.ndarray, likelihood: Likelihood) -> None:
        self.is_free = is_free & ~is_free.all()
        self.likelihood, self.free = likelihood, int(self.is_free.sum())
        self.components = Components(x[:, ~self.is_free] if self.free else x)
        free = x[:, self.is_free] - x[:, self.is_free].mean(axis=0)
        self.columns = np.hstack([free, self.components.columns], dtype=np.float32)
        self.variances = np.append(np.square(free).sum(axis=0), self.components.squares) / len(free)
        self.solution = np.zeros(len(self.variances))

    def fit(self, variance: float) -> np.ndarray:
        """Each column's coefficient. Each fit starts from the last, so go upwards."""
        if not self.solution.size:
            return np.zeros(len(self.is_free))
        shared = self.variances[self.free :].sum() / variance or FREE_PENALTY
        penalties = np.full(len(self.variances), shared)
        penalties[: self.free] = min(FREE_PENALTY, shared)
        # In these units the curvature is near 1 in every direction, so L-BFGS needs few steps.
        scale = (self.variances * self.likelihood.information + penalties) ** -0.5

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = scaled * scale
            value, gradient = self.likelihood.loss(self.columns @ coefficients.astype(np.float32))
            shrinkage = penalties * coefficients
            gradient = gradient.astype(np.float32) @ self.columns + shrinkage
            return value + shrinkage @ coefficients / 2, gradient * scale

        # In those units a gradient of 0.01 is a hundredth of a standard error from the optimum.
        options = {"maxiter": 100, "gtol": 0.01, "ftol": 1e-9}
        start = self.solution / scale
        result = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options)
        self.solution = result.x * scale
        kernel = np.empty(len(self.is_free))
        kernel[self.is_free] = self.solution[: self.free]
        kernel[~self.is_free] = self.components.kernel(self.solution[self.free :, None])[:, 0]
        return kernel
