"""Pooling for a slide or film in which a few tiles decide."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from oncozoo.layers.bags import MeanPooling, Pooling

# A sure finding outweighs seven clear tiles. So an eighth of a slide decides, and the few false
# alarms that any classifier of tiles gives do not.
FINDING_WEIGHT = 7.0
LARGEST_SCORE = 500.0  # its exponential, summed over any slide, is still a float64


@keras.saving.register_keras_serializable("oncozoo")
class FindingPooling(MeanPooling):
    """The mean of the tiles' probabilities, weighted towards tiles of the classes `findings`.

    Example:
        >>> tiles = tf.constant([[1.0, 0.0]] * 3 + [[0.0, 1.0]])
        >>> FindingPooling([1])([tiles, tf.zeros(4, "int32")]).numpy().round(1)
        array([[0.3, 0.7]], dtype=float32)
    """

    def __init__(self, findings: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.findings = list(findings)

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        chance = tf.reduce_sum(tf.gather(values, self.findings, axis=1), 1, keepdims=True)
        return super().terms(values) * tf.cast(FINDING_WEIGHT**chance, tf.float64)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "findings": self.findings}


@keras.saving.register_keras_serializable("oncozoo")
class SoftMaximum(Pooling):
    """The logarithm of the summed exponentials. Clear tiles do not lower it, however many they are.

    Example:
        >>> scores = tf.constant([[0.0], [0.0], [10.0]])
        >>> round(float(SoftMaximum()([scores, tf.zeros(3, "int32")])[0, 0]), 2)
        10.0
    """

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        return tf.exp(tf.clip_by_value(tf.cast(values, tf.float64), -LARGEST_SCORE, LARGEST_SCORE))

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.math.log(sums), tf.float32)
