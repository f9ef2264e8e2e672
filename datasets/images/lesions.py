"""The outlines of one picture's lesions, and how far each tile shows one."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from oncozoo.datasets.images.pictures import Still

Ring = tuple[tuple[float, float], ...]
Polygon = tuple[Ring, ...]  # its outline, then its holes

_CELLS_PER_TILE = 16  # along a side, in which overlaps are measured


@dataclass(frozen=True)
class Lesions:
    """Outlines in the picture's own pixels, from its top left. With none, it has no lesion."""

    polygons: tuple[Polygon, ...] = ()
    circles: tuple[tuple[float, float, float], ...] = ()  # x, y and radius
    masks: tuple[Still, ...] = ()  # of the whole picture, at any size; a lesion is not black

    def __bool__(self) -> bool:
        return bool(self.polygons or self.circles or self.masks)

    def identity(self) -> list[object]:
        """What a cohort's digest covers."""
        return [self.polygons, self.circles, [mask.digest() for mask in self.masks]]

    def drawn(self, size: tuple[int, int], scale: float) -> np.ndarray:
        """Whether each pixel lies in a lesion, for a picture of this size shrunk by `scale`."""
        width, height = (max(1, round(side * scale)) for side in size)
        inside = np.zeros((height, width), bool)
        for outline, *holes in self.polygons:
            corners = np.multiply(outline, scale)
            left, top = np.clip(corners.min(axis=0), 0, [width, height]).astype(int)
            right, bottom = np.clip(corners.max(axis=0) + 1, 0, [width, height]).astype(int)
            pen = ImageDraw.Draw(shape := Image.new("1", (right - left, bottom - top)))
            for ring, fill in [(outline, 1), *((hole, 0) for hole in holes)]:
                pen.polygon((np.multiply(ring, scale) - [left, top]).ravel().tolist(), fill)
            inside[top:bottom, left:right] |= np.asarray(shape, bool).reshape(shape.size[::-1])
        rows, columns = np.ogrid[:height, :width]
        for x, y, radius in np.reshape(self.circles, (-1, 3)) * scale:
            inside |= np.hypot(columns + 0.5 - x, rows + 0.5 - y) <= max(radius, 1)
        for mask in self.masks:
            shades = np.asarray(mask.image().convert("L"))
            # A mask in black and white may have JPEG's noise. One of labels has small numbers.
            marked = Image.fromarray(np.uint8(shades > (shades.max() > 127) * 32) * np.uint8(255))
            inside |= np.asarray(marked.resize((width, height), Image.Resampling.BOX)) > 127
        return inside

    def cover(self, size: tuple[int, int], corners: np.ndarray, span: int) -> np.ndarray:
        """For each tile, the share of it in a lesion or of a lesion in it, whichever is more.

        Example:
            >>> small = Lesions(circles=((50, 50, 10),))
            >>> small.cover((200, 100), np.array([[0, 0], [100, 0]]), 100).tolist()
            [1.0, 0.0]
        """
        from scipy import ndimage

        scale = _CELLS_PER_TILE / span
        regions, _ = ndimage.label(self.drawn(size, scale))
        areas = np.minimum(np.bincount(regions.ravel()), _CELLS_PER_TILE**2)
        covers = np.zeros(len(corners))
        for i, (x, y) in enumerate(np.rint(corners * scale).astype(int)):
            cells = regions[y : y + _CELLS_PER_TILE, x : x + _CELLS_PER_TILE]
            lesions, overlaps = np.unique(cells[cells > 0], return_counts=True)
            covers[i] = (overlaps / areas[lesions]).max(initial=0)
        return covers
