"""The two halves of an exported model that serve a slide in pieces."""

from typing import Any

import keras
import tensorflow as tf

ENCODED = "encoded_bytes"  # the server gives an output in base64 if its name ends so


def encoding_signature(encoder: keras.Model) -> Any:
    """From `tiles` to their encoded values, as one string of bytes each."""

    def encode(tiles: tf.Tensor) -> dict[str, tf.Tensor]:
        string = tf.TensorSpec((), tf.string)
        return {
            ENCODED: tf.map_fn(tf.io.serialize_tensor, encoder(tiles), fn_output_signature=string)
        }

    spec = tf.TensorSpec([None], tf.string, "tiles")
    return tf.function(encode, autograph=False).get_concrete_function(spec)


def stand_in(encoder: keras.Model) -> keras.Model:
    """A model in an encoder's place, which takes what its signature gave."""
    shape, dtype = encoder.output.shape[1:], encoder.output.dtype

    def parse(data: tf.Tensor) -> tf.Tensor:
        given = tf.where(data == "", tf.io.serialize_tensor(tf.zeros(shape, dtype)), data)
        return tf.ensure_shape(tf.io.parse_tensor(given, dtype), shape)

    class Parse(keras.Layer):
        def call(self, data: tf.Tensor) -> tf.Tensor:
            return tf.map_fn(parse, data, fn_output_signature=tf.TensorSpec(shape, dtype))

        def compute_output_spec(self, _: keras.KerasTensor) -> keras.KerasTensor:
            return keras.KerasTensor((None, *shape), dtype)

    data = keras.Input((), dtype="string")
    return keras.Model(data, Parse()(data))
