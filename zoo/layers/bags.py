"""Layers for bags: the images or tiles of one sample, of which there may be any number.

Inside a model, the bags of a batch are one tensor of tiles, so any layer applies to them as it
would to images. Beside it, `owners` gives each tile's row. Owners rise, and every row has a tile.
"""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

LARGEST_LOGIT = 300.0  # its exponential can still be squared in float64, as gradients need


@keras.saving.register_keras_serializable("oncozoo")
class BagModel(keras.Model):
    """A functional model with bags among its inputs.

    Images are (rows, tiles) strings, and tile features are (rows, tiles, features) numbers.
    It also takes a bag as a ragged tensor, and images as a vector with one a row.
    """

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(inputs, dict):
            inputs = {name: _padded(value) for name, value in inputs.items()}
        return super().__call__(inputs, *args, **kwargs)


def _padded(value: Any) -> Any:
    if isinstance(value, tf.RaggedTensor):
        return value.to_tensor("" if value.dtype == tf.string else float("nan"))
    return value[:, None] if len(getattr(value, "shape", ())) == 1 else value


@keras.saving.register_keras_serializable("oncozoo")
class UnpackBags(keras.Layer):
    """From (rows, tiles) strings, in which an empty one is padding, to [tiles, owners].

    A row with no image gets one empty tile.
    """

    def call(self, bags: tf.Tensor) -> list[tf.Tensor]:
        is_empty = tf.reduce_all(bags == "", axis=1, keepdims=True)
        kept = tf.where(tf.concat([bags != "", is_empty], axis=1))
        tiles = tf.gather_nd(tf.concat([bags, tf.fill(tf.shape(is_empty), "")], axis=1), kept)
        return [tiles, tf.cast(kept[:, 0], tf.int32)]

    def compute_output_spec(self, bags: keras.KerasTensor) -> list[keras.KerasTensor]:
        return [keras.KerasTensor((None,), "string"), keras.KerasTensor((None,), "int32")]


@keras.saving.register_keras_serializable("oncozoo")
class UnpackVectors(keras.Layer):
    """From (rows, tiles, features), in which a tile of NaN is padding, to [tiles, owners].

    A row with no tile gets one of zeros.
    """

    def call(self, bags: tf.Tensor) -> list[tf.Tensor]:
        is_tile = ~tf.reduce_all(tf.math.is_nan(bags), axis=2)
        kept = tf.where(tf.concat([is_tile, ~tf.reduce_any(is_tile, 1, keepdims=True)], axis=1))
        tiles = tf.gather_nd(tf.pad(bags, [[0, 0], [0, 1], [0, 0]]), kept)
        return [tiles, tf.cast(kept[:, 0], tf.int32)]

    def compute_output_spec(self, bags: keras.KerasTensor) -> list[keras.KerasTensor]:
        return [keras.KerasTensor((None, bags.shape[2])), keras.KerasTensor((None,), "int32")]


class Pooling(keras.Layer):
    """From a vector per tile to a vector per row. Call it with [values, owners].

    A subclass writes its pooling as a function of sums over the tiles, as means, log-sum-exp and
    attention all can be. A bag of any size can then be pooled a few tiles at a time.
    """

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        """What each tile adds to its row's sums."""
        raise NotImplementedError

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        """Each row's pooled vector."""
        raise NotImplementedError

    def call(self, inputs: list[tf.Tensor]) -> tf.Tensor:
        values, owners = inputs
        return self.from_sums(tf.math.segment_sum(self.terms(values), owners))

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        return keras.KerasTensor((None, inputs[0].shape[1]))


@keras.saving.register_keras_serializable("oncozoo")
class MeanPooling(Pooling):
    """The mean over each row's tiles.

    Example:
        >>> values, owners = tf.constant([[1.0], [3.0], [7.0]]), tf.constant([0, 0, 1])
        >>> MeanPooling()([values, owners]).numpy().tolist()
        [[2.0], [7.0]]
    """

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        """The values and a count, in float64 so that the order of the tiles does not matter."""
        return tf.cast(tf.concat([values, tf.ones_like(values[:, :1])], axis=1), tf.float64)

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        return tf.cast(sums[:, :-1] / sums[:, -1:], tf.float32)


