"""Layers that turn a raw table into standardised features."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

CLIP = 5.0  # standard deviations: an outlier cannot outweigh the rest of a row


def as_stored(array: np.ndarray) -> np.ndarray:
    """The array in the type that a `Fitted` layer keeps it in."""
    return array.astype(np.int32 if array.dtype.kind in "iu" else np.float32)


class Fitted(keras.Layer):
    """A layer whose state is named arrays, learned outside Keras and saved as frozen weights."""

    def __init__(self, arrays: dict[str, Sequence], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.arrays = {name: [list(shape), dtype] for name, (shape, dtype) in arrays.items()}
        for name, (shape, dtype) in self.arrays.items():
            weight = self.add_weight(tuple(shape), "zeros", dtype, trainable=False, name=name)
            setattr(self, name, weight)
        self.built, self.supports_jit = True, False  # XLA cannot place int32 weights on a GPU

    @classmethod
    def holding(cls, arrays: dict[str, np.ndarray], **kwargs: Any) -> keras.Layer:
        """Makes the layer from its state.

        Args:
            arrays: The state by name. Whole numbers are kept as int32, and others as float32.
            **kwargs: The layer's other arguments.

        Returns:
            The layer, with a frozen weight for each array.

        Example:
            >>> Columns.holding({"columns": np.array([2, 0])})(np.float32([[5, 6, 7]])).numpy()
            array([[7., 5.]], dtype=float32)
        """
        arrays = {name: as_stored(array) for name, array in arrays.items()}
        layer = cls({name: (a.shape, a.dtype.name) for name, a in arrays.items()}, **kwargs)
        for name, array in arrays.items():
            getattr(layer, name).assign(array)
        return layer

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "arrays": self.arrays}


def plain(text: tf.Tensor) -> tf.Tensor:
    """The text in lower case, without the spaces around it."""
    return tf.strings.lower(tf.strings.strip(text), "utf-8")


def is_known(x: tf.Tensor) -> tf.Tensor:
    """Marks the cells that hold text or a finite number."""
    return x != "" if x.dtype == tf.string else tf.math.is_finite(x)


def pick(x: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """These columns. A gather copies value by value, so it is skipped if it changes nothing."""
    gathered = partial(tf.gather, x, columns, axis=1)
    if x.shape[1] != columns.shape[0]:
        return gathered()
    return tf.cond(tf.reduce_all(tf.equal(columns, tf.range(x.shape[1]))), lambda: x, gathered)


def signed_log(x: tf.Tensor, floor: tf.Tensor) -> tf.Tensor:
    """A logarithm that is linear below `floor`, so zeros and negative intensities keep order."""
    return tf.asinh(x / floor)


def z_scores(
    x: tf.Tensor,
    columns: tf.Tensor,
    floor: tf.Tensor,
    mean: tf.Tensor,
    deviation: tf.Tensor,
    fill: float | None,
) -> tf.Tensor:
    """What a `Standardize` layer gives."""
    x = pick(x, columns)
    # The logarithm is slow, and most tables need none. An export keeps only the branch in use.
    known = tf.math.is_finite(x)
    raw, logged = tf.where(known, x, 0.0), floor > 0
    x = tf.cond(
        tf.reduce_any(logged),
        lambda: tf.where(logged, signed_log(raw, tf.where(logged, floor, 1.0)), raw),
        lambda: raw,
    )
    z = tf.clip_by_value((x - mean) / deviation, -CLIP, CLIP)
    return tf.where(known, z, np.nan if fill is None else float(fill))


@keras.saving.register_keras_serializable("oncozoo")
class OneHotText(keras.Layer):
    """One column per (text column, category), in any letter case.

    An unseen category is all zeros, and empty text is NaN.
    """

    def __init__(self, columns: Sequence[int], categories: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.columns, self.categories = list(columns), list(categories)

    def call(self, text: tf.Tensor) -> tf.Tensor:
        text = tf.gather(plain(text), self.columns, axis=1)
        return tf.where(text == "", np.nan, tf.cast(text == self.categories, tf.float32))

    def compute_output_spec(self, text: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((None, len(self.columns)))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "columns": self.columns, "categories": self.categories}


@keras.saving.register_keras_serializable("oncozoo")
class Standardize(Fitted):
    """Picks `columns`, logs those with a `floor`, and gives clipped z-scores.

    A missing value becomes `fill`: 0 is the training mean, and None leaves it NaN.
    """

    def __init__(self, arrays: dict[str, Sequence], fill: float | None = 0, **kwargs: Any) -> None:
        super().__init__(arrays, **kwargs)
        self.fill = fill

    def call(self, x: tf.Tensor) -> tf.Tensor:
        state = {name: getattr(self, name).value for name in self.arrays}
        return z_scores(x, fill=self.fill, **state)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.columns.shape[0]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "fill": self.fill}


@keras.saving.register_keras_serializable("oncozoo")
class Present(keras.Layer):
    """1 for a row in which any of the inputs holds a number, text or image; otherwise 0."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # Beside a GPU, Keras's `predict` uses XLA unless a layer objects, and XLA has no strings.
        self.supports_jit = False

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        known = [is_known(x) for x in inputs]
        known = [tf.reduce_any(x, 2) if x.shape.rank == 3 else x for x in known]  # tile features
        columns = tf.concat([x[:, None] if x.shape.rank == 1 else x for x in known], 1)
        return tf.cast(tf.reduce_any(columns, 1, keepdims=True), tf.float32)

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        return keras.KerasTensor((None, 1))


@keras.saving.register_keras_serializable("oncozoo")
class Columns(Fitted):
    """Picks `columns`."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return pick(x, self.columns.value)

    def compute_output_shape(self, shape: tuple) -> tuple:
        return shape[0], self.columns.shape[0]


@keras.saving.register_keras_serializable("oncozoo")
class Widen(Fitted):
    """Picks `columns`, of which one past the last stands for a column of missing values."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        missing = "" if x.dtype == tf.string else np.nan
        return tf.gather(tf.pad(x, [[0, 0], [0, 1]], constant_values=missing), self.columns, axis=1)

    def compute_output_spec(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((None, self.columns.shape[0]), x.dtype)
