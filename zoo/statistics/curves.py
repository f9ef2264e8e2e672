"""Kaplan-Meier curves, the weights that undo censoring, and the log-rank test."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from oncozoo.statistics.weighted import ratio, rows_of_weights, sums_by_value, sums_from_here_on


class LifeTable(NamedTuple):
    """Counts as (resample, distinct time)."""

    events: np.ndarray
    censored: np.ndarray
    at_risk: np.ndarray


def life_table(time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> LifeTable:
    ended = sums_by_value(time, weights)
    events = sums_by_value(time, weights * (event > 0))
    return LifeTable(events, ended - events, sums_from_here_on(ended))


@dataclass(frozen=True)
class Curve:
    """A step function of the chance to be free of the event."""

    times: np.ndarray  # the distinct times of follow-up, rising
    survival: np.ndarray  # (resample, time): the value from each time on
    log_variance: np.ndarray  # Greenwood's variance of log(survival)

    def at(self, times: ArrayLike) -> np.ndarray:
        """The value as (resample, time). After the last follow-up it stays as it was."""
        from_start = np.pad(self.survival, ((0, 0), (1, 0)), constant_values=1)
        return from_start[:, np.searchsorted(self.times, np.atleast_1d(times), side="right")]

    def band(self, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of a pointwise interval, on the log(-log) scale."""
        cumulative_hazard = -np.log(np.where(self.survival > 0, self.survival, 1))
        error = ratio(np.sqrt(self.log_variance), cumulative_hazard, undefined=0)
        power = np.exp(special.ndtri((1 + level) / 2) * error)
        return self.survival**power, self.survival ** (1 / power)


def kaplan_meier(time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None) -> Curve:
    """The product-limit estimate of survival.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        weights: How often each patient is in each resample.

    Returns:
        The curve of each resample.

    Example:
        >>> curve = kaplan_meier(np.array([1, 2, 3, 4]), np.array([1, 0, 1, 0]))
        >>> curve.at([0.5, 1, 3]).tolist()
        [[1.0, 0.75, 0.375]]
    """
    events, _, exposed = life_table(time, event, rows_of_weights(weights, len(time)))
    survival = np.cumprod(1 - ratio(events, exposed, undefined=0), axis=1)
    log_variance = np.cumsum(ratio(events, exposed * (exposed - events), undefined=0), axis=1)
    return Curve(np.unique(time), survival, log_variance)


def at_risk(time: np.ndarray, times: ArrayLike) -> np.ndarray:
    """How many patients are still followed at each of some times.

    Args:
        time: Each patient's follow-up.
        times: The times to count at.

    Returns:
        One count for each of `times`.

    Example:
        >>> at_risk(np.array([1, 2, 3, 4]), [0, 2, 5]).tolist()
        [4, 3, 0]
    """
    return len(time) - np.searchsorted(np.sort(time), np.atleast_1d(times))


class Censoring:
    """Weights under which the patients with a known outcome stand for the censored ones too.

    Each is the inverse of the Kaplan-Meier chance of having stayed uncensored for long enough.
    """

    def __init__(self, time: np.ndarray, event: np.ndarray, weights: np.ndarray) -> None:
        self.time, self.weights = time, weights
        self.times, place = np.unique(time, return_inverse=True)
        events, censored, exposed = life_table(time, event, weights)
        uncensored = np.cumprod(1 - ratio(censored, exposed - events, undefined=0), axis=1)
        # Column k is the chance of being uncensored just before the k-th time.
        self.uncensored = np.pad(uncensored, ((0, 0), (1, 0)), constant_values=1)
        self.of_events = ratio(weights * (event > 0), self.uncensored[:, place], undefined=0)

    def cases_and_controls(self, horizon: float) -> tuple[np.ndarray, np.ndarray]:
        """The weights of those with the event by the horizon, and of those followed past it.

        Where follow-up stops for everyone at the horizon, the controls are those who reached it.
        """
        cases = self.of_events * (self.time <= horizon)
        if horizon == self.times[-1]:
            is_control = (self.time == horizon) & (self.of_events == 0)
            chance = self.uncensored[:, [-2]]
        else:
            is_control = self.time > horizon
            chance = self.uncensored[:, [np.searchsorted(self.times, horizon, side="right")]]
        return cases, ratio(self.weights * is_control, chance, undefined=0)


class LogRank(NamedTuple):
    """One value of each for each resample."""

    chi_square: np.ndarray
    p_value: np.ndarray


def log_rank(
    time: np.ndarray, event: np.ndarray, group: np.ndarray, weights: np.ndarray | None = None
) -> LogRank:
    """Tests whether two or more groups have the same hazard.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        group: Each patient's group.
        weights: How often each patient is in each resample.

    Returns:
        The statistic and its p-value. The p-value is NaN if no two groups can be compared.

    Example:
        >>> time, group = np.arange(8), np.repeat(["high", "low"], 4)
        >>> log_rank(time, np.ones(8), group).p_value.round(4).tolist()
        [0.0067]
    """
    weights = rows_of_weights(weights, len(time))
    tables = [life_table(time, event, weights * (group == name)) for name in np.unique(group)]
    events = np.stack([table.events for table in tables], axis=1)  # resample, group, time
    exposed = np.stack([table.at_risk for table in tables], axis=1)
    all_events, all_exposed = events.sum(axis=1, keepdims=True), exposed.sum(axis=1, keepdims=True)
    share = ratio(exposed, all_exposed, undefined=0)
    excess = (events - share * all_events).sum(axis=2)
    spread = share * all_events * ratio(all_exposed - all_events, all_exposed - 1, undefined=0)
    covariance = spread.sum(axis=2)[:, :, None] * np.eye(len(tables)) - spread @ share.mT
    # The excesses sum to zero, so one variance is zero but for rounding.
    variances, directions = np.linalg.eigh(covariance)
    variances[variances < 1e-9 * np.maximum(variances[:, -1:], 1)] = 0
    along = np.einsum("rg,rgd->rd", excess, directions)
    chi_square = ratio(along**2, variances, undefined=0).sum(axis=1)
    freedom = (variances > 0).sum(axis=1)
    p_value = np.where(freedom > 0, special.chdtrc(np.maximum(freedom, 1), chi_square), np.nan)
    return LogRank(chi_square, p_value)
