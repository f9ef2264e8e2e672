"""Encoders: frozen models from encoded image bytes to one array. None learns from a cohort."""

import os
from collections.abc import Sequence

import keras

from oncozoo.layers.image_decode import EachImage
from oncozoo.layers.image_size import FitArea, Grey, Square
from oncozoo.vision.backbone import BLOCKS, Backbone

Filters = Sequence[keras.layers.Layer]
Weights = str | os.PathLike[str] | None


def encoder(steps: Filters, dtype: str = "float32", name: str | None = None) -> keras.Model:
    """Decodes each image and takes it through `steps`. An empty string gives finite values."""
    data = keras.Input((), dtype="string")
    return keras.Model(data, EachImage(steps, dtype)(data), name=name, trainable=False)


def backbone_encoder(
    weights: Weights = None,
    *,
    filters: Filters = (),
    least: int = 224,
    most: int = 448,
    name: str | None = None,
) -> keras.Model:
    """EfficientNet-B0's 1,280 features, averaged over the whole image: nothing is cropped.

    The image keeps its proportions, and is enlarged to an area of `least` squared or shrunk to
    `most` squared. `filters` then apply.
    """
    pool = keras.layers.GlobalAveragePooling2D(dtype="float32")
    return encoder([FitArea(least, most), *filters, Backbone(weights=weights), pool], name=name)


def map_encoder(
    stop: int = BLOCKS,
    size: int = 224,
    weights: Weights = None,
    *,
    filters: Filters = (),
    name: str | None = None,
) -> keras.Model:
    """The feature maps that enter block `stop`, for a head that fine-tunes from there on."""
    return encoder([Square(size), *filters, Backbone(0, stop, weights)], name=name)


def pixel_encoder(
    size: int, *, channels: int = 3, filters: Filters = (), name: str | None = None
) -> keras.Model:
    """uint8 pixels, `size` a side, in colour or (with one channel) grey, after `filters`."""
    grey = [Grey()] if channels == 1 else []
    return encoder([Square(size), *grey, *filters], "uint8", name)
