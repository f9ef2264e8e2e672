"""Weighted nearest-neighbour imputation across genes. What it learns holds no patient's row."""

import numpy as np

from oncozoo.preprocessing.chunks import chunks

NEIGHBOURS = 10  # enough that a row with gaps still has some of them
FEWEST_SHARED = 5  # rows, below which a distance means nothing
UNRELATED = 2.0  # the mean squared difference between z-scores that do not correlate
IDENTICAL = 1e-4  # the least such difference, so that a copy of a gene has a finite weight


def nearest_genes(
    z: np.ndarray, columns: np.ndarray, count: int = NEIGHBOURS
) -> dict[str, np.ndarray]:
    """Finds the genes from which each gene's gaps are filled.

    Distance is the root mean squared difference over the rows that have both genes, and closeness
    its inverse. A gene that does not correlate positively has closeness 0.

    Args:
        z: Clipped z-scores, with NaN for gaps.
        columns: The positions of the genes to fill.
        count: The most neighbours for each.

    Returns:
        The state of a `NeighbourFill` layer.

    Example:
        >>> gene = np.linspace(-1.5, 1.5, 8)
        >>> nearest_genes(np.c_[gene, -gene, gene], np.array([0]), 1)["neighbours"].tolist()
        [[2]]
    """
    count = min(count, z.shape[1])
    neighbours = np.zeros((len(columns), 0), int)
    distances = np.zeros(neighbours.shape, np.float32)
    targets = z[:, columns]
    for part in chunks(z.shape[1], max(len(z), len(columns))):
        candidates = np.arange(*part.indices(z.shape[1]))
        new = _mean_squared_differences(targets, z[:, part])
        new[columns[:, None] == candidates] = np.inf
        distances = np.hstack([distances, new])
        neighbours = np.hstack([neighbours, np.broadcast_to(candidates, new.shape)])
        if distances.shape[1] >= count:
            nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
            distances = np.take_along_axis(distances, nearest, axis=1)
            neighbours = np.take_along_axis(neighbours, nearest, axis=1)
    closeness = np.where(distances < UNRELATED, np.maximum(distances, IDENTICAL) ** -0.5, 0)
    return {"columns": columns, "neighbours": neighbours, "closeness": closeness}


def _mean_squared_differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Between each column of `a` and each of `b`, over the rows that have both."""
    known_a, known_b = (np.isfinite(x).astype(np.float32) for x in (a, b))
    if known_a.all() and known_b.all():
        shared = np.float32(len(a))
        squares = np.square(a).sum(axis=0)[:, None] + np.square(b).sum(axis=0)
    else:
        a, b = np.nan_to_num(a), np.nan_to_num(b)
        shared = known_a.T @ known_b
        squares = np.square(a).T @ known_b + known_a.T @ np.square(b)
    differences = (squares - 2 * (a.T @ b)) / np.maximum(shared, 1)
    return np.where(shared < FEWEST_SHARED, np.inf, differences)
