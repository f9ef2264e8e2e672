"""What is computed of each tile, for a `Pooling` to combine."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from oncozoo.layers.tables import Fitted


def tile_outputs(weights: Mapping[str, Any], tiles: tf.Tensor) -> tf.Tensor:
    """Every network's scores for each tile and then, if they have gates, their attention logits.

    The attention is that of Ilse, Tomczak and Welling, "Attention-based Deep Multiple Instance
    Learning", 2018. The first axis of each weight is the network.
    """
    hidden = tf.nn.relu(tf.matmul(tiles[None], weights["hidden"]) + weights["hidden_bias"])
    outputs = [tf.matmul(hidden, weights["score"]) + weights["score_bias"]]
    if "gates" in weights:
        content, gate = tf.split(tf.matmul(hidden, weights["gates"]), 2, axis=2)
        outputs.append(tf.matmul(tf.tanh(content) * tf.sigmoid(gate), weights["attention"]))
    by_tile = [tf.transpose(output, [1, 0, 2]) for output in outputs]
    return tf.concat([tf.reshape(x, [tf.shape(tiles)[0], -1]) for x in by_tile], axis=1)


@keras.saving.register_keras_serializable("oncozoo")
class TileNetworks(Fitted):
    """`tile_outputs` with the weights that it holds."""

    def call(self, tiles: tf.Tensor) -> tf.Tensor:
        outputs = tile_outputs({name: getattr(self, name) for name in self.arrays}, tiles)
        return tf.ensure_shape(outputs, self.compute_output_shape((None,)))

    def compute_output_shape(self, shape: tuple) -> tuple:
        networks, _, units = self.score.shape
        return shape[0], networks * (units + ("gates" in self.arrays))


@keras.saving.register_keras_serializable("oncozoo")
class Waves(Fitted):
    """The cosines and sines of the input times `frequencies`.

    With normal frequencies, a linear model on these is one with a Gaussian kernel that holds no
    training row (Rahimi and Recht, "Random Features for Large-Scale Kernel Machines", 2007).
    """

    def call(self, x: tf.Tensor) -> tf.Tensor:
        phases = tf.matmul(x, self.frequencies)
        return tf.concat([tf.cos(phases), tf.sin(phases)], axis=1)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], 2 * self.frequencies.shape[1]
