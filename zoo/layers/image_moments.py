"""Texture features: the mean and spread of the backbone's maps at several depths."""

import os
from itertools import pairwise
from typing import Any

import keras
import tensorflow as tf

from oncozoo.layers.efficientnet import Backbone

Shape = tuple[int | None, ...]
_ENDS = (0, 4, 6, 9, 12, 16, 17)  # of the stem with stages 1 and 2, then of stages 3 to 7
_VARIANCE_FLOOR = 1e-6  # the square root has no gradient at 0


@keras.saving.register_keras_serializable("oncozoo")
class Moments(keras.layers.Layer):
    """Each channel's mean over the image, then each channel's standard deviation."""

    def call(self, maps: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(maps, (1, 2))
        return tf.concat([mean, tf.sqrt(variance + _VARIANCE_FLOOR)], -1)

    def compute_output_shape(self, shape: Any) -> Shape:
        return (shape[0], 2 * shape[-1])


@keras.saving.register_keras_serializable("oncozoo")
class StageMoments(keras.layers.Layer):
    """1,536 features: the moments of the maps that end EfficientNet-B0's stages 2 to 7.

    The last layer knows ImageNet's objects. Tissue is texture, which earlier stages keep.
    """

    def __init__(
        self,
        weights: str | os.PathLike[str] | None = None,
        reference: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.stages = [Backbone(*ends, weights, reference=reference) for ends in pairwise(_ENDS)]
        self.moments = Moments(dtype="float32")
        self.built = True

    def call(self, x: tf.Tensor) -> tf.Tensor:
        features = []
        for stage in self.stages:
            features.append(self.moments(x := stage(x)))
        return tf.concat(features, -1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return (shape[0], sum(2 * stage.width for stage in self.stages))

    def get_config(self) -> dict[str, Any]:
        reference = self.stages[0].get_config()["reference"]
        return {"name": self.name, "trainable": self.trainable, "reference": reference}
