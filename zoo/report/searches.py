"""Each search of a run: which oracle ran, how it converged, and what it found."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oncozoo.report.figures import COLOURS, GREY, plot

Search = dict[str, Any]  # an item of `oncozoo.learning.job.Record.searches`
FOLD: dict[str, Any] = {"color": GREY, "linestyle": "solid", "linewidth": 1}
FINAL: dict[str, Any] = {"color": COLOURS[0], "linestyle": "solid"}


def best_so_far(search: Search) -> np.ndarray:
    """NaN until a trial succeeds. A failed trial leaves the best as it was."""
    return np.fmin.accumulate(np.array(search["scores"], float))


def form(search: Search) -> str:
    if search["oracle"] == "random":
        return "random search"
    return "screened" if search["screened"] else "as printed"


def convergence(folds: list[Search], final: Search | None, axes: Axes) -> None:
    lines = [(own, FOLD) for own in folds] + ([(final, FINAL)] if final else [])
    for search, look in lines:
        best = best_so_far(search)
        end: dict[str, Any] = {"marker": "o", "markersize": 3, "markevery": slice(-1, None)}
        axes.plot(np.arange(len(best)) + 1, best, drawstyle="steps-post", **look, **end)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Candidates evaluated", ylabel=f"Lowest {lines[0][0]['measure']}")


def describe(details: dict[str, Any]) -> dict[str, Any]:
    """A fold may skip a search, as when its training patients lack a modality."""
    finals = {search["name"]: search for search in details["final"]["searches"]}
    in_folds = defaultdict(list)
    for record in details["folds"]:
        for search in record["searches"]:
            in_folds[search["name"]].append(search)
    stages = []
    for name in {**finals, **in_folds}:
        search = finals.get(name) or in_folds[name][0]
        draw = partial(convergence, in_folds[name], finals.get(name))
        stages.append(
            {
                "name": name,
                "oracle": search["oracle"],
                "form": form(search),
                "candidates": len(search["scores"]),
                "failed": search["scores"].count(None),
                "best": search["best"] if name in finals else {},
                "plot": plot(draw, f"Convergence of the search {name}", (3.2, 2.1)),
            }
        )
    return {"stages": stages, "legend": [("An outer fold", FOLD), ("All patients", FINAL)]}
