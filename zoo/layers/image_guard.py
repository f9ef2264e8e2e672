"""Layers that make encoded tiles steady under blur and staining, and refuse unfamiliar ones."""

from typing import Any

import keras
import tensorflow as tf

from oncozoo.layers.bags import MeanPooling
from oncozoo.layers.tables import Fitted

MOST_REFUSED = 0.5  # of a sample's tiles: every slide has some odd ones


def described(encoded: tf.Tensor) -> tf.Tensor:
    """A vector for each tile. Pixels and feature maps give each channel's mean and spreads."""
    x = tf.cast(encoded, tf.float32)
    if x.shape.rank != 4:
        return tf.reshape(x, (-1, x.shape[1:].num_elements()))
    mean, variance = tf.nn.moments(x, (1, 2))
    roughness = tf.reduce_mean(tf.abs(x - tf.roll(x, 1, 2)), (1, 2))
    return tf.concat([mean, tf.sqrt(variance), roughness], 1)


@keras.saving.register_keras_serializable("oncozoo")
class Steady(Fitted):
    """Shrinks vectors towards `mean`, along the few directions in which mild changes move them."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return x - (x - self.mean) @ self.directions @ self.shrinkage

    def compute_output_shape(self, shape: Any) -> Any:
        return shape


@keras.saving.register_keras_serializable("oncozoo")
class Strangeness(Fitted):
    """Three measures of each encoded tile, each of which is above 1 for a tile to be refused.

    They are how near it is to a blank image, how far it is from the training tiles' principal
    components, and how much it looks like one of those tiles at another magnification.
    """

    def call(self, encoded: tf.Tensor) -> tf.Tensor:
        z = (described(encoded) - self.mean) / self.spread
        to_blanks = tf.norm(z[:, None] - self.blanks, axis=2)
        blankness = tf.reduce_max(self.blank_radii / (to_blanks + 1e-6), 1)
        misfit = tf.norm(z - z @ self.components @ tf.transpose(self.components), axis=1)
        zoom = tf.abs(tf.linalg.matvec(z, self.zoom))
        return tf.stack([blankness, misfit / self.limits[0], zoom / self.limits[1]], 1)

    def compute_output_spec(self, _: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, 3))


@keras.saving.register_keras_serializable("oncozoo")
class MostTiles(MeanPooling):
    """From `Strangeness`, 1 for the commonest failure of a row in which most tiles fail, else 0."""

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        fails = values > 1
        first = tf.one_hot(tf.argmax(fails, 1), values.shape[1])
        return super().terms(first * tf.cast(fails, tf.float32))

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        shares = super().from_sums(sums)
        is_refused = tf.reduce_sum(shares, 1, keepdims=True) > MOST_REFUSED
        return tf.one_hot(tf.argmax(shares, 1), shares.shape[1]) * tf.cast(is_refused, tf.float32)
