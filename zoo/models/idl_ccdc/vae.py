"""The variational autoencoder in batched form, and its search space."""

from dataclasses import dataclass
from typing import ClassVar

import keras
import keras_tuner
import numpy as np
import tensorflow as tf

from oncozoo.layers.autoencoder import Autoencoder, autoencode, kernel_shapes
from oncozoo.learning.probe import DenseFromZero
from oncozoo.oracles.batched import (
    BatchedHyperModel,
    Dropout,
    Layer,
    Plan,
    Shape,
    Step,
    glorot,
    per_candidate,
)
from oncozoo.outcomes import Outcome


@dataclass(frozen=True)
class VAE(Layer):
    width: int
    latent: int
    beta: float
    tuned: ClassVar = ("width", "latent", "beta")
    outputs_first: ClassVar = True

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        kernels = kernel_shapes(shape[-1], self.width, self.latent)
        return [part for kernel in kernels for part in (kernel, kernel[1:])], (self.latent,)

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
            places = tf.cast(tf.range(units), tf.float32)
            used = places < per_candidate(step.numbers["latent"], like)
            return draw * tf.cast(used, tf.float32)

        beta = step.numbers["beta"][:, None]
        z, loss = autoencode(x, affine, None if step.seed is None else noise, beta)
        if loss is not None:
            step.losses.append(loss)
        return z


class VAEClassifier(BatchedHyperModel):
    """An output layer on the latent code of standardised features."""

    def __init__(
        self,
        shape: Shape,
        outcome: Outcome,
        epochs: int = 30,
        dropout: float = 0.3,
        batch_size: int = 32,
        seed: int = 0,
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.epochs = outcome, epochs
        self.dropout, self.batch_size = dropout, batch_size

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        vae = VAE(
            hp.Int("width", 16, 64, 8, default=32),
            hp.Int("latent", 4, 32, 4, default=16),
            hp.Float("beta", 1e-4, 0.1, sampling="log", default=1e-3),
        )
        return Plan(
            [Dropout(self.dropout), vae, DenseFromZero(self.outcome.units)],
            hp.Float("learning_rate", 3e-4, 5e-3, sampling="log", default=1e-3),
            epochs=self.epochs,
            batch_size=self.batch_size,
            loss=self.outcome.loss,
        )
