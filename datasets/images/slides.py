"""Whole slides, cut into tissue tiles one at a time."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oncozoo.datasets.images.pictures import reading, remembered
from oncozoo.datasets.images.pixels import on_white, to_bytes
from oncozoo.datasets.modalities import Tile

SUFFIXES = {".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide"}
MPP = 0.5
TILE = 448
MIN_TISSUE = 0.25
_LARGEST_PLAIN_TIFF = 4096 * 4096
_CACHE_BYTES = 4 * 2**20


def is_slide(path: Path) -> bool:
    """A TIFF is one if a scanner wrote it, or if it is tiled and either large or a pyramid."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return path.suffix.lower() in SUFFIXES
    try:
        import openslide
    except ImportError:
        return False
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor != "generic-tiff":
        return vendor is not None
    try:
        with openslide.OpenSlide(path) as slide:
            return slide.level_count > 1 or math.prod(slide.dimensions) > _LARGEST_PLAIN_TIFF
    except openslide.OpenSlideError:
        return False


def tissue_share(image: Image.Image) -> float:
    """The share of stained pixels. Glass, and the black outside a scan, have no colour."""
    red, green, blue = (np.asarray(band) for band in image.split())
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return float((chroma > 15).mean())


@dataclass(frozen=True)
class Slide:
    """Tiles of `tile` pixels at `mpp` microns per pixel that are at least a quarter tissue."""

    path: Path
    mpp: float = MPP
    tile: int = TILE

    @property
    def name(self) -> str:
        return self.path.name

    @cached_property
    def scanned_mpp(self) -> float | None:
        """Microns per pixel as the file states them. A screen's 72 dpi is no statement."""
        with reading(self.path), self._open() as slide:
            mpp = float(slide.properties.get("openslide.mpp-x", 0))
            power = float(slide.properties.get("openslide.objective-power", 0))
        return mpp if 0.05 < mpp < 20 else 10 / power if power else None

    def tiles(self) -> Iterator[bytes]:
        return (tile.image for tile in self.located_tiles())

    def located_tiles(self) -> Iterator[Tile]:
        scale = self.mpp / (self.scanned_mpp or self.mpp)
        span = round(self.tile * scale)
        found = False
        with reading(self.path), self._open() as slide:
            # Levels are seldom exact powers of two: one that is 2% too coarse will do.
            level = slide.get_best_level_for_downsample(scale * 1.02)
            overview = slide.get_best_level_for_downsample(span / 12)
            width, height = slide.dimensions
            rows, columns = (range(0, side - span + 1, span) for side in (height, width))
            for y, x in product(rows, columns):
                if overview > level and tissue_share(_region(slide, x, y, span, overview)) == 0:
                    continue
                image = _region(slide, x, y, span, level)
                if tissue_share(image) >= MIN_TISSUE:
                    found = True
                    resized = image.resize((self.tile,) * 2, Image.Resampling.BILINEAR)
                    yield Tile(to_bytes(resized), x, y)
            if not found:
                raise ValueError(f"no tile of {self.tile * self.mpp:g} microns holds tissue")

    @remembered
    def digest(self) -> str:
        next(self.tiles())
        with reading(self.path), self._open() as slide, self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            # Some formats keep their pixels in other files, which the quick hash covers.
            parts = slide.properties.get("openslide.quickhash-1"), self.mpp, self.tile, MIN_TISSUE
        digest.update(repr(parts).encode())
        return digest.hexdigest()

    def _open(self) -> Any:
        try:
            import openslide
        except ImportError:
            fix = "pip install openslide-python openslide-bin"
            raise ValueError(f"a slide needs the extra 'slides' ({fix})") from None
        slide = openslide.OpenSlide(self.path)
        slide.set_cache(openslide.OpenSlideCache(_CACHE_BYTES))
        return slide


def _region(slide: Any, x: int, y: int, span: int, level: int) -> Image.Image:
    side = max(1, round(span / slide.level_downsamples[level]))
    return on_white(slide.read_region((x, y), level, (side, side)))
