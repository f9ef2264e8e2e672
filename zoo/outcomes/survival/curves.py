"""Kaplan-Meier curves of risk groups, calibration at the horizon, and the AUC over time."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import special

from oncozoo import statistics
from oncozoo.outcomes.pens import CHANCE, COLOURS, pen
from oncozoo.outcomes.scoring import FOLD_VARIANCE, Predictions
from oncozoo.outcomes.survival.measures import discrimination, scored_times

RISK_GROUPS = {"Low": COLOURS[0], "Middle": COLOURS[4], "High": COLOURS[7]}
EVENTS_PER_GROUP, MOST_GROUPS = 15, 5  # of calibration; with fewer events, a point is mostly noise
FEWEST_CASES = 10  # events so far, before which the AUC at a time is mostly noise
MOST_STEPS = 300  # of a drawn curve, which is about as many points wide
ROW = 0.085  # the height of a row of numbers at risk, as a share of the axes


class Chance(NamedTuple):
    """Kaplan-Meier's chance of the event by a time, with its 95% interval."""

    value: float
    low: float
    high: float


class Group(NamedTuple):
    """Some patients, with what was predicted for them and what happened by the horizon."""

    time: np.ndarray
    event: np.ndarray
    curve: statistics.Curve
    predicted: float
    observed: Chance | None  # None if their follow-up ends too early to tell


def group_of(truth: np.ndarray, chance: np.ndarray, horizon: float) -> Group:
    time, event = truth.T
    curve = statistics.kaplan_meier(time, event)
    step = np.searchsorted(curve.times, horizon, side="right")
    low, high = curve.band()
    observed = Chance(*(1 - np.append(1, line[0])[step] for line in (curve.survival, high, low)))
    if observed.value in (0, 1):  # Greenwood's interval has no width here, so take the exact one
        unseen = 1 - 0.025 ** (1 / max(1, np.sum((time >= horizon) | (event > 0))))
        observed = Chance(0, 0, unseen) if observed.value == 0 else Chance(1, 1 - unseen, 1)
    is_known = time.max() >= horizon or observed.value == 1
    return Group(time, event, curve, float(chance.mean()), observed if is_known else None)


def draw_risk_groups(groups: Mapping[str, Group], last_time: float, axes: Axes) -> None:
    """The curves with their bands and censored patients, and the numbers at risk under them."""
    ticks = np.array(MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, last_time))
    ticks = ticks[ticks <= last_time]
    under_ticks, beside = axes.get_xaxis_transform(), axes.transAxes
    axes.text(-0.04, -2.3 * ROW, "At risk", ha="right", weight="bold", transform=beside)
    for row, (name, group) in enumerate(groups.items()):
        colour, curve = RISK_GROUPS[name], group.curve
        kept = np.unique(np.linspace(0, len(curve.times) - 1, MOST_STEPS).round().astype(int))
        times = np.append(0, curve.times[kept])
        survival, low, high = (np.append(1, y[0, kept]) for y in (curve.survival, *curve.band()))
        axes.fill_between(times, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
        axes.plot(times, survival, drawstyle="steps-post", color=colour)
        if len(censored := group.time[group.event == 0]) <= MOST_STEPS:
            axes.plot(censored, curve.at(censored)[0], "|", color=colour, markeredgewidth=0.5)
        height = -(3.2 + 0.9 * row) * ROW
        axes.text(-0.04, height, name, ha="right", color=colour, transform=beside)
        for tick, count in zip(ticks, statistics.at_risk(group.time, ticks), strict=True):
            axes.text(tick, height, f"{count:,}", ha="center", transform=under_ticks)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="Years", ylabel="Free of the event", xticks=ticks, ylim=(0, 1.02))
    axes.set(xlim=(-0.02 * last_time, 1.02 * last_time))
    box = axes.get_position()
    axes.set_position(box.shrunk(0.96, 0.74).anchored("NE", box))  # room for the numbers at risk


