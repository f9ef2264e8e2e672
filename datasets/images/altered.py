"""A picture's first tiles, changed as another laboratory or another objective would change them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from PIL import Image, ImageFilter

from oncozoo.datasets.images.pixels import decode, to_bytes
from oncozoo.datasets.images.tiling import digest_of
from oncozoo.datasets.modalities import Picture, Tile

Change = Callable[[Image.Image, np.random.Generator], Image.Image]

ZOOM = 2  # the step from one objective to the next
_BLUR = 0.6, 1.6  # pixels: from another scanner's optics to a slight miss of the focus
_STAIN = 0.2  # the spread of each stain's log strength; the lamp's colour varies an eighth as much
# The optical densities of haematoxylin, eosin and DAB (Ruifrok and Johnston 2001).
_STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])


def blurred(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Slightly out of focus."""
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(*_BLUR)))


def restained(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """With more or less of each stain, under another lamp. A grey image gets another exposure."""
    strengths = np.exp(rng.normal(0, _STAIN, 3))
    pixels = np.asarray(image.convert("RGB"))
    if (pixels == pixels[..., :1]).all():
        return Image.fromarray(np.uint8(255 * (pixels / 255) ** strengths[0] + 0.5))
    mixing = np.linalg.inv(_STAINS) @ np.diag(strengths) @ _STAINS
    density = -np.log((pixels + np.float32(1)) / 256) @ mixing.astype(np.float32)
    light = 256 * np.exp(rng.normal(0, _STAIN / 8, 3).astype(np.float32) - density) - 1
    return Image.fromarray(np.uint8(light.clip(0, 255) + 0.5))


def zoomed_in(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Its middle, at the same size."""
    low, high = (1 - 1 / ZOOM) / 2, (1 + 1 / ZOOM) / 2
    box = image.width * low, image.height * low, image.width * high, image.height * high
    return image.resize(image.size, Image.Resampling.LANCZOS, box)


def zoomed_out(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Shrunk, and mirrored to fill the same size."""
    small = np.asarray(image.convert("RGB").reduce(ZOOM))
    margins = (0, image.height - small.shape[0]), (0, image.width - small.shape[1]), (0, 0)
    return Image.fromarray(np.pad(small, margins, "symmetric"))


MILD: tuple[Change, ...] = (blurred, restained)  # a model should answer these as it did
ZOOMS: tuple[Change, ...] = (zoomed_in, zoomed_out)  # and should withhold these


@dataclass(frozen=True)
class Altered:
    """The first `count` tiles of a picture, each under all of `MILD` and then all of `ZOOMS`."""

    source: Picture
    count: int

    @property
    def name(self) -> str:
        return self.source.name

    def digest(self) -> str:
        return digest_of(self.source.digest(), "altered", self.count)

    def tiles(self) -> Iterator[bytes]:
        rng = np.random.default_rng(int(self.source.digest()[:16], 16))
        for tile in islice(self.source.tiles(), self.count):
            image = decode(tile)
            yield from (to_bytes(change(image, rng)) for change in (*MILD, *ZOOMS))

    def located_tiles(self) -> Iterator[Tile]:
        return map(Tile, self.tiles())
