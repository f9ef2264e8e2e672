"""Grad-CAM (Selvaraju et al. 2017): the parts of an image that speak for a class."""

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
from oncozoo.vision.backbone import Backbone

_SHOWN = 448
_MIN_SIDE = 3


def explain(model: keras.Model, modality: str, image_bytes: bytes, class_index: int) -> bytes:
    """A PNG of the image with its map over it: clear where it says little, yellow where most."""
    picture = Encoded(image_bytes)
    image = picture.image().convert("RGB")
    image = image.resize([max(1, round(side * _SHOWN / max(image.size))) for side in image.size])
    small = heat_map(model, modality, next(picture.tiles()), class_index)
    heat = np.clip(Image.fromarray(small).resize(image.size, Image.Resampling.BICUBIC), 0, 1)
    colour = colormaps["viridis"](0.5 + heat / 2)[..., :3] * 255  # green to yellow: unlike H&E
    cover = 0.65 * heat[..., None]
    shown = (1 - cover) * np.asarray(image) + cover * colour
    Image.fromarray(shown.astype(np.uint8)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def heat_map(model: keras.Model, modality: str, image_bytes: bytes, class_index: int) -> np.ndarray:
    """From 0 to 1, how much more than the image's average each region speaks for the class.

    It is taken at the last feature maps that the image reaches, with other modalities missing.
    """
    names = [tensor.name for tensor in model.inputs]
    if modality not in names:
        raise ValueError(f"The model has no input {modality!r}, only {', '.join(names)}.")
    with _recording(model, None) as without:
        _probabilities(model, modality, b"")
    with tf.GradientTape() as tape, _recording(model, tape) as maps:
        p = _probabilities(model, modality, image_bytes)
        others = tf.reduce_sum(p * (1 - tf.one_hot(class_index, len(p))))
        odds = tf.math.log(p[class_index] + 1e-30) - tf.math.log(others + 1e-30)
    reached = [x for x in maps if not any(np.array_equal(x, other) for other in without)]
    usable = [
        (x.numpy()[0], slope.numpy()[0])
        for x, slope in zip(reached, tape.gradient(odds, reached) if reached else [], strict=True)
        if slope is not None
    ]
    if not usable:
        return np.zeros((1, 1), np.float32)
    x, slope = ([pair for pair in usable if min(pair[0].shape[:2]) >= _MIN_SIDE] or usable)[-1]
    evidence = x.astype(np.float32) @ slope.astype(np.float32).mean(axis=(0, 1))
    heat = np.maximum(evidence - evidence.mean(), 0)
    return heat / (heat.max() or 1)


def _probabilities(model: keras.Model, modality: str, data: bytes) -> tf.Tensor:
    def value(tensor: keras.KerasTensor) -> tf.Tensor:
        shape = (1, *tensor.shape[1:])
        if tensor.dtype == "string":
            return tf.fill(shape, data if tensor.name == modality else b"")
        return tf.fill(shape, tf.constant(np.nan, tensor.dtype))

    return model(keras.tree.map_structure(value, model.input), training=False)["probabilities"][0]


@contextmanager
def _recording(model: keras.Model, tape: tf.GradientTape | None) -> Iterator[list[tf.Tensor]]:
    """Collects the output of each convolution, in the order that they run."""
    maps: list[tf.Tensor] = []

    def tapped(call: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
        def run(*args: Any, **kwargs: Any) -> tf.Tensor:
            maps.append(output := call(*args, **kwargs))
            if tape:
                tape.watch(output)
            return output

        return run

    layers = [x for x in model._flatten_layers() if isinstance(x, Backbone | keras.layers.Conv2D)]
    for layer in layers:
        vars(layer)["call"] = tapped(layer.call)
    try:
        yield maps
    finally:
        for layer in layers:
            del vars(layer)["call"]
