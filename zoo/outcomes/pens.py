"""The colours and line styles of plots."""

from typing import Any

# Okabe and Ito's colours, which colour-blind readers can tell apart, then three of Tol's.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
    *("#56b4e9", "#222222", "#882255", "#999933", "#332288"),
)
GREY, DARK_GREY = "#a9b1ba", "#59636e"
LINES = ("solid", "dashed", "dotted")  # names that matplotlib and CSS share

Pen = dict[str, Any]  # for `Axes.plot`, and for the report's `legend` macro
CHANCE: Pen = {"color": GREY, "linestyle": "dashed", "linewidth": 1}


def pen(index: int) -> Pen:
    """The look of a plot's nth line."""
    cycle, place = divmod(index, len(COLOURS))
    return {"color": COLOURS[place], "linestyle": LINES[cycle % len(LINES)]}
