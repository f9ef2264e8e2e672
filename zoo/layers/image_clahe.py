"""Contrast-limited adaptive histogram equalisation (CLAHE)."""

from typing import Any

import keras
import tensorflow as tf

_LEVELS = 256  # of an 8-bit channel


@keras.saving.register_keras_serializable("oncozoo")
class CLAHE(keras.layers.Layer):
    """Equalises each channel (0 to 255) in a `grid` x `grid` set of tiles, and blends the tiles.

    No histogram bin may pass `clip` times the mean bin.

    Example:
        >>> CLAHE(clip=2, grid=4)(tf.zeros((1, 32, 32, 3))).shape.as_list()
        [1, 32, 32, 3]
    """

    def __init__(self, clip: float = 2.0, grid: int = 8, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.clip, self.grid = clip, grid

    def call(self, images: tf.Tensor) -> tf.Tensor:
        count, height, width, channels = tf.unstack(tf.shape(images))
        levels = tf.cast(tf.clip_by_value(tf.round(images), 0, _LEVELS - 1), tf.int32)
        planes = tf.reshape(tf.transpose(levels, (0, 3, 1, 2)), (-1, height, width))
        # Each pixel's place in a table of plane x tile row x tile column x level, for tile (0, 0).
        places = planes + tf.range(count * channels)[:, None, None] * self.grid**2 * _LEVELS
        tall, wide = -(-height // self.grid), -(-width // self.grid)
        margin = [[0, 0], [0, tall * self.grid - height], [0, wide * self.grid - width]]
        tiles = self._offset(tf.range(tall * self.grid) // tall, tf.range(wide * self.grid) // wide)
        size = count * channels * self.grid**2 * _LEVELS
        counts = tf.math.bincount(tf.pad(places, margin, "REFLECT") + tiles, minlength=size)
        table = tf.reshape(self._maps(tf.reshape(counts, (-1, _LEVELS)), tall * wide), (-1,))
        blend = sum(
            tf.gather(table, places + self._offset(rows, columns)) * (down[:, None] * across)
            for rows, down in self._nearest(height, tall)
            for columns, across in self._nearest(width, wide)
        )
        blend = tf.transpose(tf.reshape(blend, (count, channels, height, width)), (0, 2, 3, 1))
        return tf.ensure_shape(blend, images.shape)

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape

    def _offset(self, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
        return (rows[:, None] * self.grid + columns) * _LEVELS

    def _maps(self, counts: tf.Tensor, pixels: tf.Tensor) -> tf.Tensor:
        """Each tile's new levels, from its capped histogram with the excess shared out."""
        area = tf.cast(pixels, tf.float32)
        counts = tf.minimum(counts, tf.maximum(tf.cast(self.clip * area / _LEVELS, tf.int32), 1))
        excess = pixels - tf.reduce_sum(counts, 1, keepdims=True)
        rest, bins = excess % _LEVELS, tf.range(_LEVELS)
        gap = _LEVELS // tf.maximum(rest, 1)
        counts += excess // _LEVELS + tf.cast(
            tf.equal(bins % gap, 0) & (bins < rest * gap), tf.int32
        )
        return tf.round(tf.cast(tf.cumsum(counts, 1), tf.float32) * ((_LEVELS - 1) / area))

    def _nearest(self, length: tf.Tensor, tile: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """Along one axis, the tile before and the tile after each pixel, with their weights."""
        at = tf.range(length, dtype=tf.float32) / tf.cast(tile, tf.float32) - 0.5
        before, share = tf.cast(tf.floor(at), tf.int32), at - tf.floor(at)
        return [(tf.maximum(before, 0), 1 - share), (tf.minimum(before + 1, self.grid - 1), share)]
