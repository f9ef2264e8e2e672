"""Any Keras model as a step of an encoder, with the record of where it came from."""

from typing import Any, Self

import keras
import tensorflow as tf

from oncozoo.layers.image_moments import Moments


@keras.saving.register_keras_serializable("oncozoo")
class Pretrained(keras.layers.Layer):
    """A vector for each image, from a frozen model on pixels that `record` says how to normalise.

    Feature maps give each channel's mean and spread, and a transformer's tokens give their mean.
    """

    def __init__(self, model: keras.Model, record: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.model, self.moments, self.record = model, Moments(dtype="float32"), dict(record)
        self.built = True

    def call(self, pixels: tf.Tensor) -> tf.Tensor:
        mean, sd = (tf.constant(list(self.record[key]), tf.float32) for key in ("mean", "sd"))
        features = tf.cast(self.model((pixels - mean) / sd, training=False), tf.float32)
        if features.shape.rank == 4:
            return self.moments(features)
        return tf.reduce_mean(features, 1) if features.shape.rank == 3 else features

    def get_config(self) -> dict[str, Any]:
        model = keras.saving.serialize_keras_object(self.model)
        return {"name": self.name, "model": model, "record": self.record}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"model": keras.saving.deserialize_keras_object(config["model"])})
