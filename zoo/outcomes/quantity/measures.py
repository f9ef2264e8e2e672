"""The measures of a regression."""

import numpy as np

from oncozoo.outcomes.scoring import ERROR
from oncozoo.statistics.weighted import ratio

TITLES = {
    "r2": "R\N{SUPERSCRIPT TWO}",
    "pearson": "Correlation",
    "mae": "Mean absolute error",
    "rmse": "Root mean squared error",
    "coverage": "Share inside the 90% interval",
}
RANGES = {"r2": (-np.inf, 1), "pearson": (-1, 1), "mae": ERROR, "rmse": ERROR}
LEVEL = 0.9  # the share of new samples that an interval should hold
ROUNDING = 1e-12  # a variance below this share of the mean square is rounding error


def measures(
    truth: np.ndarray, prediction: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Each measure under each row of weights. A constant prediction has a correlation of 0."""
    value, low, high = prediction.astype(float).T

    def mean(values: np.ndarray) -> np.ndarray:
        return ratio(weights @ values, weights.sum(axis=1))

    def variance(centred: np.ndarray) -> np.ndarray:
        square = mean(centred**2)
        spread = square - mean(centred) ** 2
        return np.where(spread > ROUNDING * square, spread, 0)

    observed, predicted = truth - truth.mean(), value - value.mean()
    covariance = mean(observed * predicted) - mean(observed) * mean(predicted)
    squared_error = mean(np.square(value - truth))
    return {
        "r2": 1 - ratio(squared_error, variance(observed)),
        "pearson": ratio(
            covariance, np.sqrt(variance(observed) * variance(predicted)), undefined=0
        ),
        "mae": mean(np.abs(value - truth)),
        "rmse": np.sqrt(squared_error),
        "coverage": mean((low <= truth) & (truth <= high)),
    }
