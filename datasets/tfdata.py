"""A cohort as a tf.data.Dataset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from oncozoo.datasets.modalities import FeatureBags, Images, Table


def tiles_of(images: Images, sample: int) -> list[bytes]:
    return [tile for picture in images.pictures[sample] for tile in picture.tiles()]


def columns(modalities: Mapping[str, Table | Images]) -> dict[str, np.ndarray]:
    """The tables' arrays under their input names."""
    arrays = {}
    for name, data in modalities.items():
        if isinstance(data, Table):
            if data.features:
                arrays[name] = data.values
            if data.text_features:
                arrays[f"{name}_text"] = data.text
    return arrays


def to_dataset(
    modalities: Mapping[str, Table | Images],
    labels: np.ndarray,
    time: np.ndarray | None,
    batch_size: int,
    shuffle: bool,
    seed: int,
) -> tf.data.Dataset:
    """Shuffle and batch positions, then gather each batch at once."""
    tensors = {name: tf.constant(array) for name, array in columns(modalities).items()}
    targets = tf.constant(labels, tf.float32 if labels.dtype.kind == "f" else tf.int32)
    if time is not None:
        targets = {"event": targets, "time": tf.constant(time, tf.float32)}

    def encoded(images: Images, index: tf.Tensor) -> tf.RaggedTensor:
        def load(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = [tiles_of(images, i) for i in samples]
            flat = np.array([tile for row in rows for tile in row], object)
            return flat, np.array([len(row) for row in rows], np.int64)

        flat, lengths = tf.numpy_function(load, [index], (tf.string, tf.int64))
        return tf.RaggedTensor.from_row_lengths(
            tf.ensure_shape(flat, [None]), tf.ensure_shape(lengths, [None])
        )

    def padded(bags: FeatureBags, index: tf.Tensor) -> tf.Tensor:
        values = tf.numpy_function(lambda samples: bags.take(samples).padded(), [index], tf.float32)
        return tf.ensure_shape(values, [None, None, len(bags.features)])

    def gather(index: tf.Tensor) -> tuple[dict[str, Any], Any]:
        inputs = {name: tf.gather(tensor, index) for name, tensor in tensors.items()}
        for name, data in modalities.items():
            if isinstance(data, FeatureBags):
                inputs[name] = padded(data, index)
            elif isinstance(data, Images):
                inputs[name] = encoded(data, index)
        return inputs, tf.nest.map_structure(lambda values: tf.gather(values, index), targets)

    positions = tf.data.Dataset.range(len(labels))
    if shuffle:
        positions = positions.shuffle(len(labels), seed=seed)
    batches = positions.batch(batch_size).map(gather, num_parallel_calls=tf.data.AUTOTUNE)
    return batches.prefetch(tf.data.AUTOTUNE)
