"""The page that compares oracles."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oncozoo.report.figures import pen, plot
from oncozoo.report.pages import page
from oncozoo.report.searches import best_so_far


def bands(histories: dict[str, list], axes: Axes) -> None:
    """The median over repeats of the best loss so far, with its quartiles."""
    for i, repeats in enumerate(histories.values()):
        best = pd.DataFrame([best_so_far({"scores": own}) for own in repeats]).ffill(axis=1)
        low, middle, high = best.quantile([0.25, 0.5, 0.75]).to_numpy()
        trials = np.arange(len(middle)) + 1
        axes.fill_between(trials, low, high, color=pen(i)["color"], alpha=0.13, linewidth=0)
        axes.plot(trials, middle, **pen(i))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="Candidates evaluated", ylabel="Lowest validation loss")


def render(results: dict[str, Any], scores: pd.DataFrame) -> str:
    curves = {
        name: plot(partial(bands, own), f"Convergence of the search {name}", (5.2, 3.0))
        for name, own in results["histories"].items()
    }
    spreads = scores.groupby("oracle", sort=False).std().replace(np.nan, None).to_dict("index")
    legend = [(name, pen(i)) for i, name in enumerate(results["oracles"])]
    return page("comparison.html", **results, curves=curves, spreads=spreads, lines=legend)
