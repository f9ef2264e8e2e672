"""Plots as HTML, in one style whatever the user's matplotlib settings are."""

import base64
import io
from collections.abc import Callable

import matplotlib.style
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from oncozoo.outcomes.pens import COLOURS, DARK_GREY

STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "svg.hashsalt": "oncozoo",  # the same run gives the same page
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": DARK_GREY,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "lines.linewidth": 1.6,
    "legend.frameon": False,
}
MARGINS = (0.65, 0.45, 0.12, 0.08)  # inches at the left, bottom, right and top


def plot(
    draw: Callable[[Axes], object], alt: str, size: tuple[float, float] = (3.2, 2.9)
) -> Markup:
    """An <img> of what `draw` puts on its axes, as SVG. `size` is in inches.

    The margins are fixed, as a layout engine would draw everything twice. Names belong in the
    page's captions and legends, where they wrap and the browser finds a font for them.
    """
    (width, height), (left, bottom, right, top) = size, MARGINS
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    with matplotlib.style.context(STYLE, after_reset=True):
        figure = Figure(size)
        draw(figure.add_axes(box))
        figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return image(buffer.getvalue(), "svg+xml", alt)


def image(content: bytes, kind: str, alt: str) -> Markup:
    data = base64.b64encode(content).decode()
    return Markup('<img src="data:image/{};base64,{}" alt="{}">').format(kind, data, alt)
