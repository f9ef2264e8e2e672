"""Layers that can be built in Keras, or run for many networks at once.

In the batched form every tensor starts with the axes (training set, candidate). Narrow candidates
are padded with zero weights. Those get no gradient so long as the activation maps 0 to 0, so the
padding never changes a result.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

Shape = tuple[int, ...]

LEAST_RUN = 8  # steps of a convolution that one product gives, so that the product is efficient

ACTIVATIONS = {  # each maps 0 to 0
    "linear": lambda x: x,
    "relu": tf.nn.relu,
    "tanh": tf.tanh,
    "elu": tf.nn.elu,
    "selu": tf.nn.selu,
    "silu": tf.nn.silu,
}


def per_candidate(values: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    """One value per candidate, shaped to broadcast against a batched tensor."""
    return tf.reshape(values, [1, -1] + [1] * (like.shape.rank - 2))


@dataclass
class Step:
    """What one layer sees of one pass through the batched networks."""

    numbers: dict[str, tf.Tensor]  # the layer's tuned fields, one value per candidate
    scale: tf.Tensor  # the true weights are the stored ones times this
    seed: tf.Tensor | None  # None when predicting
    noise: tf.Tensor | None = None  # a long run of values from 0 to 1
    start: tf.Tensor | None = None  # a random place in the first half of that run
    losses: list[tf.Tensor] = field(default_factory=list)  # extra loss terms, one value per row

    def uniform(self, shape: tf.Tensor) -> tf.Tensor:
        """A stretch of `noise`, from a random place. All networks share it.

        Drawing a batch of wide rows anew would take several times as long as the rest of a step.
        """
        count = math.prod(tf.unstack(shape))  # a reduction would run on the GPU
        return tf.reshape(tf.slice(self.noise, [self.start], [count]), shape)

    def affine(self, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        """x @ kernel + bias, over the last axis of a rank-4 x, for a layer with `outputs_first`."""
        product, scale = tf.raw_ops.BatchMatMulV2, per_candidate(self.scale, x)

        # TensorFlow's own gradient takes five times the ops, to find out what was broadcast. Only
        # x can be, and only before the first weights, where nothing asks for its gradient.
        @tf.custom_gradient
        def apply(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tuple[tf.Tensor, Callable]:
            def gradients(error: tf.Tensor) -> tuple[tf.Tensor, ...]:
                error *= scale
                by_kernel = product(x=error, y=x, adj_x=True)
                return product(x=error, y=kernel), by_kernel, tf.reduce_sum(error, 2)

            y = product(x=x, y=kernel, adj_y=True) + tf.expand_dims(bias, 2)
            return y * scale, gradients

        return apply(x, merge(kernel, 3), bias)


def merge(x: tf.Tensor, start: int, stop: int | None = None) -> tf.Tensor:
    """Join the axes from start up to stop into one."""
    stop = x.shape.rank if stop is None else stop % x.shape.rank
    if stop - start == 1:
        return x
    shape = tf.unstack(tf.shape(x))
    return tf.reshape(x, [*shape[:start], -1, *shape[stop:]])


def glorot(shape: Shape, fan_in: int, fan_out: int, rng: np.random.Generator) -> np.ndarray:
    """A kernel drawn as Keras's default initializer draws it."""
    limit = math.sqrt(6 / (fan_in + fan_out))
    return (rng.random(shape, np.float32) - 0.5) * (2 * limit)


@dataclass(frozen=True)
class Layer:
    """One layer of a `Plan`. Candidates that differ only in `tuned` fields train together."""

    tuned: ClassVar[tuple[str, ...]] = ()
    # Whether `batched` gets its kernels with the axis of outputs before the inputs. Their gradient
    # then needs no transpose of a batch of wide rows, which costs as much as the product.
    outputs_first: ClassVar = False
    takes_noise: ClassVar = False  # whether `batched` takes a `Step.uniform` value for each output

    def numbers(self) -> dict[str, float]:
        """The values of the tuned fields that are set."""
        return {name: value for name in self.tuned if (value := getattr(self, name)) is not None}

    def structure(self) -> Self:
        """This layer without its tuned values."""
        return replace(self, **dict.fromkeys(self.numbers(), 0))

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        """The shapes of the weights, and of one row's output, given that of one row's input.

        Weights come in Keras's order, with an axis of its own for each size that can be padded.
        """
        return [], shape

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        """The first weights of one network."""
        return []

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        """Apply the layer in a Keras functional model."""
        raise NotImplementedError

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        """Apply the layer to all networks of a block. `x` is (set, candidate, row, ...)."""
        raise NotImplementedError


