"""Running a head on rows, a batch at a time."""

from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from oncozoo.learning.rows import Rows

BYTES_PER_BATCH = 2**22


def tensors(arrays: dict[str, np.ndarray], model: keras.Model) -> dict[str, tf.Tensor]:
    """The arrays that a model takes, by input name."""
    return {name: tf.constant(arrays[name], given.dtype) for name, given in model.input.items()}


def batches(head: keras.Model, rows: Rows) -> Iterator[dict[str, tf.Tensor]]:
    row = sum(array.nbytes for array in rows.take(slice(1)).arrays().values())
    size = int(np.clip(BYTES_PER_BATCH // row, 8, 1024))
    for start in range(0, len(rows), size):
        yield tensors(rows.take(slice(start, start + size)).arrays(), head)


def outputs(head: keras.Model, rows: Rows) -> dict[str, np.ndarray]:
    """Each output, one row per sample."""
    parts = [head(batch, training=False) for batch in batches(head, rows)]
    return {name: rows.by_sample(np.concatenate([p[name] for p in parts])) for name in parts[0]}
