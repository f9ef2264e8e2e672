"""Drawing a slide or film with its tissue mask, or with its tiles' scores over it."""

import io
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.style
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from oncozoo.datasets.images.tiling import Tiled

SIDE = 1200  # pixels along a picture's longer side: a screen's height
COLOURS = colormaps["viridis"]  # blue to yellow, which no stain has
_OPACITY = 0.1, 0.6  # of the lowest score and of the highest, under which the tissue still shows
_VERDICTS = {"tissue": "#009e73", "pen": "#d55e00", "blur": "#0072b2"}
_INCHES, _KEY_INCHES = 6, 0.7  # of the picture's longer side, and of the key under it
_NARROWEST_INCHES = 3.5  # the key needs this width


class Heat(NamedTuple):
    """One number for each tile of a picture."""

    positions: np.ndarray  # each tile's (x, y)
    values: np.ndarray
    title: str
    limits: tuple[float, float] | None = None  # of the colours; by default the values' own

    @property
    def range(self) -> tuple[float, float]:
        return self.limits or (self.values.min(), self.values.max())

    def shares(self) -> np.ndarray:
        """Each value's place in the range, from 0 to 1."""
        low, high = self.range
        return (self.values - low) / (high - low or 1)


def tissue_mask(picture: Tiled, side: int = SIDE) -> bytes:
    """A PNG of the picture, with the tiles that are used and those left out for pen or blur."""
    corners: dict[str, list[tuple[int, int]]] = {verdict: [] for verdict in _VERDICTS}
    for place in picture.places():
        if place.verdict in corners:
            corners[place.verdict].append((place.x, place.y))

    def draw(axes: Axes, key: Axes, size: tuple[int, int], shape: tuple[int, ...]) -> None:
        handles = []
        for verdict, colour in _VERDICTS.items():
            ones = np.ones(len(corners[verdict]))
            is_covered = _painted(np.array(corners[verdict]), ones, picture.span, size, shape) > 0
            axes.imshow(is_covered[..., None] * to_rgba(colour, 0.25), extent=_extent(size))
            handles.append(Patch(color=colour, label=f"{verdict} ({len(ones):,})"))
        key.legend(handles=handles, ncols=len(handles), loc="center", frameon=False)
        key.set_axis_off()

    return _drawn(picture, side, draw, "png")


def heat_map(picture: Tiled, heat: Heat, side: int = SIDE, file_format: str = "png") -> bytes:
    """The picture under its tiles' scores, with the highest framed and any lesions outlined."""

    def draw(axes: Axes, key: Axes, size: tuple[int, int], shape: tuple[int, ...]) -> None:
        shares = _painted(heat.positions, heat.shares(), picture.span, size, shape)
        colours = COLOURS(np.nan_to_num(shares))
        colours[..., 3] = np.nan_to_num(np.interp(shares, (0, 1), _OPACITY))
        axes.imshow(colours, extent=_extent(size))
        if picture.lesions and (inside := picture.lesions.drawn(size, shape[1] / size[0])).any():
            axes.contour(inside, [0.5], colors="red", extent=_extent(size), origin="upper")
        top = tuple(heat.positions[heat.values.argmax()])
        axes.add_patch(Rectangle(top, picture.span, picture.span, fill=False, color="#f0a000"))
        scale = ScalarMappable(Normalize(*heat.range), COLOURS)
        key.figure.colorbar(scale, key, orientation="horizontal", label=heat.title)

    return _drawn(picture, side, draw, file_format)


def _drawn(picture: Tiled, side: int, draw: Callable[..., None], file_format: str) -> bytes:
    """A figure of the picture's overview, on which `draw` has painted, above a key."""
    with picture.opened() as canvas:
        overview, size = canvas.overview(side).convert("RGB"), canvas.size
    width, height = (_INCHES * length / max(size) for length in size)
    with matplotlib.style.context({"text.parse_math": False}, after_reset=True):
        figure = Figure((max(width, _NARROWEST_INCHES), height + _KEY_INCHES), side / _INCHES)
        below = _KEY_INCHES / (height + _KEY_INCHES)
        axes = figure.add_axes((0, below, 1, 1 - below))
        axes.imshow(overview, extent=_extent(size))
        key = figure.add_axes((0.1, 0.7 * below, 0.8, 0.2 * below))
        draw(axes, key, size, (overview.height, overview.width))
        axes.set_axis_off()
        figure.savefig(buffer := io.BytesIO(), format=file_format)
    return buffer.getvalue()


def _painted(
    positions: np.ndarray, values: np.ndarray, span: int, size: tuple[int, int], shape: tuple
) -> np.ndarray:
    """For each pixel of an overview, the mean value of the tiles over it, or NaN."""
    sums, counts = np.zeros((2, *shape))
    for (x, y), value in zip(positions, values, strict=True):
        box = np.array([x, y, x + span, y + span]) * shape[1] / size[0]
        left, top, right, bottom = np.rint(box).astype(int)
        pixels = slice(top, max(bottom, top + 1)), slice(left, max(right, left + 1))
        sums[pixels] += value
        counts[pixels] += 1
    return sums / np.where(counts > 0, counts, np.nan)


def _extent(size: tuple[int, int]) -> tuple[int, int, int, int]:
    return 0, size[0], size[1], 0


def top_tiles(picture: Tiled, heat: Heat, count: int, side: int) -> list[Image.Image]:
    """The tiles with the highest scores, the highest first."""
    with picture.opened() as canvas:
        corners = heat.positions[np.argsort(-heat.values, kind="stable")[:count]].tolist()
        return [canvas.region(x, y, picture.span, side) for x, y in corners]
