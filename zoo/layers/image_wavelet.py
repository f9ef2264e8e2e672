"""One level of the Haar wavelet transform."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("oncozoo")
class Haar(keras.layers.Layer):
    """Halves each side. An odd side repeats its last pixel.

    The result is the approximation, scaled to the input's range. With `details` it is all four
    bands, unscaled, along the channels: approximation, horizontal, vertical and diagonal.

    Example:
        >>> Haar(details=True)(tf.zeros((1, 8, 8, 3))).shape.as_list()
        [1, 4, 4, 12]
    """

    def __init__(self, details: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.details = details

    def call(self, images: tf.Tensor) -> tf.Tensor:
        odd = tf.shape(images) % 2
        even = tf.pad(images, [[0, 0], [0, odd[1]], [0, odd[2]], [0, 0]], "SYMMETRIC")
        # The four pixels of each 2 x 2 block, row by row.
        a, b, c, d = tf.split(tf.nn.space_to_depth(even, 2), 4, axis=-1)
        if self.details:
            bands = tf.concat([a + b + c + d, a + b - c - d, a - b + c - d, a - b - c + d], -1) / 2
        else:
            bands = (a + b + c + d) / 4
        return tf.ensure_shape(bands, self.compute_output_shape(images.shape))

    def compute_output_shape(self, shape: Any) -> tuple[int | None, ...]:
        sides = (side and (side + 1) // 2 for side in shape[1:3])
        return (shape[0], *sides, shape[3] * (4 if self.details else 1))
