"""Layers that decide, from one row alone, whether a model may answer it."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.expression import known_mean
from oncozoo.layers.tables import CLIP, Fitted, is_known

# A row is on another scale if this share of its watched values are far out. Fewer than three may
# be slips in typing.
FAR_SHARE, FEWEST_FAR = 0.25, 3


class Check(Fitted):
    """Gives a boolean for each row and each of its `reasons`: True if the row fails for it.

    A row that lacks the modality fails no check.
    """

    def __init__(self, arrays: dict[str, Sequence], reasons: Sequence[str], **kwargs: Any) -> None:
        super().__init__(arrays, **kwargs)
        self.reasons = list(reasons)

    def compute_output_spec(self, _: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, len(self.reasons)), "bool")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reasons": self.reasons}


@keras.saving.register_keras_serializable("oncozoo")
class Limits(Check):
    """Fails each column of some measures that is below `lowest` or above `highest`."""

    def call(self, measures: tf.Tensor) -> tf.Tensor:
        return (measures < self.lowest) | (measures > self.highest)


@keras.saving.register_keras_serializable("oncozoo")
class Coverage(Check):
    """Fails a row whose absent cells hold more than `most_absent` of a column of weights."""

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        known = tf.concat([is_known(x) for x in inputs], 1)
        absent = tf.matmul(tf.cast(~known, tf.float32), self.weights_by_cell)
        too_many = tf.reduce_any(absent > self.most_absent, 1, keepdims=True)
        return too_many & tf.reduce_any(known, 1, keepdims=True)


@keras.saving.register_keras_serializable("oncozoo")
class Scale(Check):
    """Fails a row whose watched `columns` are on another scale.

    The first reason is for the row as a whole: many values are beyond `lowest` or `highest`, or
    their mean size or mean z-score is out of bounds. Each further reason is for one of the
    `decisive` columns, which fails the row by itself.
    """

    def call(self, x: tf.Tensor) -> tf.Tensor:
        x = tf.gather(x, self.columns, axis=1)
        known = tf.math.is_finite(x)
        is_far = known & ((x < self.lowest) | (x > self.highest))
        far, seen = (tf.reduce_sum(tf.cast(m, x.dtype), 1, keepdims=True) for m in (is_far, known))
        usual_size = tf.abs(self.mean) + self.spread
        size = known_mean(tf.abs(x), known) / known_mean(usual_size[None], known)
        z = tf.clip_by_value((x - self.mean) / self.spread, -CLIP, CLIP)
        shift = tf.abs(known_mean(z, known))
        whole = far >= tf.maximum(FAR_SHARE * seen, FEWEST_FAR)
        whole |= (size < self.least_size) | (shift > self.most_shift)
        return tf.concat([whole, tf.gather(is_far, self.decisive, axis=1)], 1)


@keras.saving.register_keras_serializable("oncozoo")
class FirstFailure(keras.Layer):
    """Each row's place in `reasons`, of which the first is "" and the second is for an empty row.

    Call it with the flags of the modalities that a row has, and then the results of checks.
    """

    def __init__(self, reasons: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.reasons = list(reasons)

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        present, *checks = inputs
        failed = tf.concat([tf.reduce_all(present == 0, 1, keepdims=True), *checks], 1)
        return tf.where(tf.reduce_any(failed, 1), 1 + tf.argmax(failed, 1, tf.int32), 0)

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        return keras.KerasTensor((None,), "int32")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "reasons": self.reasons}


@keras.saving.register_keras_serializable("oncozoo")
class Withhold(keras.Layer):
    """From `FirstFailure`'s result and some outputs: which rows are usable, and those outputs.

    They are NaN in the other rows.
    """

    def call(self, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
        usable = inputs[0] == 0
        return [usable, *(tf.where(usable[:, None], output, np.nan) for output in inputs[1:])]

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> list[keras.KerasTensor]:
        outputs = [keras.KerasTensor(output.shape, output.dtype) for output in inputs[1:]]
        return [keras.KerasTensor((None,), "bool"), *outputs]
