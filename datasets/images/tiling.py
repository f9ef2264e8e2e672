"""Pictures that are cut into tiles, which are read on every core."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice, product
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images.lesions import Lesions
from oncozoo.datasets.images.pictures import Still, remembered
from oncozoo.datasets.images.pixels import to_bytes
from oncozoo.datasets.images.tissue import MIN_TISSUE, Survey, Verdict, tissue_share
from oncozoo.datasets.modalities import Tile

T = TypeVar("T")
U = TypeVar("U")
Corner = tuple[int, int]

SAME_SCALE = 0.02  # resolutions that differ by less are the same objective's
_MOST_THREADS = 8  # each holds a decoded image, which may take hundreds of megabytes
_MOST_AHEAD = 64  # results waiting for their reader: one batch of the encoder's
_GLASS_PATCHES, _PATCH_SIDE = 64, 64  # enough to meet glass, and wider than a gap in tissue
_SURVEYED_TILES = 16  # enough for a quartile


def on_every_core(function: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` in threads, which work a bounded way ahead of the reader, and little at the start."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = min(_MOST_THREADS, cores or 1)
    waiting: deque[Future[U]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for count, item in enumerate(items):
            waiting.append(pool.submit(function, item))
            if len(waiting) > min(_MOST_AHEAD, threads + count // 2):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


class Canvas(NamedTuple):
    """An open picture. Positions are in its own pixels, from the top left."""

    size: tuple[int, int]
    region: Callable[[int, int, int, int], Image.Image]  # x, y, span, and the result's side
    overview: Callable[[int], Image.Image]  # all of it, with at most this longer side
    # A quick look at x, y and span, where the file has a pyramid.
    glimpse: Callable[[int, int, int], Image.Image | None] = lambda x, y, span: None


class Place(NamedTuple):
    """One square of a picture's grid."""

    x: int
    y: int
    verdict: Verdict
    image: bytes = b""  # only of tissue


@dataclass(frozen=True, kw_only=True)
class Tiled(ABC):
    """A picture of many tiles: a slide, a large image or a film."""

    lesions: Lesions | None = None  # from --annotations
    may_be_empty: bool = False  # with no tissue it gives one white tile, for a model to withhold

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def span(self) -> int:
        """A tile's side, in the picture's own pixels."""

    @abstractmethod
    def opened(self) -> AbstractContextManager[Canvas]: ...

    @abstractmethod
    def places(self) -> Iterator[Place]:
        """Every square of the grid, row by row."""

    @abstractmethod
    def digest(self) -> str: ...

    def tiles(self) -> Iterator[bytes]:
        return (tile.image for tile in self.located_tiles())

    def located_tiles(self) -> Iterator[Tile]:
        tissue = (Tile(p.image, p.x, p.y) for p in self.places() if p.verdict == "tissue")
        if (first := next(tissue, None)) is None and not self.may_be_empty:
            raise InputError(
                f"{self.name} cannot be used: no tile of {self.span:,} pixels holds tissue that is "
                "free of pen and blur. Replace or remove it."
            )
        yield first or Tile(white_tile())
        yield from tissue


@dataclass(frozen=True, kw_only=True)
class Section(Tiled):
    """Stained tissue on glass, cut into tiles that do not overlap."""

    screened: bool = True  # false keeps every stained tile, as models of format 1 expect

    @property
    @abstractmethod
    def side(self) -> int:
        """A tile's side once it is resized."""

    def span_at(self, scale: float) -> int:
        """Of a tile with so many pixels for each of its own. Resizing by a hair would only blur."""
        is_same = self.screened and abs(scale - 1) <= SAME_SCALE
        return self.side if is_same else max(1, round(self.side * scale))

    def places(self) -> Iterator[Place]:
        survey, span = self._survey() if self.screened else Survey(), self.span

        def place(corner: Corner) -> Place:
            if self._is_bare(canvas, survey, corner):
                return Place(*corner, "glass")
            tile = canvas.region(*corner, span, self.side)
            verdict: Verdict = "tissue"
            if self.screened:
                verdict = survey.verdict(tile)
            elif tissue_share(canvas.region(*corner, span, 0)) < MIN_TISSUE:
                verdict = "glass"
            if verdict != "tissue":
                return Place(*corner, verdict)
            tile = survey.balanced(tile) if survey.tints_tissue else tile
            return Place(*corner, verdict, to_bytes(tile))

        with self.opened() as canvas:
            yield from on_every_core(place, grid(canvas.size, span))

    def _is_bare(self, canvas: Canvas, survey: Survey, corner: Corner) -> bool:
        glimpse = canvas.glimpse(*corner, self.span)
        return glimpse is not None and tissue_share(survey.balanced(glimpse)) == 0

    @remembered
    def _survey(self) -> Survey:
        with self.opened() as canvas:
            span = self.span
            if not (corners := grid(canvas.size, span)):
                return Survey()
            patch = min(span, -(-span * _PATCH_SIDE // self.side))
            corners = [corners[i] for i in np.random.default_rng(0).permutation(len(corners))]
            spots = corners[:_GLASS_PATCHES]
            survey = Survey.of_glass(canvas.region(x, y, patch, _PATCH_SIDE) for x, y in spots)
            tiles = (
                canvas.region(*corner, span, self.side)
                for corner in corners
                if not self._is_bare(canvas, survey, corner)
            )
            stained = (tile for tile in tiles if survey.verdict(tile) != "glass")
            return survey.with_tissue(list(islice(stained, _SURVEYED_TILES)))


@dataclass(frozen=True)
class LargeImage(Section):
    """A plain image that is cut like a slide, into tiles of `tile` pixels."""

    source: Still
    tile: int
    scale: float = 1  # the image's pixels for each of a tile's

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def side(self) -> int:
        return self.tile

    @property
    def span(self) -> int:
        return self.span_at(self.scale)

    def opened(self) -> AbstractContextManager[Canvas]:
        return opened_still(self.source, "RGB")

    def digest(self) -> str:
        return digest_of(self.source.digest(), self.span, self.tile)


def white_tile() -> bytes:
    """What stands for a picture that a model is to withhold."""
    return to_bytes(Image.new("RGB", (_PATCH_SIDE,) * 2, "white"))


def grid(size: tuple[int, int], span: int) -> list[Corner]:
    """The top left corners of the whole squares in a picture, row by row."""
    columns, rows = (range(0, side - span + 1, span) for side in size)
    return [(x, y) for y, x in product(rows, columns)]


def digest_of(*parts: object) -> str:
    """The digest of a picture that is made from another."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def resized(image: Image.Image, side: int) -> Image.Image:
    """A square image at this side. A side of 0 leaves it as it is."""
    if side in (0, image.width):
        return image
    return image.resize((side, side), Image.Resampling.BILINEAR)


@contextmanager
def opened_still(source: Still, mode: str | None = None) -> Iterator[Canvas]:
    """A plain image as a canvas."""
    image = source.image()
    image = image if mode in (None, image.mode) else image.convert(mode)

    def overview(side: int) -> Image.Image:
        scale = min(1, side / max(image.size))
        size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
        return image.resize(size, Image.Resampling.BOX)

    def region(x: int, y: int, span: int, side: int) -> Image.Image:
        return resized(image.crop((x, y, x + span, y + span)), side)

    yield Canvas(image.size, region, overview)
