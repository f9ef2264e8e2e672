"""Sums and ratios under many rows of weights at once."""

import numpy as np


def rows_of_weights(weights: np.ndarray | None, patients: int) -> np.ndarray:
    """The weights as (resample, patient). None stands for the cohort itself."""
    return np.ones((1, patients)) if weights is None else np.atleast_2d(weights).astype(float)


def ratio(top: np.ndarray, bottom: np.ndarray, undefined: float = np.nan) -> np.ndarray:
    """`top / bottom`, or `undefined` where the bottom is not above zero."""
    shape = np.broadcast_shapes(np.shape(top), np.shape(bottom))
    return np.divide(top, bottom, out=np.full(shape, undefined, float), where=bottom > 0)


def sums_by_value(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's total weight at each distinct value, in rising order of the values."""
    order = np.argsort(values, kind="stable")
    starts = np.unique(values[order], return_index=True)[1]
    return np.add.reduceat(weights[:, order], starts, axis=1)


def sums_from_here_on(values: np.ndarray) -> np.ndarray:
    """Along the last axis, the sum of each value and all that follow it."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def outranking(score: np.ndarray, cases: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The chance that a case scores above a control, with ties counting half.

    `cases` and `controls` are (resample, patient): each patient's weight in that role.
    """
    cases, controls = sums_by_value(score, cases), sums_by_value(score, controls)
    wins = (cases * (controls.cumsum(axis=1) - controls / 2)).sum(axis=1)
    return ratio(wins, cases.sum(axis=1) * controls.sum(axis=1))
