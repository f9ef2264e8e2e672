"""Many small networks as one layer, which is built, called and exported far faster than many."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.tables import Fitted


@keras.saving.register_keras_serializable("oncozoo")
class Perceptrons(Fitted):
    """The mean output of networks with one ReLU layer. Each group of them has its own `columns`."""

    def __init__(self, arrays: dict, activation: str, **kwargs: Any) -> None:
        super().__init__(arrays, **kwargs)
        self.activation = activation

    @classmethod
    def of(
        cls,
        columns: Sequence[np.ndarray],
        weights: Sequence[Sequence[Sequence[np.ndarray]]],
        activation: str,
    ) -> keras.Layer:
        """Makes the layer from trained networks of one size.

        Args:
            columns: Each group's input columns.
            weights: For each group and network, two kernels and biases in Keras's order.
            activation: Keras's name for that of the output.

        Returns:
            The layer.

        Example:
            >>> network = [np.array([[2.0]]), np.zeros(1), np.array([[3.0]]), np.ones(1)]
            >>> layer = Perceptrons.of([np.array([1])], [[network]], "linear")
            >>> layer(np.float32([[0, 5], [0, -5]])).numpy().tolist()
            [[31.0], [1.0]]
        """
        hidden, hidden_bias, last, last_bias = (
            np.array([[network[part] for network in group] for group in weights])
            for part in range(4)
        )
        state = {"hidden": hidden, "hidden_bias": hidden_bias[:, :, None]}
        state |= {"last": last, "last_bias": last_bias[:, :, None], "columns": np.array(columns)}
        return cls.holding(state, activation=activation)

    def call(self, x: tf.Tensor) -> tf.Tensor:
        by_group = tf.transpose(tf.gather(x, self.columns, axis=1), [1, 0, 2])[:, None]
        hidden = tf.nn.relu(tf.matmul(by_group, self.hidden) + self.hidden_bias)
        scores = tf.matmul(hidden, self.last) + self.last_bias
        return tf.reduce_mean(keras.activations.get(self.activation)(scores), axis=(0, 1))

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.last.shape[-1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "activation": self.activation}
