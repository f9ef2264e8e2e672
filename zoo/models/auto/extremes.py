"""Describing a bag by its most extreme tiles, along the direction in which bags differ.

Even where few tiles matter, the bags' means differ along those tiles' direction. So that direction
has a closed form, and a soft maximum along it then finds the tiles.
"""

import numpy as np

from oncozoo.layers.bags import LogSumExpPooling
from oncozoo.learning.pooling import HeldBags
from oncozoo.learning.rows import Rows

# For each deviation of the tiles' scores. The first follows a lesion, and the second a single tile.
SHARPNESS = np.array([2.0, 8.0])


def directions(means: np.ndarray, covariance: np.ndarray, rows: Rows) -> np.ndarray:
    """The kernel that gives each tile's scores: for each direction, sign and sharpness.

    Args:
        means: The mean tile of each of these rows, in components that are nearly whitened.
        covariance: That of the tiles.
        rows: The rows to learn from.

    Returns:
        A (component, score) matrix.
    """
    outcome, y = rows.outcome, rows.targets
    null = np.tile(outcome.null_scores(y), (len(y), 1))
    unexplained = -outcome.loss_and_gradient(null, y)[1][:, -outcome.fewest_units :]
    kernel = (means - means.mean(axis=0)).T @ unexplained
    spread = np.sqrt((kernel * (covariance @ kernel)).sum(axis=0))
    kernel /= np.where(spread > 0, spread, 1)
    return np.kron(kernel, np.r_[SHARPNESS, -SHARPNESS]).astype(np.float32)


def soft_maxima(bags: HeldBags, which: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Of each score, in each of these bags."""
    pooling, parts = LogSumExpPooling(), map(bags.whole, bags.batches(which))
    return np.concatenate([pooling.call([bags.tiles[at] @ kernel, owners]) for at, owners in parts])
