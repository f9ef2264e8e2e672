"""Encoders: frozen models from encoded image bytes to one array. None learns from a cohort."""

import os
from collections.abc import Sequence

import keras

from oncozoo.layers.image_decode import EachImage
from oncozoo.layers.image_size import FitArea, Grey, Square
from oncozoo.vision.backbone import BLOCKS, Backbone
from oncozoo.vision.pooling import StageMoments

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
    least: int = 96,
    most: int = 448,
    name: str | None = None,
) -> keras.Model:
    """1,536 texture features of EfficientNet-B0, pooled over the whole image: nothing is cropped.

    The image keeps its proportions and its size, unless its area is under `least` squared or over
    `most` squared. `filters` apply at that size.
    """
    return encoder([FitArea(least, most), *filters, StageMoments(weights)], name=name)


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
