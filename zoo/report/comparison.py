"""The page that compares oracles."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oncozoo.evaluation.records import ComparisonResults
from oncozoo.outcomes import Outcome
from oncozoo.outcomes.pens import pen
from oncozoo.report.pages import page
from oncozoo.report.searches import best_so_far
from oncozoo.storage.folders import Identity


def bands(histories: dict[str, list], axes: Axes) -> None:
    """The median over repeats of the best loss so far, with its quartiles."""
    for i, repeats in enumerate(histories.values()):
        best = pd.DataFrame([best_so_far(scores) for scores in repeats]).ffill(axis=1)
        low, middle, high = best.quantile([0.25, 0.5, 0.75]).to_numpy()
        trials = np.arange(len(middle)) + 1
        axes.fill_between(trials, low, high, color=pen(i)["color"], alpha=0.13, linewidth=0)
        axes.plot(trials, middle, **pen(i))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel="Candidates evaluated", ylabel="Lowest validation loss")


def render(
    identity: Identity, outcome: Outcome, results: ComparisonResults, scores: pd.DataFrame
) -> str:
    """The page. `scores` has a row for each oracle and repeat."""
    spreads = scores.groupby("oracle", sort=False).std().replace(np.nan, None).to_dict("index")
    return page(
        "comparison.html",
        **vars(identity),
        **vars(results),
        outcome=outcome,
        curves={name: partial(bands, search) for name, search in results.histories.items()},
        spreads=spreads,
        lines=[(name, pen(i)) for i, name in enumerate(results.means)],
    )
