"""How well risks order the patients: Harrell's and Uno's C, and the AUC at given times."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oncozoo.statistics.curves import Censoring
from oncozoo.statistics.weighted import outranking, ratio, rows_of_weights


class Concordance(NamedTuple):
    """One value of each for each resample."""

    harrell: np.ndarray
    uno: np.ndarray
    pairs: np.ndarray  # how many pairs Harrell's C compares: its weight in a mean over folds


def concordance(
    time: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    weights: np.ndarray | None = None,
    horizon: float = np.inf,
) -> Concordance:
    """The share of pairs in which the patient with the earlier event has the higher risk.

    Equal risks count half. Harrell's C counts the pairs whose order is known. Uno's weights them,
    so that it does not depend on how the cohort was censored.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        risk: Higher is sooner.
        weights: How often each patient is in each resample.
        horizon: Uno's C uses the events before this time. The last ones have large weights.

    Returns:
        Both measures.

    Example:
        >>> time, event = np.array([1, 2, 3, 4]), np.array([1, 0, 1, 0])
        >>> concordance(time, event, np.array([9, 5, 1, 2])).harrell.tolist()
        [0.75]
    """
    weights, event = rows_of_weights(weights, len(time)), event > 0
    # From the longest follow-up to the shortest, those who outlast an event are a leading run.
    place = 2 * np.unique(time, return_inverse=True)[1] + ~event
    order = np.argsort(-place, kind="stable")
    outlasting = np.searchsorted(-place[order], -place[event])
    rank = np.unique(risk, return_inverse=True)[1]
    ordered = np.ascontiguousarray(weights.T[order])
    pairs = running_totals(ordered)[outlasting].T
    wins = weight_below(rank[order], ordered, outlasting, rank[event]).T

    plain = weights[:, event]
    inverse = Censoring(time, event, weights).of_events[:, event]
    uno = ratio(inverse**2, plain, undefined=0) * (time[event] < horizon)
    compared = (plain * pairs).sum(axis=1)
    return Concordance(
        ratio((plain * wins).sum(axis=1), compared),
        ratio((uno * wins).sum(axis=1), (uno * pairs).sum(axis=1)),
        compared,
    )


def running_totals(rows: np.ndarray) -> np.ndarray:
    """Row k is the sum of the first k rows."""
    totals = np.zeros((len(rows) + 1, rows.shape[1]))
    np.cumsum(rows, axis=0, out=totals[1:])
    return totals


def weight_below(
    rank: np.ndarray, weights: np.ndarray, lengths: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """For each length and limit, the weight of the first `length` rows that rank under the limit.

    Rows at the limit count half. A leading run is a union of blocks, one for each binary digit of
    its length. Sorting the blocks of one size by rank answers for all runs at once, so the whole
    takes log(n) passes over the weights.
    """
    below = np.zeros((len(lengths), weights.shape[1]))
    position, ranks = np.arange(len(rank)), len(rank) + 1
    for digit in range(len(rank).bit_length()):
        used = position[(position >> digit) % 2 == 0]  # a run never takes an odd-numbered block
        keys = (used >> digit) * ranks + rank[used]
        order = np.argsort(keys)
        keys, totals = keys[order], running_totals(weights[used[order]])
        asking = np.flatnonzero((lengths >> digit) % 2)
        block = ((lengths[asking] >> digit) - 1) * ranks
        start = np.searchsorted(keys, block)
        under = np.searchsorted(keys, block + limits[asking])
        up_to = np.searchsorted(keys, block + limits[asking], side="right")
        below[asking] += (totals[under] + totals[up_to]) / 2 - totals[start]
    return below


def time_dependent_auc(
    time: np.ndarray,
    event: np.ndarray,
    risk: np.ndarray,
    horizons: ArrayLike,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The chance that a patient with the event by a horizon outranks one who is still free of it.

    This is the cumulative/dynamic AUC, weighted for censoring.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        risk: One for each patient, or (patient, horizon).
        horizons: The times to score at.
        weights: How often each patient is in each resample.

    Returns:
        The AUC as (resample, horizon).

    Example:
        >>> time, event = np.array([1, 2, 3, 4]), np.array([1, 1, 1, 0])
        >>> time_dependent_auc(time, event, np.array([9, 2, 5, 1]), [1.5, 2.5]).tolist()
        [[1.0, 0.75]]
    """
    horizons = np.atleast_1d(horizons)
    censoring = Censoring(time, event, rows_of_weights(weights, len(time)))
    risks = np.broadcast_to(risk.reshape(len(time), -1), (len(time), len(horizons)))
    areas = [
        outranking(column, *censoring.cases_and_controls(horizon))
        for column, horizon in zip(risks.T, horizons, strict=True)
    ]
    return np.stack(areas, axis=1)
