"""The filter of Van De Ville et al. 2003, "Noise reduction by fuzzy image filtering"."""

from typing import Any

import keras
import tensorflow as tf

_WHITE = 255.0
# Noise is estimated from the range of values in blocks of this side, times this factor.
_BLOCK = 9
_SD_PER_RANGE = 52.1 / _WHITE
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # with their opposites, the eight neighbours


@keras.saving.register_keras_serializable("oncozoo")
class FuzzyFilter(keras.layers.Layer):
    """Smooths each channel along the directions in which it finds no edge. Values are 0 to 255.

    A difference counts as an edge from `alpha` times the image's own noise level upwards.

    Example:
        >>> float(tf.reduce_max(FuzzyFilter()(tf.fill((1, 18, 18, 3), 90.0))))
        90.0
    """

    def __init__(self, alpha: float = 2.0, passes: int = 2, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.alpha, self.passes = alpha, passes

    def call(self, images: tf.Tensor) -> tf.Tensor:
        for _ in range(self.passes):
            images += _correction(images, self.alpha * _noise(images))
        return images

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape


def _noise(images: tf.Tensor) -> tf.Tensor:
    """Each channel's noise level, from the range of its most even fifth of blocks."""
    ranges = sum(tf.nn.max_pool2d(x, _BLOCK, _BLOCK, "VALID") for x in (images, -images))
    ranges = tf.sort(tf.reshape(ranges, (tf.shape(images)[0], -1, images.shape[-1])), axis=1)
    return ranges[:, (tf.shape(ranges)[1] - 1) // 5][:, None, None] * _SD_PER_RANGE


def _correction(images: tf.Tensor, limit: tf.Tensor) -> tf.Tensor:
    """The mean pull of a pixel's eight neighbours.

    The pull of q on p is minus that of p on q, so four directions give all eight.
    """
    size = tf.shape(images)
    padded = tf.pad(images, [[0, 0], [3, 3], [3, 3], [0, 0]], "REFLECT")
    top = _WHITE * tf.sign(limit)
    slope = tf.math.divide_no_nan(_WHITE, limit)

    def window(x: tf.Tensor, margin: int, dy: int = 0, dx: int = 0) -> tf.Tensor:
        """Of `x`, which has one pixel more margin, the part moved by (dy, dx)."""
        sides = (-1, size[1] + 2 * margin, size[2] + 2 * margin, -1)
        return tf.slice(x, (0, 1 + dy, 1 + dx, 0), sides)

    centre, pulls = window(padded, 2), []
    for dy, dx in _DIRECTIONS:
        step = window(padded, 2, dy, dx) - centre
        height = tf.abs(step)
        here, left, right = (window(height, 1, side * dx, -side * dy) for side in (0, 1, -1))
        median = tf.maximum(tf.minimum(left, right), tf.minimum(tf.maximum(left, right), here))
        bound = tf.nn.relu(top - median * slope)
        pull = tf.maximum(tf.minimum(window(step, 1), bound), -bound)
        pulls.append(window(pull, 0) - window(pull, 0, -dy, -dx))
    return tf.ensure_shape(tf.add_n(pulls) / 8, images.shape)