@dataclass(frozen=True)
class Dense(Layer):
    """A fully connected layer. It flattens its input first."""

    units: int
    activation: str = "linear"
    l2: float | None = None
    tuned: ClassVar = ("units", "l2")
    outputs_first: ClassVar = True

    def __post_init__(self) -> None:
        if self.activation not in ACTIVATIONS:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}: {self.activation!r}")

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        return [(*shape, self.units), (self.units,)], (self.units,)

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        kernel = glorot(shapes[0], math.prod(shapes[0][:-1]), self.units, rng)
        return [kernel, np.zeros(shapes[1], np.float32)]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        if x.ndim > 2:
            x = keras.layers.Flatten()(x)
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        return keras.layers.Dense(self.units, self.activation, kernel_regularizer=penalty)(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        return ACTIVATIONS[self.activation](step.affine(merge(x, 3), *weights))


@dataclass(frozen=True)
class Dropout(Layer):
    """Sets a share `rate` of its inputs to 0 in training."""

    rate: float
    tuned: ClassVar = ("rate",)
    takes_noise: ClassVar = True

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return keras.layers.Dropout(self.rate)(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        if step.seed is None:
            return x
        kept = 1 - per_candidate(step.numbers["rate"], x)
        return x * (tf.floor(step.uniform(tf.shape(x)[2:]) + kept) * (1 / kept))


@dataclass(frozen=True)
class Conv1D(Layer):
    """A convolution over (steps, channels) with "same" padding and ReLU."""

    filters: int
    size: int
    stride: int = 1
    tuned: ClassVar = ("filters",)

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        steps, channels = shape
        weights: list[Shape] = [(self.size, channels, self.filters), (self.filters,)]
        return weights, (-(-steps // self.stride), self.filters)

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        size, channels, filters = shapes[0]
        kernel = glorot(shapes[0], size * channels, size * filters, rng)
        return [kernel, np.zeros(filters, np.float32)]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        layer = keras.layers.Conv1D(self.filters, self.size, self.stride, "same", activation="relu")
        return layer(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        """A product with a few filters is slow, so one banded kernel gives a run of outputs."""
        kernel, bias = (w * per_candidate(step.scale, w) for w in weights)
        sets, candidates, _, channels, filters = tf.unstack(tf.shape(kernel))
        copies, rows, length = tf.shape(x)[1], tf.shape(x)[2], tf.shape(x)[3]
        run = max(LEAST_RUN, -(-self.size // self.stride))
        reach = run * self.stride  # a run reads its own stretch of the input and the next
        steps = -(-length // self.stride)
        runs = -(-steps // run)
        # Pad as "same" does, and cut the input into overlapping patches, one for each run.
        left = tf.maximum((steps - 1) * self.stride + self.size - length, 0) // 2
        x = tf.pad(x, [[0, 0]] * 3 + [[left, (runs + 1) * reach - length - left], [0, 0]])
        x = tf.reshape(x, [sets, copies, rows, runs + 1, reach * channels])
        patches = merge(tf.concat([x[:, :, :, :-1], x[:, :, :, 1:]], 4), 2, 4)
        # The band holds the kernel once for each step of a run, shifted by the stride.
        taps = np.arange(2 * reach)[:, None] - np.arange(run) * self.stride
        spread = (taps.reshape(-1, 1) == np.arange(self.size)).astype(np.float32)
        band = tf.raw_ops.BatchMatMulV2(x=spread, y=merge(kernel, 3))
        band = tf.reshape(band, [sets, candidates, 2 * reach, run, channels, filters])
        band = merge(merge(tf.transpose(band, [0, 1, 2, 4, 3, 5]), 4), 2, 4)
        biases = tf.concat([bias] * run, 2)  # the gradient of a tile would wait for the GPU
        y = tf.raw_ops.BatchMatMulV2(x=patches, y=band) + biases[:, :, None]
        y = tf.reshape(tf.nn.relu(y), [sets, candidates, rows, runs * run * filters])
        return tf.reshape(y[..., : steps * filters], [sets, candidates, rows, steps, filters])
