"""Resizing, with the smoothing that shrinking needs."""

from typing import Any

import keras
import tensorflow as tf

Shape = tuple[int | None, ...]


def _resize(images: tf.Tensor, size: Any) -> tf.Tensor:
    """Float32 from any type. Shrinking averages the pixels covered; enlarging is bilinear."""
    resized = tf.cond(
        tf.reduce_any(tf.shape(images)[1:3] > size),
        lambda: tf.image.resize(images, size, "area"),
        lambda: tf.image.resize(images, size),
    )
    return tf.ensure_shape(resized, (images.shape[0], None, None, images.shape[3]))


@keras.saving.register_keras_serializable("oncozoo")
class Square(keras.layers.Layer):
    """The whole image, stretched or shrunk to `size` pixels a side.

    Example:
        >>> Square(8)(tf.zeros((1, 20, 30, 3))).shape.as_list()
        [1, 8, 8, 3]
    """

    def __init__(self, size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = size

    def call(self, images: tf.Tensor) -> tf.Tensor:
        resized = _resize(images, (self.size, self.size))
        return tf.ensure_shape(resized, self.compute_output_shape(images.shape))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.size, self.size, shape[3])


@keras.saving.register_keras_serializable("oncozoo")
class FitArea(keras.layers.Layer):
    """The whole image in its own proportions, with an area from `least` squared to `most` squared.

    Sides become multiples of `multiple`, so that a network meets few shapes and pads none.

    Example:
        >>> FitArea(96, 128)(tf.zeros((1, 128, 512, 3))).shape.as_list()
        [1, 64, 256, 3]
    """

    def __init__(self, least: int, most: int, multiple: int = 32, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.least, self.most, self.multiple = least, most, multiple

    def call(self, images: tf.Tensor) -> tf.Tensor:
        sides = tf.cast(tf.shape(images)[1:3], tf.float32)
        side = tf.sqrt(tf.reduce_prod(sides))
        steps = sides * tf.clip_by_value(side, self.least, self.most) / side / self.multiple
        steps = tf.clip_by_value(tf.round(steps), 1, (self.most // self.multiple) ** 2)
        return _resize(images, tf.cast(steps, tf.int32) * self.multiple)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], None, None, shape[3])


@keras.saving.register_keras_serializable("oncozoo")
class Grey(keras.layers.Layer):
    """The mean of the colour channels, repeated `channels` times."""

    def __init__(self, channels: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.channels = channels

    def call(self, images: tf.Tensor) -> tf.Tensor:
        return tf.tile(tf.reduce_mean(images, -1, keepdims=True), (1, 1, 1, self.channels))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (*shape[:3], self.channels)
