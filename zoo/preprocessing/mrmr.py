"""Minimum-redundancy maximum-relevance selection by mutual information."""

import numpy as np
from scipy import special, stats

from oncozoo.preprocessing.chunks import chunks

MOST_LEVELS = 5  # as in a table of copy-number calls
# A measured target is cut into low, middle and high, as the features are. More levels would leave
# a small cohort too few patients in each.
TARGET_LEVELS = 3
_TIE = 1e-12  # nats; scores closer than this differ by rounding alone
_WORD = 64  # rows whose bits are counted at once


def levels(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Z-scores as levels from 0, and which columns had to be cut to get them.

    A column of few distinct values keeps them. Any other is cut at -1 and 1. A gap takes the level
    nearest the mean.

    Args:
        z: Standardised features, with NaN for gaps.

    Returns:
        Each cell's level, and for each column whether it was cut.

    Example:
        >>> codes, cut = levels(np.array([[-0.5], [2.0], [-0.5]]))
        >>> codes.ravel().tolist(), cut.tolist()
        ([0, 1, 0], [False])
    """
    codes, cut = np.empty(z.shape, np.uint8), np.empty(z.shape[1], bool)
    for part in chunks(z.shape[1], len(z)):
        codes[:, part], cut[part] = _levels(z[:, part])
    return codes, cut


def _levels(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ranks = np.zeros(z.shape, np.uint8)
    level = np.fmin.reduce(z, axis=0)
    for _ in range(MOST_LEVELS):
        following = np.min(z, axis=0, where=z > level, initial=np.inf)
        ranks += np.nan_to_num(z) > (level + following) / 2
        level = following
    cut = np.isfinite(level)
    return np.where(cut, 1 + (z > 1).view(np.uint8) - (z < -1), ranks), cut


def _bits(codes: np.ndarray, count: int) -> np.ndarray:
    """(level, word, column): a bit for each row that is at that level."""
    rows = np.pad(codes, [(0, -len(codes) % _WORD), (0, 0)], constant_values=count).T
    packed = [np.packbits(rows == level, axis=1) for level in range(count)]
    return np.ascontiguousarray(np.ascontiguousarray(packed).view(np.uint64).swapaxes(1, 2))


class Information:
    """Mutual information, in nats, between one variable and every column of `codes`.

    Joint counts are population counts over 64 rows at a time. The last level of either variable
    is not counted: the margins give it.
    """

    def __init__(self, codes: np.ndarray) -> None:
        self.rows = len(codes)
        self.bits = _bits(codes, max(2, int(codes.max()) + 1))
        self.margins = np.bitwise_count(self.bits).sum(axis=1, dtype=np.int32)
        counts = np.arange(self.rows + 1)
        self.terms = special.xlogy(counts, counts)
        self.entropy_terms = self.terms[self.rows] - self.terms[self.margins].sum(axis=0)

    def __call__(self, variable: np.ndarray) -> np.ndarray:
        _, codes, sizes = np.unique(variable, return_inverse=True, return_counts=True)
        total, remaining = self.entropy_terms - self.terms[sizes].sum(), self.margins.copy()
        for words, size in zip(_bits(codes[:, None], len(sizes))[:-1], sizes, strict=False):
            joint = np.zeros_like(remaining)
            for i in np.flatnonzero(words):
                joint[:-1] += np.bitwise_count(self.bits[:-1, i] & words[i])
            joint[-1] = size - joint.sum(axis=0)
            remaining -= joint
            total += self.terms.take(joint).sum(axis=0)
        return (total + self.terms.take(remaining).sum(axis=0)) / self.rows


def mrmr(codes: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """Picks columns that tell much about the target and little about each other.

    Each pick has the most information about `y` less its mean information about earlier picks. Of
    equal columns the first wins.

    Args:
        codes: Small whole numbers from 0, as `levels` gives.
        y: Classes as integers, or a measured target as floats.
        count: The most columns to pick.

    Returns:
        The positions of the columns, in the order picked.

    Example:
        >>> codes = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [0, 2], [1, 2]])
        >>> mrmr(codes, np.array([0.1, 0.3, 1.2, 1.4, 7.0, 9.5]), 1).tolist()
        [1]
    """
    if y.dtype.kind == "f" and len(np.unique(y)) > MOST_LEVELS:
        # By rank, so that a long tail does not put nearly everyone on one level.
        y = (TARGET_LEVELS * (stats.rankdata(y) - 0.5) / len(y)).astype(int)
    information = Information(codes)
    relevance, redundancy = information(y), np.zeros(codes.shape[1])
    picks: list[int] = []
    for _ in range(min(count, codes.shape[1])):
        if picks:
            redundancy += information(codes[:, picks[-1]])
            relevance[picks[-1]] = -np.inf
        scores = relevance - redundancy / max(1, len(picks))
        picks.append(int(np.argmax(scores >= scores.max() - _TIE)))
    return np.array(picks, int)
