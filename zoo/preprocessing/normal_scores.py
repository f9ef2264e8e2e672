"""Making skewed columns nearly normal, so that a few extreme values do not decide a coefficient."""

import keras
import numpy as np
from scipy import special

from oncozoo.layers.scores import PiecewiseLinear
from oncozoo.layers.tables import CLIP
from oncozoo.preprocessing.scaling import FEWEST_PATIENTS

MOST_KNOTS = 8  # each costs a pass over the table
NARROWEST = 1e-3  # standard deviations; two knots that are closer stand for one tied value


def normal_scores(z: np.ndarray, groups: np.ndarray, folded: bool = False) -> keras.Layer:
    """Learns a map from each column to roughly the normal quantile of its rank.

    A column's sorted values are cut into equal parts, and each part's mean is a knot. So no knot
    is one patient's value. With too few patients for that, the map changes nothing.

    Args:
        z: The training rows' z-scores, with NaN for gaps.
        groups: Each row's patient.
        folded: Whether to give the score's distance from zero, with which a linear model can bend.

    Returns:
        A layer under which each training column has mean 0 and deviation 1, or is constant.
        A gap gives 0.

    Example:
        >>> skewed = np.float32(np.exp(np.linspace(-5, 1, 41)))[:, None]
        >>> scores = normal_scores(skewed, np.arange(41))(skewed)
        >>> np.asarray(scores)[[0, 10, 30, 40], 0].round().tolist()
        [-2.0, -1.0, 1.0, 2.0]
    """
    filled, is_known = np.nan_to_num(z), ~np.isnan(z)
    most_rows = np.unique(groups, return_counts=True)[1].max()
    count = min(MOST_KNOTS, len(z) // (FEWEST_PATIENTS * most_rows))
    if count < 2:
        levels = np.array([-CLIP, CLIP])
        knots = np.outer(levels, np.ones(z.shape[1]))
    else:
        levels = special.ndtri((np.arange(count) + 0.5) / count)
        parts = np.array_split(np.sort(filled, axis=0), count)
        knots = np.array([part.mean(axis=0) for part in parts])
    if folded:
        levels = np.abs(levels)
    widths = np.diff(knots, axis=0)
    slopes = (widths > NARROWEST) * np.diff(levels)[:, None] / np.maximum(widths, NARROWEST)
    state = {"knots": knots, "slopes": slopes, "start": np.zeros(z.shape[1])}
    mapped = np.asarray(PiecewiseLinear.holding(state)(z))
    known = np.maximum(is_known.sum(axis=0), 1)
    mean = mapped.sum(axis=0, dtype=float) / known
    variance = np.einsum("ij,ij->j", mapped, mapped, dtype=float) / known - mean**2
    deviation = np.sqrt(np.maximum(variance, NARROWEST))
    standardised = {"slopes": slopes / deviation, "start": -mean / deviation}
    return PiecewiseLinear.holding(state | standardised)
