"""Plots of predicted against observed values, and of the intervals' coverage."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from oncozoo.outcomes.pens import CHANCE, COLOURS, GREY
from oncozoo.outcomes.quantity.measures import LEVEL

MOST_POINTS = 1000  # more would hide each other, and swell the page
PER_GROUP, MOST_GROUPS = 20, 5  # under 20 samples, a group's coverage is mostly noise
INSIDE, OUTSIDE = COLOURS[:2]


def draw(truth: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
    """The plots by title, and the counts that their notes give."""
    order = np.argsort(prediction[:, 0], kind="stable")
    observed, (value, low, high) = truth[order], prediction[order].T
    is_inside = (low <= observed) & (observed <= high)
    shown = np.unique(np.linspace(0, len(truth) - 1, MOST_POINTS).round().astype(int))
    points: dict[str, Any] = {
        "c": np.where(is_inside, INSIDE, OUTSIDE)[shown],
        "s": 14 if len(shown) < 200 else 6,
        "alpha": 0.7,
        "linewidths": 0,
    }

    def against_observed(axes: Axes) -> None:
        ends = [min(observed.min(), value[0]), max(observed.max(), value[-1])]
        axes.plot(ends, ends, **CHANCE)
        axes.scatter(value[shown], observed[shown], **points)
        axes.set(xlabel="Predicted", ylabel="Observed")

    def intervals(axes: Axes) -> None:
        axes.fill_between(shown + 1, low[shown], high[shown], color=GREY, alpha=0.35, linewidth=0)
        axes.scatter(shown + 1, observed[shown], **points)
        axes.set(xlabel="Samples, by rising prediction", ylabel="Observed")

    def coverage(axes: Axes) -> None:
        groups = np.array_split(is_inside, np.clip(len(truth) // PER_GROUP, 1, MOST_GROUPS))
        places = np.arange(len(groups)) + 1
        axes.axhline(LEVEL, **CHANCE)
        axes.plot(places, [group.mean() for group in groups], marker="o", markersize=4)
        axes.set(xticks=places, xlim=(0.5, len(groups) + 0.5), ylim=(0, 1.02))
        axes.set(xlabel="Equal groups, by rising prediction", ylabel="Share inside the interval")

    return {
        "plots": {
            "Predicted and observed": against_observed,
            "The 90% intervals": intervals,
            "Coverage": coverage,
        },
        "legend": [
            (f"{place} its interval", {"color": colour, "linestyle": "dotted"})
            for place, colour in (("Inside", INSIDE), ("Outside", OUTSIDE))
        ],
        "least": float(truth.min()),
        "most": float(truth.max()),
        "deviation": float(truth.std()),
        "samples": len(truth),
        "shown": len(shown),
        "below": int((observed < low).sum()),
        "above": int((observed > high).sum()),
        "width": float(np.median(high - low)),
    }
