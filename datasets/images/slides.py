"""Whole slides: which files they are, and reading them a region at a time."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

from PIL import Image

from oncozoo.datasets.images.dicom import is_dicom
from oncozoo.datasets.images.pictures import reading, remembered
from oncozoo.datasets.images.pixels import on_white
from oncozoo.datasets.images.tiling import Canvas, Section, resized
from oncozoo.datasets.images.tissue import MIN_TISSUE

# These are slides even where OpenSlide is missing or fails, so that the error names the cause.
SUFFIXES = {".svs", ".ndpi", ".scn", ".mrxs", ".vms", ".vmu", ".bif", ".svslide"}
MPP = 0.5  # a 20x objective, at which most pathology models work
TILE = 448  # twice the encoder's side
_LARGEST_PLAIN_TIFF = 4096 * 4096  # pixels; a camera's frame is smaller
_SUB_IMAGES_TAG = 330  # OME-TIFF keeps its pyramid here, where OpenSlide does not look
_CACHE_BYTES = 32 * 2**20  # the file's own tiles, which ours cut across: a row of a small slide
_OVERVIEW_BLOCK = 1024  # pixels a side, read at a time
PLAUSIBLE_MPP = 0.05, 20  # from a 100x objective to an overview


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


@dataclass(frozen=True)
class Slide(Section):
    """Tissue tiles of `tile` pixels at `mpp` microns per pixel."""

    path: Path
    mpp: float = MPP
    tile: int = TILE
    supplied_mpp: float | None = None  # the user's word, for a file that states no resolution

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def side(self) -> int:
        return self.tile

    @property
    def span(self) -> int:
        return self.span_at(self.mpp / (self.known_mpp or self.mpp))

    @property
    def known_mpp(self) -> float | None:
        """Microns per pixel as the file or else the user states them."""
        return self.scanned_mpp or self.supplied_mpp

    @cached_property
    def scanned_mpp(self) -> float | None:
        """Microns per pixel as the file states them."""
        with reading(self.path), _open(self.path) as slide:
            return _stated_mpp(slide)

    def patient_id(self) -> str:
        """The patient in a DICOM slide's header, or ""."""
        with reading(self.path), _open(self.path) as slide:
            return slide.properties.get("dicom.PatientID", "").strip()

    @contextmanager
    def opened(self) -> Iterator[Canvas]:
        with reading(self.path), _open(self.path) as slide:
            # Levels are seldom exact powers of two: one that is 2% too coarse will do.
            level = slide.get_best_level_for_downsample(self.span / self.tile * 1.02)
            # A look at about 12 by 12 pixels rules out bare glass before the tile is decoded.
            coarse = slide.get_best_level_for_downsample(self.span / 12)
            yield Canvas(
                slide.dimensions,
                lambda x, y, span, side: resized(_region(slide, x, y, span, level), side),
                partial(_overview, slide),
                lambda x, y, span: _region(slide, x, y, span, coarse) if coarse > level else None,
            )

    @remembered
    def digest(self) -> str:
        with reading(self.path), _open(self.path) as slide, self.path.open("rb") as file:
            _region(slide, 0, 0, 1, 0)  # damage further in is named when it is read
            digest = hashlib.file_digest(file, "sha256")
            # Some formats keep their pixels in other files, which the quick hash covers.
            parts = slide.properties.get("openslide.quickhash-1"), self.mpp, self.tile, MIN_TISSUE
        digest.update(repr(parts).encode())
        if not self.scanned_mpp and self.supplied_mpp not in (None, self.mpp):
            digest.update(repr(self.supplied_mpp).encode())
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
    if PLAUSIBLE_MPP[0] < mpp < PLAUSIBLE_MPP[1]:
        return mpp
    power = float(slide.properties.get("openslide.objective-power", 0))
    return 10 / power if power else None


def _region(slide: Any, x: int, y: int, span: int, level: int) -> Image.Image:
    side = max(1, round(span / slide.level_downsamples[level]))
    return on_white(slide.read_region((x, y), level, (side, side)))


def _overview(slide: Any, side: int) -> Image.Image:
    """OpenSlide's own thumbnail reads a level whole, which without a pyramid is too much."""
    scale = min(1, side / max(slide.dimensions))
    level = slide.get_best_level_for_downsample(1 / scale)
    width, height = slide.dimensions
    span = round(_OVERVIEW_BLOCK * slide.level_downsamples[level])
    overview = Image.new("RGB", (max(1, round(width * scale)), max(1, round(height * scale))))
    for y, x in product(range(0, height, span), range(0, width, span)):
        left, top, right, bottom = (round(edge * scale) for edge in (x, y, x + span, y + span))
        size = max(1, right - left), max(1, bottom - top)
        block = _region(slide, x, y, span, level).resize(size, Image.Resampling.BOX)
        overview.paste(block, (left, top))
    return overview
