"""Layers for outcomes that one score describes: a log hazard ratio, or a standardised value."""

import keras
import tensorflow as tf

from oncozoo.layers.fusion import Shared
from oncozoo.layers.tables import Fitted


@keras.saving.register_keras_serializable("oncozoo")
class PiecewiseLinear(Fitted):
    """Maps each column through its own `knots` and `slopes`. It is flat beyond the outer knots.

    `start` is the value at the first knot. A missing value gives 0.
    """

    def call(self, x: tf.Tensor) -> tf.Tensor:
        knots, result = tf.unstack(self.knots), self.start
        is_missing = tf.math.is_nan(x)
        x = tf.where(is_missing, 0.0, x)
        for low, high, slope in zip(knots[:-1], knots[1:], tf.unstack(self.slopes), strict=True):
            result = result + slope * (tf.clip_by_value(x, low, high) - low)
        return tf.where(is_missing, 0.0, result)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("oncozoo")
class GapsToZero(keras.Layer):
    """Replaces NaN by 0."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(tf.math.is_nan(x), 0.0, x)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("oncozoo")
class WeightedSum(Shared):
    """Of [scores, other scores, ...], the first plus each of the others times its share."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        first, *others = inputs
        return sum((share * x for share, x in zip(self.shares, others, strict=True)), first)

    def compute_output_spec(self, inputs: list) -> keras.KerasTensor:
        return keras.KerasTensor(inputs[0].shape)


@keras.saving.register_keras_serializable("oncozoo")
class LogRatio(keras.Layer):
    """From a hazard ratio less 1, as trees give it, to a log hazard ratio."""

    FLOOR = 0.05  # keeps the logarithm finite where no leaf holds an event

    def call(self, excess: tf.Tensor) -> tf.Tensor:
        return tf.math.log1p(excess / (1 + self.FLOOR))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("oncozoo")
class Offsets(Fitted):
    """From one score to several columns: the score times `slope`, plus each of `offsets`."""

    def call(self, score: tf.Tensor) -> tf.Tensor:
        return score * self.slope + self.offsets

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.offsets.shape[0]


@keras.saving.register_keras_serializable("oncozoo")
class EventChances(keras.Layer):
    """Keeps the first column, and turns the others from log cumulative hazards into chances."""

    HIGHEST = 5.0  # the chance is 1 in float32 from here on; the cap keeps gradients finite

    def call(self, x: tf.Tensor) -> tf.Tensor:
        hazards = tf.exp(tf.where(x[:, 1:] > self.HIGHEST, self.HIGHEST, x[:, 1:]))
        return tf.concat([x[:, :1], -tf.math.expm1(-hazards)], axis=1)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape
