"""The variational autoencoder, as a Keras layer and in batched form, and its search space."""

from dataclasses import dataclass
from typing import Any, ClassVar

import keras
import keras_tuner
import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched import BatchedHyperModel, Dropout, Layer, Plan
from oncozoo.oracles.batched.layers import Shape, Step, glorot, per_candidate
from oncozoo.vision.probe import Logits

_MOST_LOG_VARIANCE = 8.0


def _kernels(features: int, width: int, latent: int) -> list[tuple[int, int]]:
    """Of the encoder's hidden layer, the mean, the log variance, and the decoder's two layers."""
    return [(features, width), (width, latent), (width, latent), (latent, width), (width, features)]


def _pass(x: tf.Tensor, affine: Any, noise: Any, beta: Any) -> tuple[tf.Tensor, tf.Tensor | None]:
    """The latent code, and each row's loss. Without noise the code is the mean, and has no loss.

    `affine(i, x)` applies the i-th kernel and bias; `noise(like)` draws standard normal values.
    """
    hidden = tf.nn.relu(affine(0, x))
    mean = affine(1, hidden)
    if noise is None:
        return mean, None
    log_variance = tf.minimum(affine(2, hidden), _MOST_LOG_VARIANCE)
    z = mean + tf.exp(log_variance / 2) * noise(mean)
    error = tf.reduce_mean(tf.square(affine(4, tf.nn.relu(affine(3, z))) - x), -1)
    divergence = tf.reduce_sum(tf.square(mean) + tf.exp(log_variance) - log_variance - 1, -1) / 2
    return z, error + beta * divergence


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
            for size in _kernels(shape[-1], self.width, self.latent)
        ]

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        def affine(i: int, x: tf.Tensor) -> tf.Tensor:
            return tf.matmul(x, self.pairs[i][0]) + self.pairs[i][1]

        z, loss = _pass(x, affine, self.noise if training else None, self.beta)
        if loss is not None:
            self.add_loss(tf.reduce_mean(loss))
        return z

    def noise(self, like: tf.Tensor) -> tf.Tensor:
        return keras.random.normal(tf.shape(like), seed=self.seeds)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], self.latent)


@dataclass(frozen=True)
class VAE(Layer):
    width: int
    latent: int
    beta: float
    tuned: ClassVar = ("width", "latent", "beta")
    outputs_first: ClassVar = True

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        kernels = _kernels(shape[-1], self.width, self.latent)
        return [own for size in kernels for own in (size, size[1:])], (self.latent,)

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        return [glorot(s, s[0], s[1], rng) if s[1:] else np.zeros(s, np.float32) for s in shapes]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return Autoencoder(self.width, self.latent, self.beta)(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        def affine(i: int, x: tf.Tensor) -> tf.Tensor:
            return step.affine(x, *weights[2 * i : 2 * i + 2])

        def noise(like: tf.Tensor) -> tf.Tensor:
            """One draw for all networks. Padded latent units get none, so that they stay zero."""
            rows, units = tf.shape(like)[2], tf.shape(like)[3]
            draw = tf.transpose(tf.random.stateless_normal([units, rows], step.seed, alg="philox"))
            used = tf.range(units, dtype=tf.float32) < per_candidate(step.numbers["latent"], like)
            return draw * tf.cast(used, tf.float32)

        beta = step.numbers["beta"][:, None]
        z, loss = _pass(x, affine, None if step.seed is None else noise, beta)
        if loss is not None:
            step.losses.append(loss)
        return z


class VAEClassifier(BatchedHyperModel):
    """A softmax layer on the latent code of standardised features."""

    def __init__(
        self,
        shape: Shape,
        classes: int,
        epochs: int = 30,
        dropout: float = 0.3,
        batch_size: int = 32,
        seed: int = 0,
    ) -> None:
        super().__init__(shape, seed)
        self.classes, self.epochs = classes, epochs
        self.dropout, self.batch_size = dropout, batch_size

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        vae = VAE(
            hp.Int("width", 16, 64, 8, default=32),
            hp.Int("latent", 4, 32, 4, default=16),
            hp.Float("beta", 1e-4, 0.1, sampling="log", default=1e-3),
        )
        return Plan(
            [Dropout(self.dropout), vae, Logits(self.classes)],
            hp.Float("learning_rate", 3e-4, 5e-3, sampling="log", default=1e-3),
            epochs=self.epochs,
            batch_size=self.batch_size,
        )
