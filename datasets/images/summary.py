"""The few facts about an image that are kept after it has been decoded once."""

import hashlib
from typing import NamedTuple

import numpy as np
from PIL import Image

THUMBNAIL_SIDE = 32  # 1 KB a picture, and enough detail to tell two fields of one tissue apart
_MASK_SHADES = 8  # a mask has one shade for each kind of region
_MASK_FLATNESS = 0.95  # the share of pixels that equal their neighbour, in a mask of many regions
_SAMPLED_ROWS = 64  # enough to estimate that share
_MID_GREY = 128
_GREY_CHROMA = 4  # grey levels between channels, which compression can add to a grey image
_COLOURED_MARKS = 0.02  # of the pixels: a grey scan may bear coloured text or calipers


class Summary(NamedTuple):
    """An image's identity, and the evidence on whether it is a copy or a mask."""

    digest: str  # of the pixels, whatever format holds them
    size: tuple[int, int]  # width and height
    thumbnail: np.ndarray  # grey uint8, THUMBNAIL_SIDE square
    blank: bool  # every pixel has the same colour
    mask_like: bool  # it consists of flat regions, of which one is dark
    grey: bool  # it has no colour, as a film or a scan


def summarise(image: Image.Image) -> Summary:
    """The summary of 8-bit grey or RGB pixels."""
    rgb = (image if image.mode == "RGB" else image.convert("RGB")).tobytes()
    digest = hashlib.sha256(rgb)
    digest.update(repr(image.size).encode())
    grey = image if image.mode == "L" else image.convert("L")
    thumbnail = grey.resize((THUMBNAIL_SIDE,) * 2, Image.Resampling.BILINEAR, reducing_gap=3)
    blank = rgb.startswith(memoryview(rgb)[3:])  # each pixel equals the one before it
    size = min(image.width, _SAMPLED_ROWS), min(image.height, _SAMPLED_ROWS)
    sampled = np.asarray(image.resize(size, Image.Resampling.NEAREST).convert("RGB"))
    is_grey = bool(np.mean(np.ptp(sampled, axis=2) > _GREY_CHROMA) < _COLOURED_MARKS)
    facts = np.asarray(thumbnail), blank, _mask_like(grey), is_grey
    return Summary(digest.hexdigest(), image.size, *facts)


def _mask_like(grey: Image.Image) -> bool:
    """Bare glass can be flat too, but it has no dark region."""
    size = grey.width, min(grey.height, _SAMPLED_ROWS)
    rows = np.asarray(grey.resize(size, Image.Resampling.NEAREST))
    if rows.min() >= _MID_GREY:
        return False
    if np.count_nonzero(np.bincount(rows.ravel())) <= _MASK_SHADES:
        return True
    return int(np.count_nonzero(rows[:, 1:] == rows[:, :-1])) >= _MASK_FLATNESS * rows.size
