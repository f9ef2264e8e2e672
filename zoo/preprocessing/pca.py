"""Principal components, from the smaller of a table's two Gram matrices."""

import numpy as np
from scipy import linalg


def principal_axes(x: np.ndarray, count: int) -> dict[str, np.ndarray]:
    """The state of a `Project` layer that gives at most `count` components, largest first.

    The axes are orthonormal. One without variance is left out, but there is always a first.
    """
    centre = x.mean(axis=0)
    x = x - centre
    wide = x.shape[1] > len(x)
    values, vectors = linalg.eigh(x @ x.T if wide else x.T @ x, driver="evd")
    kept = np.flatnonzero(values > 1e-5 * max(values[-1], 1e-6))[::-1][:count]
    if not kept.size:
        return {"centre": centre, "axes": np.zeros((x.shape[1], 1), np.float32)}
    axes = x.T @ (vectors[:, kept] / np.sqrt(values[kept])) if wide else vectors[:, kept]
    # An axis's sign is arbitrary, and differs between linear algebra libraries.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(kept))])
    return {"centre": centre, "axes": axes}
