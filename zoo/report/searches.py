"""Each search of a run: which oracle ran, how it converged, and what it found."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from oncozoo.learning.records import SearchRecord
from oncozoo.outcomes.pens import COLOURS, GREY, Pen
from oncozoo.storage.details import Details

FOLD: Pen = {"color": GREY, "linestyle": "solid", "linewidth": 1}
FINAL: Pen = {"color": COLOURS[0], "linestyle": "solid"}
LAST_POINT: Pen = {"marker": "o", "markersize": 3, "markevery": slice(-1, None)}


class Stage(NamedTuple):
    """One search, over the outer folds and the final model."""

    name: str
    oracle: str
    screened: bool
    form: str  # in words
    candidates: int
    failed: int
    best: dict[str, Any]  # on all patients
    draw: Callable[[Axes], None]


class Searches(NamedTuple):
    stages: list[Stage]
    legend: list[tuple[str, Pen]]


def best_so_far(scores: Sequence[float | None]) -> np.ndarray:
    """NaN until a trial succeeds. A failed trial leaves the best as it was."""
    return np.fmin.accumulate(np.array(scores, float))


def form(search: SearchRecord) -> str:
    """How the candidates were chosen."""
    if search.oracle == "random":
        return "random search"
    if search.opening_only:
        return "first positions only"
    return "screened" if search.screened else "as printed"


def convergence(folds: list[SearchRecord], final: SearchRecord | None, axes: Axes) -> None:
    """Draws the best score so far, of each fold and of the final model."""
    lines = [(search, FOLD) for search in folds] + ([(final, FINAL)] if final else [])
    for search, pen in lines:
        best = best_so_far(search.scores)
        axes.plot(np.arange(len(best)) + 1, best, drawstyle="steps-post", **pen, **LAST_POINT)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Candidates evaluated", ylabel=f"Lowest {lines[0][0].measure}")


def describe(details: Details) -> Searches:
    """A fold may skip a search, as when its training patients lack a modality."""
    finals = {search.name: search for search in details.final.searches}
    in_folds = defaultdict(list)
    for record in details.folds:
        for search in record.searches:
            in_folds[search.name].append(search)
    stages = []
    for name in {**finals, **in_folds}:
        search = finals.get(name) or in_folds[name][0]
        stages.append(
            Stage(
                name,
                search.oracle,
                search.screened,
                form(search),
                len(search.scores),
                search.scores.count(None),
                search.best if name in finals else {},
                partial(convergence, in_folds[name], finals.get(name)),
            )
        )
    return Searches(stages, [("An outer fold", FOLD), ("All patients", FINAL)])
