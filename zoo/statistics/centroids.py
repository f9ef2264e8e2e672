"""Comparing classes one column at a time, with variances that borrow from all columns.

The methods are those of Smyth, "Linear Models and Empirical Bayes Methods for Assessing
Differential Expression in Microarray Experiments", 2004, and of Tibshirani, Hastie, Narasimhan and
Chu, "Diagnosis of multiple cancer types by shrunken centroids of gene expression", 2002.
"""

from collections.abc import Sequence

import numpy as np

from oncozoo.statistics.linear import Path

BORROWED = 0.2  # the share of a moderated variance that is the typical column's
LEAST_VARIANCE = 1e-6  # of standardised columns; less is rounding error


class Centroids:
    """Each class's mean in each column, and the variance within classes.

    Example:
        >>> x = np.float32([[0, 1], [2, 0], [8, 0], [10, 1]])
        >>> Centroids(x, np.array([0, 0, 1, 1]), 2).moderated_f().round().tolist()
        [35.0, 0.0]
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, classes: int) -> None:
        members = np.eye(classes, dtype=x.dtype)[y]
        self.x, self.sizes, self.mean = x, members.sum(axis=0), x.mean(axis=0)
        sums = members.T @ x - np.outer(self.sizes, self.mean)
        self.offsets = sums / np.maximum(self.sizes, 1)[:, None]  # from the mean; 0 if absent
        self.between = self.sizes @ np.square(self.offsets)
        total = np.einsum("ij,ij->j", x, x) - len(x) * self.mean**2
        self.within = np.maximum(total - self.between, 0) / max(1, len(x) - classes)
        self.typical = max(float(np.median(self.within)), LEAST_VARIANCE)

    def moderated_f(self) -> np.ndarray:
        """Each column's F statistic. A variance that is small by chance cannot inflate it."""
        variance = (1 - BORROWED) * self.within + BORROWED * self.typical
        return self.between / (len(self.sizes) - 1) / variance

    def shrunken(self, counts: Sequence[int]) -> Path:
        """Nearest shrunken centroids that keep so many columns, as scores with a deviation of 1.

        The columns are taken as independent, so the scores order rows well but have no scale.
        """
        deviation = (np.sqrt(self.within) + np.sqrt(self.typical)) / 2
        spread = np.sqrt(np.maximum(1 / np.maximum(self.sizes, 1) - 1 / len(self.x), 1e-9))[:, None]
        z = self.offsets / (spread * deviation)
        largest = np.append(np.sort(np.abs(z).max(axis=0))[::-1], np.float32(0))
        cuts = largest[np.minimum(counts, len(largest) - 1), None, None]
        kernels = ((z - np.clip(z, -cuts, cuts)) * spread / deviation).astype(np.float32)
        scores = kernels.reshape(-1, z.shape[1]) @ self.x.T
        scale = scores.std(axis=1).reshape(len(counts), -1).mean(axis=1)
        kernels /= np.where(scale > 0, scale, 1)[:, None, None]
        return Path(kernels.transpose(0, 2, 1), -kernels @ self.mean)
