"""Layers that combine branches, of which a row may lack some."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.tables import Fitted

FLOOR = 1e-6  # so a branch still answers for a row that has no other
LEAST_PROBABILITY = 0.003  # in a stack: one member's odds then count as at most about 300 to 1


def fuse(branches: Any, present: Any, weights: Any) -> Any:
    """The weighted mean of (row, branch, column) estimates over the branches that a row has.

    It takes arrays or tensors. A row that has no branch gets the mean of all.
    """
    share = (present + FLOOR**2) * (weights + FLOOR)
    total = sum(share[:, i, None] * branches[:, i] for i in range(share.shape[1]))
    return total / sum(share[:, i, None] for i in range(share.shape[1]))


class Shared(keras.Layer):
    """A layer that gives each of its inputs a fixed share."""

    def __init__(self, shares: Sequence[float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shares = [float(share) for share in shares]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "shares": self.shares}


@keras.saving.register_keras_serializable("oncozoo")
class Fuse(Shared):
    """Call it with a list of finite estimates and a list of presence flags."""

    def call(self, branches: list[tf.Tensor], present: list[tf.Tensor]) -> tf.Tensor:
        return fuse(tf.stack(branches, 1), tf.concat(present, 1), tf.constant(self.shares))

    def compute_output_spec(self, branches: list, present: list) -> keras.KerasTensor:
        return keras.KerasTensor(branches[0].shape)


def fuse_by_class(branches: Any, present: Any, weights: Any) -> tf.Tensor:
    """As `fuse`, for probabilities, with a weight for each (branch, class)."""
    share = (present[:, :, None] + FLOOR**3) * (weights + FLOOR)
    means = tf.reduce_sum(share * branches, 1) / tf.reduce_sum(share, 1)
    return means / tf.reduce_sum(means, 1, keepdims=True)


@keras.saving.register_keras_serializable("oncozoo")
class FuseByClass(Fitted):
    """As `Fuse`, with `shares` for each (branch, class)."""

    def call(self, branches: list[tf.Tensor], present: list[tf.Tensor]) -> tf.Tensor:
        return fuse_by_class(tf.stack(branches, 1), tf.concat(present, 1), self.shares.value)

    def compute_output_spec(self, branches: list, present: list) -> keras.KerasTensor:
        return keras.KerasTensor(branches[0].shape)


@keras.saving.register_keras_serializable("oncozoo")
class Part(keras.Layer):
    """A branch's estimate, or NaN for a row whose presence flag is 0."""

    def call(self, branch: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
        return tf.where(present > 0, branch, np.nan)

    def compute_output_spec(self, branch: Any, present: Any) -> keras.KerasTensor:
        return keras.KerasTensor(branch.shape)


def evidence(probabilities: Any) -> tf.Tensor:
    """Log probabilities, bounded so that one certain member cannot overrule the rest."""
    return tf.math.log(probabilities + LEAST_PROBABILITY)


@keras.saving.register_keras_serializable("oncozoo")
class Stack(Shared):
    """Of [logits, probabilities, ...], the softmax of the logits plus the others' evidence."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        logits, *others = inputs
        terms = (share * evidence(p) for share, p in zip(self.shares, others, strict=True))
        return tf.nn.softmax(sum(terms, logits))

    def compute_output_spec(self, inputs: list) -> keras.KerasTensor:
        return keras.KerasTensor(inputs[0].shape)
