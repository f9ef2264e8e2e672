"""What training needs to know of a cohort's tiles, beside their encoded values."""

from collections.abc import Callable
from dataclasses import replace

import keras
import numpy as np
from PIL import Image

from oncozoo.datasets.images import Encoded
from oncozoo.datasets.images.altered import MILD, ZOOMS, Altered
from oncozoo.datasets.images.pixels import to_bytes
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.datasets.modalities import Images, Picture
from oncozoo.learning.tiles import Bags, Examples
from oncozoo.vision.cache import encode

ALTERED_TILES = 48  # whatever the cohort's size: the changes differ little from tile to tile
_MOST_FROM_ONE = 4  # of those tiles, from one picture
_BLANKS = ("white", "black", (240, 238, 242))  # the last is a scanner's bare glass
_BLANK_SIDE = 96


def encode_described(
    encoder: keras.Model, images: Images, encode_rows: Callable[[Images], Bags]
) -> Bags:
    """The bags of some images, with each tile's picture, its share of lesion, and `Examples`.

    Args:
        encoder: A frozen model from image bytes to one array.
        images: Each sample's pictures.
        encode_rows: Applies that encoder to every tile, here or on a cluster.

    Returns:
        The bags.
    """
    pictures = [picture for bag in images.pictures for picture in bag]
    bags = encode_rows(replace(images, pictures=tuple((picture,) for picture in pictures)))
    if not pictures:
        return bags
    counts = [len(bag) for bag in images.pictures]
    samples = np.repeat(np.arange(len(counts)), counts)
    places = np.concatenate([np.arange(count) for count in counts])
    starts = np.searchsorted(bags.owners, np.arange(len(pictures) + 1))
    return bags._replace(
        owners=samples[bags.owners],
        pictures=places[bags.owners],
        lesions=_lesion_shares(pictures, np.split(bags.positions, starts[1:-1])),
        examples=_examples(encoder, pictures, starts),
    )


def _lesion_shares(pictures: list[Picture], positions: list[np.ndarray]) -> np.ndarray | None:
    def shares(picture: Picture, corners: np.ndarray) -> np.ndarray:
        if not isinstance(picture, Tiled) or picture.lesions is None:
            return np.full(len(corners), np.nan)
        if not picture.lesions:
            return np.zeros(len(corners))
        with picture.opened() as canvas:
            return picture.lesions.cover(canvas.size, corners, picture.span)

    if not any(isinstance(picture, Tiled) and picture.lesions for picture in pictures):
        return None
    return np.concatenate(list(map(shares, pictures, positions)))


def _examples(encoder: keras.Model, pictures: list[Picture], starts: np.ndarray) -> Examples:
    """Only vectors are altered: a network that is trained on pixels learns its own features."""
    blanks = [Encoded(to_bytes(Image.new("RGB", (_BLANK_SIDE,) * 2, c))) for c in _BLANKS]
    count = min(len(pictures), ALTERED_TILES) if len(encoder.output.shape) == 2 else 0
    chosen = np.linspace(0, len(pictures) - 1, count).round().astype(int)
    each = min(_MOST_FROM_ONE, ALTERED_TILES // max(count, 1))
    altered = [Altered(pictures[i], each) for i in chosen]
    values, _ = encode(encoder, Images(((*blanks, *altered),)))
    tiles = [tile for i in chosen for tile in range(starts[i], starts[i + 1])[:each]]
    shape = len(tiles), len(MILD) + len(ZOOMS), *values.shape[1:]
    changed = np.asarray(values[len(blanks) :]).reshape(shape)
    return Examples(
        np.asarray(values[: len(blanks)]),
        np.array(tiles, int),
        *np.split(changed, [len(MILD)], axis=1),
    )
