"""Stain normalisation by Reinhard et al. 2001, "Color transfer between images"."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

# The paper's matrices: from RGB to cone responses, and from their logarithms to l-alpha-beta.
_LMS = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]])
_LAB = np.array([[1, 1, 1], [1, 1, -2], [1, -1, 0]]) / np.sqrt([[3], [6], [2]])
_FLAT = 1e-4  # a channel that varies less than this is blank, and is not stretched
_MOST_LOG = 4.0  # far beyond white, which is 2.4, and small enough not to overflow

# Of the tissue tiles in OpenSlide's test slide CMU-1 (CC0): H&E that is in nobody's cohort.
MEAN = (3.7147, -0.0468, 0.0173)
SD = (0.4273, 0.0695, 0.0188)


@keras.saving.register_keras_serializable("oncozoo")
class Reinhard(keras.layers.Layer):
    """Gives each RGB image (0 to 255) this mean and spread in the l-alpha-beta colour space.

    Example:
        >>> reference = np.random.default_rng(0).uniform(60, 220, (16, 16, 3)).astype("float32")
        >>> np.allclose(Reinhard.like(reference)(reference[None])[0], reference, atol=0.1)
        True
    """

    def __init__(
        self, mean: Sequence[float] = MEAN, sd: Sequence[float] = SD, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.mean, self.sd = tuple(map(float, mean)), tuple(map(float, sd))

    @classmethod
    def like(cls, image: np.ndarray) -> Self:
        """The layer whose target is this reference image."""
        lab = _to_lab(tf.constant(image, tf.float32)).numpy().reshape(-1, 3).astype(float)
        return cls(lab.mean(axis=0).tolist(), lab.std(axis=0).tolist())

    def call(self, images: tf.Tensor) -> tf.Tensor:
        lab = _to_lab(images)
        lab -= lab[:, :1, :1]  # so that the sums below stay exact on a blank tile
        lab -= _mean(lab)
        sd = tf.sqrt(_mean(tf.square(lab)))
        gain = tf.where(sd > _FLAT, tf.constant(tuple(self.sd)) / tf.maximum(sd, _FLAT), 0.0)
        logs = _mix(lab * gain + tf.constant(tuple(self.mean)), _LAB.T)
        lms = tf.exp(tf.minimum(logs, _MOST_LOG) * np.log(10))
        return tf.clip_by_value(_mix(lms, np.linalg.inv(_LMS)), 0, 255)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mean": list(self.mean), "sd": list(self.sd)}


def _to_lab(rgb: tf.Tensor) -> tf.Tensor:
    return _mix(tf.math.log(tf.maximum(_mix(rgb, _LMS), 1.0)), _LAB / np.log(10))


def _mix(pixels: tf.Tensor, matrix: np.ndarray) -> tf.Tensor:
    return tf.tensordot(pixels, matrix.T.astype(np.float32), 1)


def _mean(images: tf.Tensor) -> tf.Tensor:
    """Rows first: one float32 sum over a whole image loses digits."""
    return tf.reduce_mean(tf.reduce_mean(images, 1, keepdims=True), 2, keepdims=True)
