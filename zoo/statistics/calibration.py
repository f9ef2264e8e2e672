"""Whether predicted chances are right: Brier scores, and calibration at a horizon."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oncozoo.statistics.curves import Censoring, kaplan_meier
from oncozoo.statistics.weighted import ratio, rows_of_weights, sums_by_value, sums_from_here_on

NEWTON_STEPS = 25  # a slope that exists is found in under ten
SMALLEST_CHANCE = 1e-7  # float32 cannot tell a smaller chance from certainty


def brier(
    time: np.ndarray,
    event: np.ndarray,
    survival: np.ndarray,
    horizons: ArrayLike,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The mean squared error of predicted survival, weighted for censoring (Graf et al. 1999).

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        survival: The predicted chance to be free of the event, as (patient, horizon).
        horizons: The times to score at.
        weights: How often each patient is in each resample.

    Returns:
        The score as (resample, horizon).

    Example:
        >>> brier(np.array([1, 3]), np.array([1, 0]), np.array([[0.5], [1.0]]), [2]).tolist()
        [[0.125]]
    """
    weights = rows_of_weights(weights, len(time))
    censoring = Censoring(time, event, weights)
    errors = []
    for chance, horizon in zip(survival.T, np.atleast_1d(horizons), strict=True):
        cases, controls = censoring.cases_and_controls(horizon)
        errors.append(cases @ chance**2 + controls @ (1 - chance) ** 2)
    return ratio(np.stack(errors, axis=1), weights.sum(axis=1, keepdims=True))


def integrated_brier(
    time: np.ndarray,
    event: np.ndarray,
    survival: np.ndarray,
    horizons: ArrayLike,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The mean Brier score from the first horizon to the last, by the trapezoid rule.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        survival: The predicted chance to be free of the event, as (patient, horizon).
        horizons: Rising times. Of a single one, the result is its Brier score.
        weights: How often each patient is in each resample.

    Returns:
        The score of each resample.

    Example:
        >>> survival = np.full((2, 2), 0.5)
        >>> integrated_brier(np.array([1, 4]), np.array([1, 0]), survival, [2, 3]).tolist()
        [0.25]
    """
    horizons = np.atleast_1d(horizons)
    scores = brier(time, event, survival, horizons, weights)
    if len(horizons) == 1:
        return scores[:, 0]
    return np.trapezoid(scores, horizons, axis=1) / (horizons[-1] - horizons[0])


class CalibrationGroups(NamedTuple):
    """The chance of the event by the horizon, as (resample, group), from low risk to high."""

    predicted: np.ndarray
    observed: np.ndarray  # by Kaplan-Meier; NaN if the group's follow-up ends too early to tell
    patients: np.ndarray


def calibration_groups(
    time: np.ndarray,
    event: np.ndarray,
    chance: np.ndarray,
    horizon: float,
    groups: int = 5,
    weights: np.ndarray | None = None,
) -> CalibrationGroups:
    """Predicted beside observed risk, in groups of equal size. One group gives the cohort's mean.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        chance: The predicted chance of the event by the horizon.
        horizon: The time to compare at.
        groups: How many groups to cut. Equal chances stay together, so there may be fewer.
        weights: How often each patient is in each resample.

    Returns:
        Each group's mean prediction, its Kaplan-Meier estimate and its size.

    Example:
        >>> time, event = np.array([1, 5, 1, 1]), np.array([1, 0, 1, 1])
        >>> chance = np.array([0.4, 0.5, 0.8, 0.9])
        >>> calibration_groups(time, event, chance, 2, groups=2).observed.tolist()
        [[0.5, 1.0]]
    """
    weights = rows_of_weights(weights, len(time))
    group = np.searchsorted(np.quantile(chance, np.arange(1, groups) / groups), chance)
    columns = []
    for members in (group == number for number in np.unique(group)):
        counts = weights[:, members]
        survival = kaplan_meier(time[members], event[members], counts).at(horizon)[:, 0]
        is_known = (counts @ (time[members] >= horizon) > 0) | (survival == 0)
        patients = counts.sum(axis=1)
        predicted = ratio(counts @ chance[members], patients)
        columns.append((predicted, np.where(is_known, 1 - survival, np.nan), patients))
    return CalibrationGroups(*np.stack(columns, axis=2))


def calibration_slope(
    time: np.ndarray,
    event: np.ndarray,
    chance: np.ndarray,
    horizon: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """The Cox coefficient of the predicted log cumulative hazard, up to the horizon.

    It is 1 for right predictions, and below 1 for predictions that are too extreme.

    Args:
        time: Each patient's follow-up.
        event: Whether it ended in the event.
        chance: The predicted chance of the event by the horizon.
        horizon: Later events count as censored.
        weights: How often each patient is in each resample.

    Returns:
        The slope of each resample. It is NaN if all chances are equal, or order the events
        without a fault.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> hazard = np.exp(rng.normal(size=5000))
        >>> time, chance = rng.exponential(1 / hazard), 1 - np.exp(-0.2 * hazard)
        >>> calibration_slope(time, np.ones(5000), chance, 0.2).round(1).tolist()
        [1.0]
    """
    weights = rows_of_weights(weights, len(time))
    score = np.log(-np.log1p(-np.clip(chance, SMALLEST_CHANCE, 1 - SMALLEST_CHANCE, dtype=float)))
    score -= np.median(score)
    counted = weights * ((event > 0) & (time <= horizon))
    events, observed = sums_by_value(time, counted), counted @ score
    reach = max(float(np.abs(score).max()), SMALLEST_CHANCE)
    slope = step = np.zeros(len(weights))
    for _ in range(NEWTON_STEPS):
        hazard = weights * np.exp(slope[:, None] * score)
        total, first, second = (
            sums_from_here_on(sums_by_value(time, hazard * score**power)) for power in range(3)
        )
        mean = ratio(first, total, undefined=0)
        information = (events * (ratio(second, total, undefined=0) - mean**2)).sum(axis=1)
        step = ratio(observed - (events * mean).sum(axis=1), information - 1e-12)
        # No step changes a log hazard by more than 3, past which Newton's method can overshoot.
        slope = slope + np.clip(step, -3 / reach, 3 / reach)
        if not (np.abs(step) > 1e-6).any():
            break
    return np.where(np.abs(step) <= 1e-6, slope, np.nan)
