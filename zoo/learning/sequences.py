"""A `Plan`'s first layer, for networks that read a vector as a sequence."""

from dataclasses import dataclass
from typing import ClassVar

import keras
import tensorflow as tf

from oncozoo.layers.genes import AsSteps, as_steps
from oncozoo.oracles.batched import Layer, Shape, Step, per_candidate


@dataclass(frozen=True)
class OneValuePerStep(Layer):
    """The first `length` values, or all, one a step."""

    length: int | None

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        return [], (self.length or shape[0], 1)

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return AsSteps(self.length or x.shape[1])(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        return x[..., : self.length, None]


@dataclass(frozen=True)
class InSteps(Layer):
    """The first `length` values, several a step."""

    length: int
    steps: int
    tuned: ClassVar = ("length",)

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        return [], (self.steps, shape[0])

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return AsSteps(self.length, self.steps)(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        places = tf.cast(tf.range(tf.shape(x)[3]), x.dtype)
        used = places < per_candidate(step.numbers["length"], x)
        return as_steps(x * tf.cast(used, x.dtype), self.steps)
