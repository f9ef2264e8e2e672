"""Whole slides, cut into tissue tiles one at a time."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oncozoo.datasets.images.dicom import is_dicom
from oncozoo.datasets.images.pictures import reading, remembered
from oncozoo.datasets.images.pixels import on_white, to_bytes
from oncozoo.datasets.modalities import Tile

# These are slides even where OpenSlide is missing or fails, so that the error names the cause.
SUFFIXES = {".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide"}
MPP = 0.5  # a 20x objective, at which most pathology models work
TILE = 448  # twice the encoder's side
MIN_TISSUE = 0.25  # keeps the edge of a section, and drops specks on the glass
_LARGEST_PLAIN_TIFF = 4096 * 4096  # pixels; a camera's frame is smaller
_SUB_IMAGES_TAG = 330  # OME-TIFF keeps its pyramid here, where OpenSlide does not look
_CACHE_BYTES = 4 * 2**20  # tiles are read once, in order, so a larger cache gains nothing
_LEAST_CHROMA = 15  # grey levels between channels; glass and compression noise stay below it
_PLAUSIBLE_MPP = 0.05, 20  # from a 100x objective to an overview


def is_slide(path: Path) -> bool:
    """Whether OpenSlide opens the file, whatever its suffix.

    The exception is a tiled TIFF that shows no sign of a scanner: it has no pyramid, is no larger
    than a camera's frame, and states no resolution or is smaller than one tile.
    """
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        import openslide
    except ImportError:
        return False
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor != "generic-tiff":
        return vendor is not None
    try:
        with openslide.OpenSlide(path) as slide:
            if slide.level_count > 1 or math.prod(slide.dimensions) > _LARGEST_PLAIN_TIFF:
                return True
            if min(slide.dimensions) * (_stated_mpp(slide) or 0) >= TILE * MPP:
                return True
    except openslide.OpenSlideError:
        return False
    with Image.open(path) as image:
        return _SUB_IMAGES_TAG in image.tag_v2  # type: ignore[attr-defined]


def companions(slide_files: Sequence[Path], files: Sequence[Path]) -> set[Path]:
    """Those of the files that hold parts of these slides, by each format's layout."""
    parts: set[Path] = set()
    data_folders = {path.with_suffix("") for path in slide_files if path.suffix.lower() == ".mrxs"}
    series = set()
    for path in slide_files:
        with reading(path):
            if path.suffix.lower() in (".vms", ".vmu"):  # an INI file, whose values name the parts
                lines = path.read_text("utf-8-sig", "replace").splitlines()
                parts.update(path.parent / line.partition("=")[2].strip() for line in lines)
            elif is_dicom(path):  # each level is a file, and any of them opens the whole slide
                with _open(path) as slide:
                    uid = path.parent, slide.properties.get("dicom.SeriesInstanceUID", path.name)
                if uid in series:
                    parts.add(path)
                series.add(uid)
    # Trestle keeps the levels of NAME.tif in NAME.tif-1b and so on.
    names = set(map(str, slide_files))
    parts.update(file for file in files if str(file).rpartition("-")[0] in names)
    return {file for file in files if file in parts or file.parent in data_folders}


def tissue_share(image: Image.Image) -> float:
    """The share of stained pixels. Glass, and the black outside a scan, have no colour."""
    red, green, blue = (np.asarray(band) for band in image.split())
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return float((chroma > _LEAST_CHROMA).mean())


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
        """Microns per pixel as the file states them."""
        with reading(self.path), _open(self.path) as slide:
            return _stated_mpp(slide)

    def patient_id(self) -> str:
        """The patient in a DICOM slide's header, or ""."""
        with reading(self.path), _open(self.path) as slide:
            return slide.properties.get("dicom.PatientID", "").strip()

    def tiles(self) -> Iterator[bytes]:
        return (tile.image for tile in self.located_tiles())

    def located_tiles(self) -> Iterator[Tile]:
        scale = self.mpp / (self.scanned_mpp or self.mpp)
        span = round(self.tile * scale)
        has_tissue = False
        with reading(self.path), _open(self.path) as slide:
            # Levels are seldom exact powers of two: one that is 2% too coarse will do.
            level = slide.get_best_level_for_downsample(scale * 1.02)
            # A look at about 12 by 12 pixels rules out bare glass before the tile is decoded.
            overview = slide.get_best_level_for_downsample(span / 12)
            width, height = slide.dimensions
            rows, columns = (range(0, side - span + 1, span) for side in (height, width))
            for y, x in product(rows, columns):
                if overview > level and tissue_share(_region(slide, x, y, span, overview)) == 0:
                    continue
                image = _region(slide, x, y, span, level)
                if tissue_share(image) >= MIN_TISSUE:
                    has_tissue = True
                    resized = image.resize((self.tile,) * 2, Image.Resampling.BILINEAR)
                    yield Tile(to_bytes(resized), x, y)
            if not has_tissue:
                raise ValueError(f"no tile of {self.tile * self.mpp:g} microns holds tissue")

    @remembered
    def digest(self) -> str:
        next(self.tiles())
        with reading(self.path), _open(self.path) as slide, self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
            # Some formats keep their pixels in other files, which the quick hash covers.
            parts = slide.properties.get("openslide.quickhash-1"), self.mpp, self.tile, MIN_TISSUE
        digest.update(repr(parts).encode())
        return digest.hexdigest()


def _open(path: Path) -> Any:
    try:
        import openslide
    except ImportError:
        fix = "pip install openslide-python openslide-bin"
        raise ValueError(f"a slide needs the extra 'slides' ({fix})") from None
    slide = openslide.OpenSlide(path)
    slide.set_cache(openslide.OpenSlideCache(_CACHE_BYTES))
    return slide


def _stated_mpp(slide: Any) -> float | None:
    """A screen's 72 dpi is no statement. A 10x objective gives about one micron per pixel."""
    mpp = float(slide.properties.get("openslide.mpp-x", 0))
    if _PLAUSIBLE_MPP[0] < mpp < _PLAUSIBLE_MPP[1]:
        return mpp
    power = float(slide.properties.get("openslide.objective-power", 0))
    return 10 / power if power else None


def _region(slide: Any, x: int, y: int, span: int, level: int) -> Image.Image:
    side = max(1, round(span / slide.level_downsamples[level]))
    return on_white(slide.read_region((x, y), level, (side, side)))
