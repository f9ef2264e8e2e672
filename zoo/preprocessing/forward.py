"""Forward selection under a ridge penalty: each pick adds most to what the earlier ones explain."""

import numpy as np

# The penalty, beside a column's variance of 1, is the number of columns for each row, within these
# limits. Among many columns the best addition to a fit is mostly chance, and a heavy penalty moves
# the order towards each column's own merit, which varies far less between cohorts.
LEAST_PENALTY, MOST_PENALTY = 0.1, 3.0
NEAR_COPY = 0.9  # a column that correlates more with an earlier pick waits until no other is left


def forward_order(z: np.ndarray, residuals: np.ndarray, count: int) -> np.ndarray:
    """Picks columns one by one. The first picks of a longer list are those of a shorter one.

    Args:
        z: Standardised features.
        residuals: (row, output): what a model without features leaves unexplained.
        count: The most columns to pick.

    Returns:
        The positions of the columns, in the order picked.

    Example:
        >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 200))
        >>> forward_order(np.c_[noise, a, a, b], (2 * a + b)[:, None], 2).tolist()
        [1, 3]
    """
    (rows, width), count = z.shape, min(count, z.shape[1])
    penalty = np.clip(width / rows, LEAST_PENALTY, MOST_PENALTY)
    variance = np.einsum("ij,ij->j", z, z).astype(float) / rows
    # Both are kept as they are once the picks so far have been regressed out.
    covariance, unexplained = z.T @ residuals.astype(z.dtype) / rows, variance + penalty
    factor = np.zeros((count, width), z.dtype)  # Cholesky's, of the penalised covariance
    is_free, is_copy, picks = np.ones(width, bool), np.zeros(width, bool), []
    for step in range(count):
        eligible = is_free & ~is_copy if (is_free & ~is_copy).any() else is_free
        gain = np.square(covariance).sum(axis=1) / unexplained
        picks.append(pick := int(np.argmax(np.where(eligible, gain, -1))))
        with_pick, pivot = z.T @ z[:, pick] / rows, np.sqrt(unexplained[pick])
        is_free[pick] = False
        is_copy |= np.abs(with_pick) > NEAR_COPY * np.sqrt(variance * variance[pick])
        factor[step] = (with_pick - factor[:step, pick] @ factor[:step]) / pivot
        covariance = covariance - np.outer(factor[step], covariance[pick] / pivot)
        unexplained = unexplained - np.square(factor[step])
    return np.array(picks, int)
