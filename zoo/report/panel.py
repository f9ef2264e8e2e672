"""The plot of the held-out score against a panel's size."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from oncozoo.outcomes import Outcome
from oncozoo.outcomes.pens import COLOURS, DARK_GREY
from oncozoo.outcomes.scoring import Intervals
from oncozoo.storage.details import PanelScore


def curve(
    outcome: Outcome, sizes: Sequence[PanelScore], panel: int, model: Intervals
) -> Callable[[Axes], None]:
    """Draws the linear model at each size, and the entry's `model` at the size of its `panel`."""
    name = outcome.deciding
    counts = [size.features for size in sizes]
    value, low, high = (
        [float("nan") if (x := size.measures[name][end]) is None else x for size in sizes]
        for end in ("value", "low", "high")
    )

    def draw(axes: Axes) -> None:
        axes.fill_between(counts, low, high, color=DARK_GREY, alpha=0.15, linewidth=0)
        axes.plot(counts, value, color=DARK_GREY, marker="o", markersize=3)
        if (score := model[name])["value"] is not None:
            at = min(panel, counts[-1])
            axes.plot([at, at], np.array([score["low"], score["high"]]), color=COLOURS[0])
            axes.plot([at], [score["value"]], color=COLOURS[0], marker="o", markersize=7)
        axes.set(xscale="log", xlabel="Features", ylabel=outcome.titles[name])
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.xaxis.set_minor_locator(NullLocator())

    return draw
