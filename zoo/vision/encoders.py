"""Encoders: frozen models from encoded image bytes to one array. None learns from a cohort."""

import os
from collections.abc import Sequence

import keras

from oncozoo.datasets.errors import InputError
from oncozoo.layers.efficientnet import BLOCKS, Backbone
from oncozoo.layers.image_decode import EachImage
from oncozoo.layers.image_moments import StageMoments
from oncozoo.layers.image_size import FitArea, Square
from oncozoo.vision.pretrained import Source, is_other_model, open_pretrained

Filters = Sequence[keras.layers.Layer]
Weights = str | os.PathLike[str] | None


def encoder(steps: Filters, dtype: str = "float32", name: str | None = None) -> keras.Model:
    """Builds a model that decodes each image and takes it through `steps`.

    Args:
        steps: Layers on float pixels from 0 to 255, which end in one shape for every image.
        dtype: The type of the result: "float32", or "uint8" for pixels.
        name: The model's name.

    Returns:
        A frozen model on a batch of image bytes. An empty string gives finite values.

    Example:
        >>> encoder([Square(16)]).output.shape
        (None, 16, 16, 3)
    """
    data = keras.Input((), dtype="string")
    return keras.Model(data, EachImage(steps, dtype)(data), name=name, trainable=False)


def backbone_encoder(
    weights: Source | None = None,
    *,
    filters: Filters = (),
    least: int = 96,
    most: int = 448,
    name: str | None = None,
) -> keras.Model:
    """1,536 texture features of EfficientNet-B0, pooled over the whole image: nothing is cropped.

    Args:
        weights: A local file of the backbone's weights, in place of the public one. Or another
            model in the backbone's place, which is given squares of its own size: a Keras model, a
            .keras file, a KerasHub preset such as "hf://OWNER/NAME", or an `EncoderRecord` in JSON.
        filters: Layers that apply after resizing.
        least: An image whose area is under this squared is enlarged, in its proportions.
        most: An image whose area is over this squared is shrunk, in its proportions.
        name: The model's name.

    Returns:
        A frozen model on a batch of image bytes.

    Example:
        >>> backbone_encoder().output.shape
        (None, 1536)
    """
    if weights is not None and is_other_model(weights):
        model = open_pretrained(weights)
        return encoder([Square(model.record["size"]), *filters, model], name=name)
    return encoder([FitArea(least, most), *filters, StageMoments(weights)], name=name)


def map_encoder(
    stop: int = BLOCKS,
    size: int = 224,
    weights: Weights = None,
    *,
    filters: Filters = (),
    name: str | None = None,
) -> keras.Model:
    """The feature maps that enter block `stop`, for a head that fine-tunes from there on.

    Args:
        stop: The first block that the encoder leaves out.
        size: The side of the square that images are resized to.
        weights: A local file of the backbone's weights, in place of the public one.
        filters: Layers that apply after resizing.
        name: The model's name.

    Returns:
        A frozen model on a batch of image bytes.

    Example:
        >>> map_encoder(13).output.shape
        (None, 7, 7, 192)
    """
    if is_other_model(weights):
        raise InputError(f"Only EfficientNet-B0 is fine-tuned, not {weights}. Keep it frozen.")
    return encoder([Square(size), *filters, Backbone(0, stop, weights)], name=name)


def pixel_encoder(size: int, *, filters: Filters = (), name: str | None = None) -> keras.Model:
    """An image's pixels as uint8, for a network that is trained from scratch.

    Args:
        size: The side of the square that images are resized to.
        filters: Layers that apply after resizing.
        name: The model's name.

    Returns:
        A frozen model on a batch of image bytes.

    Example:
        >>> pixel_encoder(32).output.shape
        (None, 32, 32, 3)
    """
    return encoder([Square(size), *filters], "uint8", name)