def risk_groups(patients: Predictions, chance: np.ndarray, horizon: float) -> dict[str, Any] | None:
    """The groups that the cuts give, and the log-rank test between them."""
    if not (cuts := patients.sample_cuts).size:
        return None
    level = (patients.model[:, :1] > cuts).sum(axis=1)
    groups = {
        name: group_of(patients.truth[level == i], chance[level == i], horizon)
        for i, name in enumerate(RISK_GROUPS)
        if (level == i).any()
    }
    time, event = patients.truth.T
    (chi_square,), (p_value,) = statistics.log_rank(time, event, level)
    if patients.folds is not None and np.isfinite(p_value):
        p_value = special.chdtrc(len(groups) - 1, chi_square / FOLD_VARIANCE)
    last_time = float(time.max()) or 1.0
    return {
        "groups": groups,
        "colours": RISK_GROUPS,
        "p_value": float(p_value) if np.isfinite(p_value) else None,
        "plot": lambda axes: draw_risk_groups(groups, last_time, axes),
    }


def calibration_groups(truth: np.ndarray, chance: np.ndarray, horizon: float) -> list[Group]:
    """Groups of equal size by predicted chance, whose follow-up reaches the horizon."""
    events = truth[truth[:, 0] <= horizon, 1].sum()
    count = int(np.clip(events // EVENTS_PER_GROUP, 2, MOST_GROUPS))
    place = np.searchsorted(np.quantile(chance, np.arange(1, count) / count), chance)
    groups = [group_of(truth[place == i], chance[place == i], horizon) for i in np.unique(place)]
    return [group for group in groups if group.observed]


def draw(
    predictions: Predictions, times: np.ndarray, horizon: float, titles: Mapping[str, str]
) -> dict[str, Any]:
    """What the report shows. Curves count patients, so each gives only their first sample."""
    patients = predictions.take(np.unique(predictions.groups, return_index=True)[1])
    truth, (time, event) = patients.truth, patients.truth.T
    chance = patients.model[:, 1:][:, times == horizon][:, 0]
    models = {"Model": patients.model}
    models |= {titles[name].capitalize(): p for name, p in patients.baselines.items()}
    scored = scored_times(time, times)

    def calibration(axes: Axes) -> None:
        groups = calibration_groups(truth, chance, horizon)
        predicted = np.array([group.predicted for group in groups])
        observed, low, high = np.reshape([group.observed for group in groups], (-1, 3)).T
        top = min(1, 1.1 * max(0.1, *predicted, *high, chance.mean()))
        axes.plot([0, 1], [0, 1], **CHANCE)
        axes.vlines(predicted, low, high, color=COLOURS[0], linewidth=1)
        axes.plot(predicted, observed, marker="o", markersize=4, clip_on=False, **pen(0))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set(xlabel="Predicted risk", ylabel="Observed risk", xlim=(0, 1.03 * top))
        axes.set(ylim=axes.get_xlim())

    def auc_over_time(axes: Axes) -> None:
        cases = np.searchsorted(np.sort(time[event > 0]), scored, side="right")
        shown, ones = scored[cases >= min(FEWEST_CASES, cases[-1])], np.ones((1, len(time)))
        axes.axhline(0.5, **CHANCE)
        for i, prediction in reversed(list(enumerate(models.values()))):
            values = discrimination(truth, prediction[:, 0], np.inf, shown, ones, patients.folds)
            axes.plot(shown, values[0, 2:], marker="o", markersize=2, **pen(i))
        axes.set(xlabel="Years", ylabel="AUC", xlim=(0, None))
        axes.set(ylim=(min(0.4, axes.get_ylim()[0]), 1.02))

    followed = statistics.kaplan_meier(time, 1 - event)
    (slope,) = statistics.calibration_slope(time, event, chance, horizon)
    return {
        "risk_groups": risk_groups(patients, chance, horizon),
        "calibration": calibration,
        "auc_over_time": auc_over_time,
        "legend": [(name, pen(i)) for i, name in enumerate(models)],
        "cohort": group_of(truth, chance, horizon),
        "median_follow_up": next(iter(followed.times[followed.survival[0] <= 0.5].tolist()), None),
        "slope": float(slope) if np.isfinite(slope) else None,
        "scored_times": scored_times(predictions.truth[:, 0], times).tolist(),
        "cross_validated": predictions.folds is not None,
        "has_repeats": len(truth) < len(predictions.truth),
    }
