"""Recurrent layers of a `Plan`, with Keras's gate order and initial weights."""

from dataclasses import dataclass
from typing import ClassVar

import keras
import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched.layers import Layer, Shape, Step, glorot, merge, per_candidate

State = tuple[tf.Tensor, ...]
Gates = list[tf.Tensor]  # a term for each gate


@dataclass(frozen=True)
class Recurrent(Layer):
    """Reads (steps, features), and gives the last output or, with `sequences`, all of them."""

    units: int
    sequences: bool = False
    l2: float | None = None  # on the input kernel
    tuned: ClassVar = ("units", "l2")
    zero_input_kernel: ClassVar = False  # whether the input kernel starts at zero
    gates: ClassVar[int]
    states: ClassVar[int]  # vectors that one step hands to the next
    biases: ClassVar[int]  # 2 if the recurrent term has a bias of its own
    cell: ClassVar[type[keras.Layer]]

    def advance(self, state: State, by_input: Gates, by_state: Gates) -> State:
        """The next state, from each gate's input term and recurrent term. Output first."""
        raise NotImplementedError

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        steps, features = shape
        weights: list[Shape] = [
            (rows, self.gates, self.units) for rows in (features, self.units, self.biases)
        ]
        return weights, (steps, self.units) if self.sequences else (self.units,)

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        width = self.gates * self.units
        orthogonal, signs = np.linalg.qr(rng.standard_normal((width, self.units), np.float32))
        return [
            glorot(shapes[0], shapes[0][0], width, rng) * (not self.zero_input_kernel),
            (orthogonal * np.sign(np.diag(signs))).T.reshape(shapes[1]),
            np.zeros(shapes[2], np.float32),
        ]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        # On a GPU the LSTM and GRU layers trace cuDNN ops, which a CPU server lacks. Cells do not.
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        start = "zeros" if self.zero_input_kernel else "glorot_uniform"
        cell = self.cell(self.units, kernel_initializer=start, kernel_regularizer=penalty)
        return keras.layers.RNN(cell, return_sequences=self.sequences)(x)

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        kernel, recurrent, bias = (merge(w * per_candidate(step.scale, w), 3) for w in weights)
        sets, candidates, units, _ = tf.unstack(tf.shape(recurrent))
        zeros = tf.zeros([sets, candidates, tf.shape(x)[2], units])

        def cell(state: State, inputs: tf.Tensor) -> State:
            by_input = tf.raw_ops.BatchMatMulV2(x=inputs, y=kernel) + bias[:, :, :1]
            by_state = tf.raw_ops.BatchMatMulV2(x=state[0], y=recurrent)
            if self.biases == 2:
                by_state += bias[:, :, 1:]
            return self.advance(
                state, tf.split(by_input, self.gates, 3), tf.split(by_state, self.gates, 3)
            )

        outputs = tf.scan(cell, tf.transpose(x, [3, 0, 1, 2, 4]), (zeros,) * self.states)[0]
        return tf.transpose(outputs, [1, 2, 3, 0, 4]) if self.sequences else outputs[-1]


@dataclass(frozen=True)
class LSTM(Recurrent):
    """As `keras.layers.LSTM`."""

    gates: ClassVar = 4
    states: ClassVar = 2
    biases: ClassVar = 1
    cell: ClassVar = keras.layers.LSTMCell

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        weights = super().initial(shapes, rng)
        weights[2][0, 1] = 1  # the forget gate starts open
        return weights

    def advance(self, state: State, by_input: Gates, by_state: Gates) -> State:
        write, forget, new, read = (a + b for a, b in zip(by_input, by_state, strict=True))
        memory = tf.sigmoid(forget) * state[1] + tf.sigmoid(write) * tf.tanh(new)
        return tf.sigmoid(read) * tf.tanh(memory), memory


@dataclass(frozen=True)
class GRU(Recurrent):
    """As `keras.layers.GRU`."""

    gates: ClassVar = 3
    states: ClassVar = 1
    biases: ClassVar = 2
    cell: ClassVar = keras.layers.GRUCell

    def advance(self, state: State, by_input: Gates, by_state: Gates) -> State:
        keep, reset = tf.sigmoid(by_input[0] + by_state[0]), tf.sigmoid(by_input[1] + by_state[1])
        new = tf.tanh(by_input[2] + reset * by_state[2])
        return (new + keep * (state[0] - new),)
