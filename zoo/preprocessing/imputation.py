"""Weighted nearest-neighbour imputation across genes. What it learns holds no patient's row."""

import numpy as np

from oncozoo.preprocessing.tabular import CELLS

NEIGHBOURS = 10
FEWEST_SHARED = 5  # rows, below which a distance means nothing
UNRELATED = 2.0  # the mean squared difference between z-scores that do not correlate


def nearest_genes(
    z: np.ndarray, columns: np.ndarray, count: int = NEIGHBOURS
) -> dict[str, np.ndarray]:
    """The state of a `NeighbourFill` layer for these columns of z-scores, which may hold NaN.

    Distance is the root mean squared difference over the rows that have both genes, and closeness
    its inverse. A gene that does not correlate positively has closeness 0.
    """
    known, values = np.isfinite(z).astype(np.float32), np.nan_to_num(z)
    squares, complete = np.square(values), known.all()
    count = min(count, z.shape[1])
    neighbours = np.zeros((len(columns), count), int)
    closeness = np.zeros(neighbours.shape)
    height = max(1, CELLS // z.shape[1])
    for start in range(0, len(columns), height):
        part = slice(start, start + height)
        own = columns[part]
        if complete:
            sums = squares.sum(axis=0)
            shared, apart = np.float32(len(z)), sums[own, None] + sums
        else:
            shared = known[:, own].T @ known
            apart = squares[:, own].T @ known + known[:, own].T @ squares
        apart = (apart - 2 * (values[:, own].T @ values)) / np.maximum(shared, 1)
        apart = np.where(shared < FEWEST_SHARED, np.inf, apart)
        apart[np.arange(len(own)), own] = np.inf
        neighbours[part] = np.argpartition(apart, count - 1, axis=1)[:, :count]
        apart = np.take_along_axis(apart, neighbours[part], axis=1)
        closeness[part] = np.where(apart < UNRELATED, np.maximum(apart, 1e-4) ** -0.5, 0)
    return {"columns": columns, "neighbours": neighbours, "closeness": closeness}
