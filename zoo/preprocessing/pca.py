"""Principal components, from the smaller of a table's two Gram matrices."""

import numpy as np
from scipy import linalg

from oncozoo.preprocessing.chunks import chunks

# A component with less than this share of the first one's variance is float32's rounding error,
# and so is a first one with less variance than _NO_VARIANCE.
_LEAST_SHARE, _NO_VARIANCE = 1e-5, 1e-6


def principal_axes(x: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """Finds orthonormal axes, largest variance first.

    Args:
        x: Clipped z-scores without gaps, so that no wild cell can take an axis for itself.
        count: The most axes. One without variance is left out, but there is always a first.

    Returns:
        The state of a `Project` layer.

    Example:
        >>> principal_axes(np.array([[0.0, 0.0], [3.0, 4.0]]), 2)["axes"].round(2).tolist()
        [[0.6], [0.8]]
    """
    centre, is_wide = x.mean(axis=0), x.shape[1] > len(x)
    # Centred a part at a time, which spares a copy of the table.
    column_parts = list(chunks(x.shape[1], len(x)))
    if is_wide:
        blocks = (x[:, part] - centre[part] for part in column_parts)
    else:
        blocks = ((x[part] - centre).T for part in chunks(len(x), x.shape[1]))
    variances, vectors = linalg.eigh(sum(block @ block.T for block in blocks), driver="evd")
    kept = np.flatnonzero(variances > _LEAST_SHARE * max(variances[-1], _NO_VARIANCE))[::-1][:count]
    if not kept.size:
        return {"centre": centre, "axes": np.zeros((x.shape[1], 1), np.float32)}
    axes = vectors[:, kept]
    if is_wide:
        mixtures = axes / np.sqrt(variances[kept])  # of rows, which give the axes
        axes = np.empty((x.shape[1], len(kept)), mixtures.dtype)
        for part in column_parts:
            axes[part] = (x[:, part] - centre[part]).T @ mixtures
    # An axis's sign is arbitrary, and differs between linear algebra libraries.
    axes *= np.where(axes.max(axis=0) >= -axes.min(axis=0), 1, -1).astype(axes.dtype)
    return {"centre": centre, "axes": axes}
