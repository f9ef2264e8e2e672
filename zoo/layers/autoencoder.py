"""A variational autoencoder."""

from typing import Any

import keras
import tensorflow as tf

Shape = tuple[int, ...]
_MOST_LOG_VARIANCE = 8.0  # a deviation of 55: never useful, and more could overflow in training


def kernel_shapes(features: int, width: int, latent: int) -> list[tuple[int, int]]:
    """Of the encoder's hidden layer, the mean, the log variance, and the decoder's two layers."""
    return [(features, width), (width, latent), (width, latent), (latent, width), (width, features)]


def autoencode(
    x: tf.Tensor, affine: Any, noise: Any, beta: Any
) -> tuple[tf.Tensor, tf.Tensor | None]:
    """The latent code, and each row's loss. Without noise the code is the mean, and has no loss.

    `affine(i, x)` applies the i-th kernel and bias; `noise(like)` draws standard normal values.
    """
    hidden = tf.nn.relu(affine(0, x))
    mean = affine(1, hidden)
    if noise is None:
        return mean, None
    log_variance = tf.minimum(affine(2, hidden), _MOST_LOG_VARIANCE)
    z = mean + tf.exp(log_variance / 2) * noise(mean)
    squares = tf.square(affine(4, tf.nn.relu(affine(3, z))) - x)
    error = _row_sums(squares) / tf.cast(tf.shape(x)[-1], x.dtype)
    divergence = _row_sums(tf.square(mean) + tf.exp(log_variance) - log_variance - 1) / 2
    return z, error + beta * divergence


def _row_sums(x: tf.Tensor) -> tf.Tensor:
    """As a product, since the gradient of a sum of unknown size makes the host wait for a GPU."""
    return tf.squeeze(tf.matmul(x, tf.ones([tf.shape(x)[-1], 1], x.dtype)), -1)


@keras.saving.register_keras_serializable("oncozoo")
class Autoencoder(keras.layers.Layer):
    """Gives the latent code. Training adds the mean squared error plus `beta` times the KL term."""

    def __init__(self, width: int, latent: int, beta: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.latent, self.beta = width, latent, beta
        self.seeds = keras.random.SeedGenerator()

    def build(self, shape: Shape) -> None:
        self.pairs = [
            (self.add_weight(size, "glorot_uniform"), self.add_weight(size[1:], "zeros"))
            for size in kernel_shapes(shape[-1], self.width, self.latent)
        ]

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        def affine(i: int, x: tf.Tensor) -> tf.Tensor:
            return tf.matmul(x, self.pairs[i][0]) + self.pairs[i][1]

        z, loss = autoencode(x, affine, self.noise if training else None, self.beta)
        if loss is not None:
            self.add_loss(tf.reduce_mean(loss))
        return z

    def noise(self, like: tf.Tensor) -> tf.Tensor:
        return keras.random.normal(tf.shape(like), seed=self.seeds)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.latent)
