"""Grad-CAM (Selvaraju et al. 2017): the parts of an image that speak for a prediction."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from matplotlib import colormaps
from PIL import Image

from oncozoo.datasets.images import Encoded
from oncozoo.layers.efficientnet import Backbone
from oncozoo.layers.image_moments import Moments
from oncozoo.layers.nesting import nested_layers
from oncozoo.outcomes import KINDS

_SHOWN = 448  # pixels on the longer side: the most that the backbone sees of a square image
_MIN_SIDE = 3  # a smaller map says too little about where
_OPACITY = 0.65  # of the strongest colour, under which the tissue still shows


def explain(model: keras.Model, modality: str, image_bytes: bytes, class_index: int) -> bytes:
    """Draws an image with its map over it: clear where it says little, yellow where most.

    Args:
        model: A trained model's `keras`.
        modality: The name of its image input.
        image_bytes: The content of an image file.
        class_index: The position of the class to explain, or 0 for a risk or a measured value.

    Returns:
        The content of a PNG file.

    Example:
        >>> from oncozoo.vision.encoders import backbone_encoder
        >>> data = keras.Input((), dtype="string", name="slide")
        >>> p = keras.layers.Dense(2, "softmax")(backbone_encoder()(data))
        >>> model = keras.Model({"slide": data}, {"probabilities": p})
        >>> Image.new("RGB", (64, 32), "pink").save(png := io.BytesIO(), "PNG")
        >>> Image.open(io.BytesIO(explain(model, "slide", png.getvalue(), 1))).size
        (448, 224)
    """
    picture = Encoded(image_bytes)
    image = picture.image().convert("RGB")
    image = image.resize([max(1, round(side * _SHOWN / max(image.size))) for side in image.size])
    small = heat_map(model, modality, next(picture.tiles()), class_index)
    enlarged = Image.fromarray(small).resize(image.size, Image.Resampling.BICUBIC)
    heat = np.asarray(enlarged).clip(0, 1)
    colour = colormaps["viridis"](0.5 + heat / 2)[..., :3] * 255  # green to yellow: unlike H&E
    cover = _OPACITY * heat[..., None]
    shown = (1 - cover) * np.asarray(image) + cover * colour
    Image.fromarray(shown.astype(np.uint8)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def heat_map(model: keras.Model, modality: str, image_bytes: bytes, class_index: int) -> np.ndarray:
    """From 0 to 1, how much more than the image's average each region speaks for the class.

    It is taken at the last feature maps that the image reaches, or summed over the stages that
    `backbone_encoder` pools. Other modalities count as missing.
    """
    names = [tensor.name for tensor in model.inputs]
    if modality not in names:
        raise ValueError(f"The model has no input {modality!r}, only {', '.join(names)}.")
    with tf.GradientTape() as tape, _recording(model, tape) as blank_maps:
        _support(model, modality, b"", class_index)
    with tf.GradientTape() as tape, _recording(model, tape) as maps:
        support = _support(model, modality, image_bytes, class_index)
    pooled: list[np.ndarray] = []
    convolved: list[np.ndarray] = []
    slopes = tape.gradient(support, [x for _, x in maps]) if maps else []
    for (layer, x), slope in zip(maps, slopes, strict=True):
        if slope is None or any(np.array_equal(x, other) for _, other in blank_maps):
            continue  # another modality's maps
        x, slope = (tf.cast(tensor[0], tf.float32).numpy() for tensor in (x, slope))
        if isinstance(layer, Moments):  # a spread's gradient differs from place to place
            pooled.append(((x - x.mean(axis=(0, 1))) * slope).sum(axis=-1))
        elif min(x.shape[:2]) >= _MIN_SIDE or not convolved:
            convolved.append(x @ slope.mean(axis=(0, 1)))
    parts = pooled or convolved[-1:] or [np.zeros((1, 1), np.float32)]
    grid = parts[len(parts) // 2].shape[::-1]
    evidence = sum(
        np.asarray(Image.fromarray(part * part.size).resize(grid, Image.Resampling.BILINEAR))
        for part in parts
    )
    heat = np.maximum(evidence - np.mean(evidence), 0)
    return heat / (heat.max() or 1)


def _support(model: keras.Model, modality: str, data: bytes, column: int) -> tf.Tensor:
    """The number that the map explains, for this image alone."""

    def value(tensor: keras.KerasTensor) -> tf.Tensor:
        shape = [side or 1 for side in tensor.shape]
        if tensor.dtype == "string":
            return tf.fill(shape, data if tensor.name == modality else b"")
        return tf.fill(shape, tf.constant(np.nan, tensor.dtype))

    outputs = model(keras.tree.map_structure(value, model.input), training=False)
    kind = next(kind for kind in KINDS.values() if kind.output in outputs)
    return kind.support(outputs[kind.output][0], column)


@contextmanager
def _recording(model: keras.Model, tape: tf.GradientTape) -> Iterator[list[tuple[Any, tf.Tensor]]]:
    """Collects what leaves each convolution and enters each `Moments`, in the order they run."""
    maps = []

    def keep(layer: keras.layers.Layer, x: tf.Tensor) -> tf.Tensor:
        maps.append((layer, x := tf.identity(x)))
        tape.watch(x)
        return x

    def recording_call(
        layer: keras.layers.Layer, call: Callable[..., tf.Tensor]
    ) -> Callable[..., Any]:
        if isinstance(layer, Moments):
            return lambda x: call(keep(layer, x))
        return lambda x: keep(layer, call(x))

    kinds = Backbone | Moments | keras.layers.Conv2D
    layers = {layer for layer in nested_layers(model) if isinstance(layer, kinds)}
    for layer in layers:
        vars(layer)["call"] = recording_call(layer, layer.call)
    try:
        yield maps
    finally:
        for layer in layers:
            del vars(layer)["call"]
