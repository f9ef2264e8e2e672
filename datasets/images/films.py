"""Whole films, and other plain images that are searched with a sliding window."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image

from oncozoo.datasets.images.pictures import Still
from oncozoo.datasets.images.pixels import to_bytes
from oncozoo.datasets.images.tiling import Canvas, Place, Tiled, digest_of, opened_still
from oncozoo.datasets.images.tissue import MIN_TISSUE, tissue_share

# A window's side, as a share of the image's longer one. Films differ far less in size than in
# resolution: this is 4 to 5 cm of any, which holds most masses with their surroundings.
WINDOW = 3 / 16
SIDE = 96  # pixels that a window is resized to: the least that the default encoder takes
_CELLS = 128  # along the longer side, in which the body's outline is found
_BODY = 0.2  # of the way from the background's shade to the brightest tissue's
_LEAST_BODY = 0.5  # of a window


@dataclass(frozen=True)
class Windows(Tiled):
    """Squares that overlap by half or more, wherever the image shows the body or stained tissue."""

    source: Still
    window: float = WINDOW
    side: int = SIDE

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def span(self) -> int:
        size = self.source.summary().size
        return max(1, min(round(max(size) * self.window), *size))

    def opened(self) -> AbstractContextManager[Canvas]:
        return opened_still(self.source)

    def places(self) -> Iterator[Place]:
        span = self.span
        with self.opened() as canvas:
            body = _body(canvas.overview(_CELLS)) if self.source.summary().grey else None
            columns, rows = (_starts(side, span) for side in canvas.size)
            for y, x in product(rows, columns):
                tile = canvas.region(x, y, span, self.side)
                if body is None:
                    is_tissue = tissue_share(tile) >= MIN_TISSUE
                else:
                    box = np.array([x, y, x + span, y + span]) * body.width / canvas.size[0]
                    is_tissue = np.asarray(body.crop(tuple(box.tolist()))).mean() >= _LEAST_BODY
                yield Place(x, y, "tissue", to_bytes(tile)) if is_tissue else Place(x, y, "glass")

    def digest(self) -> str:
        return digest_of(self.source.digest(), "windows", self.window, self.side)


def _starts(side: int, span: int) -> list[int]:
    """Evenly from edge to edge, since a film's chest wall lies at one of them."""
    count = 1 + math.ceil(2 * (side - span) / span)
    return np.linspace(0, side - span, count).round().astype(int).tolist()


def _body(overview: Image.Image) -> Image.Image:
    """A mask of the largest bright region. The others are labels burnt into the film."""
    from scipy import ndimage

    shades = np.asarray(overview.convert("L"))
    dark, bright = np.quantile(shades, [0.02, 0.98])
    is_bright = ndimage.binary_opening(shades > dark + _BODY * (bright - dark), iterations=2)
    regions, count = ndimage.label(is_bright)
    if not count:
        return Image.fromarray(is_bright)
    largest = regions == np.bincount(regions[is_bright]).argmax()
    return Image.fromarray(ndimage.binary_fill_holes(largest))