@keras.saving.register_keras_serializable("oncozoo")
class LogSumExpPooling(MeanPooling):
    """The logarithm of the mean exponential: a soft maximum, which repeating a bag does not move.

    Example:
        >>> values, owners = tf.constant([[0.0], [10.0]]), tf.constant([0, 0])
        >>> round(float(LogSumExpPooling()([values, owners])[0, 0]), 2)
        9.31
    """

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        return super().terms(_exponential(values))

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.math.log(sums[:, :-1] / sums[:, -1:]), tf.float32)


@keras.saving.register_keras_serializable("oncozoo")
class AttentionPooling(Pooling):
    """Means that are weighted by a softmax over each row's tiles.

    The last `heads` columns are the logits. Each weighs its own equal share of the other columns.

    Example:
        >>> values_and_logits, owners = tf.constant([[1.0, 0.0], [5.0, 50.0]]), tf.constant([0, 0])
        >>> AttentionPooling()([values_and_logits, owners]).numpy().tolist()
        [[5.0]]
    """

    def __init__(self, heads: int = 1, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def terms(self, values: tf.Tensor) -> tf.Tensor:
        weights = _exponential(values[:, -self.heads :])
        values = tf.cast(values[:, : -self.heads], tf.float64)
        return tf.concat([values * self._spread(weights, values), weights], axis=1)

    def from_sums(self, sums: tf.Tensor) -> tf.Tensor:
        values, weights = sums[:, : -self.heads], sums[:, -self.heads :]
        return tf.cast(values / self._spread(weights, values), tf.float32)

    def _spread(self, weights: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """Each head's weight, for each of its columns."""
        repeated = tf.tile(weights[:, :, None], [1, 1, tf.shape(values)[1] // self.heads])
        return tf.ensure_shape(tf.reshape(repeated, tf.shape(values)), values.shape)

    def compute_output_spec(self, inputs: list[keras.KerasTensor]) -> keras.KerasTensor:
        return keras.KerasTensor((None, inputs[0].shape[1] - self.heads))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "heads": self.heads}


def _exponential(x: tf.Tensor) -> tf.Tensor:
    """In float64, where sums of any bag stay finite and above zero without a common shift."""
    return tf.exp(tf.clip_by_value(tf.cast(x, tf.float64), -LARGEST_LOGIT, LARGEST_LOGIT))


@keras.saving.register_keras_serializable("oncozoo")
class RowPerTile(keras.Layer):
    """Lays out a head's inputs with one row for each tile, for a head stored in format 1.

    A row's other inputs repeat for each of its tiles. Of several bags the longest sets the number
    of rows, and the shorter ones start again. Call it with a dict of inputs and a list with the
    owners of each of `modalities`. It returns the new dict and the new rows' owners.
    """

    def __init__(self, modalities: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs | {"autocast": False})
        self.modalities = list(modalities)

    def call(self, inputs: dict[str, tf.Tensor], owners: list[tf.Tensor]) -> list[Any]:
        sizes = [tf.math.segment_sum(tf.ones_like(rows), rows) for rows in owners]
        places = tf.ragged.range(tf.reduce_max(sizes, axis=0), row_splits_dtype=tf.int32)
        row, place = places.value_rowids(), places.flat_values
        tile = {
            m: tf.gather(tf.cumsum(size, exclusive=True), row) + place % tf.gather(size, row)
            for m, size in zip(self.modalities, sizes, strict=True)
        }
        return [{name: tf.gather(x, tile.get(name, row)) for name, x in inputs.items()}, row]

    def compute_output_spec(self, inputs: dict[str, keras.KerasTensor], owners: list) -> list[Any]:
        repeated = {name: keras.KerasTensor(x.shape, x.dtype) for name, x in inputs.items()}
        return [repeated, keras.KerasTensor((None,), "int32")]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "modalities": self.modalities}
