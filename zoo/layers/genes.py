"""Layers on standardised features: imputation, discretisation, projection and sequences."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.tables import Fitted


@keras.saving.register_keras_serializable("oncozoo")
class NeighbourFill(Fitted):
    """Picks `columns`, and fills a gap from the same row's values at the column's `neighbours`.

    They are averaged by their `closeness`. If none has a value the gap becomes 0, the mean.
    """

    def call(self, z: tf.Tensor) -> tf.Tensor:
        known = tf.math.is_finite(z)
        z = tf.where(known, z, 0.0)
        weights = tf.cast(tf.gather(known, self.neighbours, axis=1), z.dtype) * self.closeness
        total = tf.reduce_sum(weights * tf.gather(z, self.neighbours, axis=1), axis=2)
        guess = tf.math.divide_no_nan(total, tf.reduce_sum(weights, axis=2))
        is_measured, measured = (tf.gather(x, self.columns, axis=1) for x in (known, z))
        return tf.where(is_measured, measured, guess)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.columns.shape[0]


@keras.saving.register_keras_serializable("oncozoo")
class Discretise(Fitted):
    """Makes z-scores -1, 0 or 1 in the columns marked `cut`. Gradients pass straight through."""

    def call(self, z: tf.Tensor) -> tf.Tensor:
        level = tf.cast(z > 1, z.dtype) - tf.cast(z < -1, z.dtype)
        return tf.where(self.cut.value > 0, level + (z - tf.stop_gradient(z)), z)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape


@keras.saving.register_keras_serializable("oncozoo")
class Project(Fitted):
    """Subtracts `centre` and multiplies by `axes`."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return tf.matmul(x - self.centre, self.axes)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.axes.shape[1]


@keras.saving.register_keras_serializable("oncozoo")
class GroupMeans(Fitted):
    """The mean of each group of columns."""

    @classmethod
    def of(cls, labels: np.ndarray) -> keras.Layer:
        """From a label for each column. The means come in the order of their labels.

        Example:
            >>> GroupMeans.of(np.array([4, 9, 4]))(np.float32([[1, 5, 3]])).numpy().tolist()
            [[2.0, 5.0]]
        """
        _, groups, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        return cls.holding({"groups": groups, "sizes": sizes.astype(float)})

    def call(self, x: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(tf.transpose(x), self.groups, self.sizes.shape[0])
        return tf.transpose(sums) / self.sizes

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.sizes.shape[0]


def as_steps(x: tf.Tensor, steps: int) -> tf.Tensor:
    """The last axis as (step, value). Each step shows the next share of the values, and zeros.

    Features differ in meaning from one place to the next, so no two share an input weight.
    """
    width = tf.shape(x)[-1]
    shown = tf.equal(tf.range(width) * steps // width, tf.range(steps)[:, None])
    return x[..., None, :] * tf.cast(shown, x.dtype)


@keras.saving.register_keras_serializable("oncozoo")
class AsSteps(keras.layers.Layer):
    """The first `length` values of a vector as a sequence: one a step, or in `steps` shares."""

    def __init__(self, length: int, steps: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.length, self.steps = length, steps

    def call(self, x: tf.Tensor) -> tf.Tensor:
        if self.steps is None:
            return x[:, : self.length, None]
        x *= tf.cast(tf.range(x.shape[1]) < self.length, x.dtype)
        return tf.ensure_shape(as_steps(x, self.steps), self.compute_output_shape(x.shape))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return (shape[0], self.steps, shape[1]) if self.steps else (shape[0], self.length, 1)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "length": self.length, "steps": self.steps}
