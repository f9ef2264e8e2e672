"""Telling a slide's tissue from glass, pen marks and blur."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from PIL import Image

Verdict = Literal["tissue", "glass", "pen", "blur"]

MIN_TISSUE = 0.25  # of a tile: keeps the edge of a section, and drops specks on the glass
_LEAST_CHROMA = 15  # grey levels between channels; glass and compression noise stay below it
_MOST_INK = 0.03  # of a tile: a thin stroke across it covers more
_INK_AS_STAIN = 0.8  # where this share of the tiles has ink's colours, a stain has them: trichrome
_INK_BLOCK = 24  # pixels
_PALEST_INK = 130  # in red, which ink absorbs and a greenish lamp does not
# Thin blue ink over tissue has so much more blue than red. Nuclei may too, but they also have so
# much more red than green.
_THIN_BLUE, _NUCLEI_RED = 75, 20
_FLAT = 4  # grey levels; sensor and compression noise vary less, and tissue varies more
_DARKEST_GLASS = 150
_TINT = 8  # grey levels between channels, from which glass is corrected to neutral
_LEAST_GLASS = 0.05  # of the sampled patches; fewer may be flat parts of the tissue
_LAG = 8  # pixels, about a nucleus's radius: blur leaves differences over this distance
_BLURRED = 0.55  # of the slide's usual sharpness; tissue of any texture stays above it
_ROW_STEP = 8  # every eighth row of a tile is enough to judge it


def tissue_share(image: Image.Image) -> float:
    """The share of stained pixels. Glass, and the black outside a scan, have no colour."""
    return float(_is_stained(*(np.asarray(band) for band in image.split())).mean())


@dataclass(frozen=True)
class Survey:
    """What a sample of one slide shows, against which each of its tiles is judged."""

    tint: tuple[float, ...] = ()  # the colour of its glass, if that is not neutral
    tints_tissue: bool = False  # whether the tissue has that tint too, as from a yellow lamp
    sharpness: float = 0  # of its better tiles
    has_pen: bool = True  # false where the stain itself is green or blue

    @classmethod
    def of_glass(cls, patches: Iterable[Image.Image]) -> Self:
        """From small patches all over the slide, of which the bright and flat ones are glass."""
        pixels = np.array([np.asarray(patch).reshape(-1, 3) for patch in patches], np.float32)
        colours = pixels.mean(axis=1)
        is_glass = (pixels.std(axis=1).max(axis=1) < _FLAT) & (colours.min(axis=1) > _DARKEST_GLASS)
        is_glass &= colours.min(axis=1) < 255  # pure white fills what was not scanned
        if is_glass.mean() < _LEAST_GLASS:
            return cls()
        glass = np.median(colours[is_glass], axis=0)
        return cls(tuple(glass.tolist()) if np.ptp(glass) > _TINT else ())

    def with_tissue(self, tiles: list[Image.Image]) -> Self:
        """The survey completed from some tiles that are not glass."""
        if not tiles:
            return self
        rows = [_sampled_rows(self.balanced(tile)) for tile in tiles]
        is_inked = np.array([_ink_share(*bands) > _MOST_INK for bands in rows])
        is_textured = np.array([_texture(*bands) > _FLAT for bands in rows])
        has_pen = bool(is_inked[is_textured].sum() <= _INK_AS_STAIN * is_textured.sum())
        sharpness = np.quantile([_sharpness(*bands) for bands in rows], 0.75)
        # Under a tint that covers the tissue, none of that can be brighter than the glass.
        brightest = np.quantile([_sampled_rows(tile) for tile in tiles], 0.999, axis=(0, 2, 3))
        tints = bool(self.tint) and bool((brightest < np.add(self.tint, 2 * _TINT)).all())
        return replace(self, tints_tissue=tints, sharpness=float(sharpness), has_pen=has_pen)

    def balanced(self, image: Image.Image) -> Image.Image:
        """The image without the tint of the slide's glass."""
        if not self.tint:
            return image
        table = np.minimum(np.outer(max(self.tint) / np.array(self.tint), range(256)).round(), 255)
        return image.point(table.astype(int).ravel().tolist())

    def verdict(self, tile: Image.Image) -> Verdict:
        """What a tile shows."""
        bands = _sampled_rows(self.balanced(tile))
        if _is_stained(*bands).mean() < MIN_TISSUE:
            return "glass"
        if self.has_pen and _ink_share(*bands) > _MOST_INK:
            return "pen"
        # Glass may have a tint of its own, as under a bubble.
        if bands[1].std() < _FLAT and min(band.mean() for band in bands) > _DARKEST_GLASS:
            return "glass"
        return "blur" if _sharpness(*bands) < _BLURRED * self.sharpness else "tissue"


def _sampled_rows(tile: Image.Image) -> list[np.ndarray]:
    rows = tile.resize((tile.width, -(-tile.height // _ROW_STEP)), Image.Resampling.NEAREST)
    return [np.asarray(band).astype(np.int16) for band in rows.split()]


def _is_stained(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> np.ndarray:
    chroma = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    return chroma > _LEAST_CHROMA


def _ink_share(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> float:
    """Haematoxylin, eosin and DAB pass at least as much red as green. Green and blue ink do not.

    Black ink is darker than nuclei in every channel. Red ink looks like blood, and is not found.
    """
    red, green, blue = map(_block_means, (red, green, blue))
    is_green_or_blue = (green - red > _LEAST_CHROMA) | (blue - red > 8 * _LEAST_CHROMA)
    is_green_or_blue |= (blue - red > _THIN_BLUE) & (red - green < _NUCLEI_RED)
    is_black = np.maximum(np.maximum(red, green), blue) < 3 * _LEAST_CHROMA
    return np.count_nonzero(is_green_or_blue & (red < _PALEST_INK) | is_black) / red.size


def _block_means(shades: np.ndarray) -> np.ndarray:
    """Over squares of sampled rows that are narrower than a stroke, and wider than a nucleus."""
    size = -(-shades.shape[1] // _INK_BLOCK), -(-len(shades) * _ROW_STEP // _INK_BLOCK)
    return np.asarray(Image.fromarray(np.float32(shades)).resize(size, Image.Resampling.BOX))


def _texture(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> float:
    """The usual difference between nearby stained pixels. The edges of a stroke do not move it."""
    differences = _differences(green, _is_stained(red, green, blue), _LAG)
    return float(np.median(differences)) if differences.size else 0


def _sharpness(red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> float:
    """Differences between neighbours over those at a distance, in which the contrast cancels."""
    is_stained = _is_stained(red, green, blue)
    near, far = (np.square(_differences(green, is_stained, lag), dtype=float) for lag in (1, _LAG))
    return float(np.sqrt(near.mean() / far.mean())) if near.size and far.any() else 0


def _differences(shades: np.ndarray, is_stained: np.ndarray, lag: int) -> np.ndarray:
    """Between stained pixels so far apart in a row. The edge of the section is left out."""
    return np.abs(shades[:, lag:] - shades[:, :-lag])[is_stained[:, lag:] & is_stained[:, :-lag]]
