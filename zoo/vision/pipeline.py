"""tf.data batches from encoded images, which may be mapped from disk."""

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched import accelerators


def batches(
    values: np.ndarray,
    labels: np.ndarray,
    size: int,
    *,
    rows: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    seed: int | None = None,
    augment: bool = False,
) -> tf.data.Dataset:
    """Batches of (values, labels, weights) at `rows`. Only a few are in memory at a time.

    Args:
        values: The encoded images.
        labels: Each image's target.
        size: Images per batch.
        rows: The positions to use, by default all.
        weights: Each image's weight in the loss, by default 1.
        seed: With one, the batches are for training, and each pass has a new order.
        augment: Whether each training batch of square images takes one of the eight turns and
            mirrorings.

    Returns:
        A dataset that gives one pass each time it is iterated.

    Example:
        >>> images, labels = np.zeros((5, 8, 8, 3), "uint8"), np.arange(5)
        >>> [y.numpy().tolist() for _, y, _ in batches(images, labels, 2)]
        [[0, 1], [2, 3], [4]]
    """
    if augment and seed is None:
        raise ValueError("Only training batches are augmented: pass a seed.")
    rows = np.arange(len(labels)) if rows is None else rows
    weights = np.ones(len(labels)) if weights is None else weights

    replicas = len(accelerators())

    def fetch(index: tf.Tensor, label: tf.Tensor, weight: tf.Tensor) -> tuple[tf.Tensor, ...]:
        if replicas > 1:
            index, label, weight = _pad_for_replicas(index, label, weight, replicas)
        x = tf.numpy_function(lambda i: np.asarray(values[i]), [index], values.dtype, False)
        return tf.ensure_shape(x, (None, *values.shape[1:])), label, weight

    data = tf.data.Dataset.from_tensor_slices((rows, labels[rows], weights[rows].astype("float32")))
    if seed is not None:
        data = data.shuffle(len(rows), seed)
    data = data.batch(size).map(fetch, num_parallel_calls=2)
    if augment:
        draws = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
        data = tf.data.Dataset.zip(data, draws).map(_turn_and_mirror, num_parallel_calls=2)
    return data.apply(tf.data.experimental.assert_cardinality(-(-len(rows) // size))).prefetch(2)


def _pad_for_replicas(
    index: tf.Tensor, label: tf.Tensor, weight: tf.Tensor, replicas: int
) -> tuple[tf.Tensor, ...]:
    """The batch, filled with weightless rows until it splits evenly, and with the same mean loss.

    Keras averages the GPUs' means, whatever their rows, and a GPU with no row can fail.
    """
    count = tf.size(index)
    extra = -count % replicas
    index, label = (tf.concat([part, tf.repeat(part[:1], extra, 0)], 0) for part in (index, label))
    return index, label, tf.pad(weight * tf.cast(1 + extra / count, tf.float32), [[0, extra]])


def _turn_and_mirror(batch: tuple[tf.Tensor, ...], draw: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The three lowest bits of `draw` choose among the eight symmetries of a square."""
    x, *rest = batch
    if draw % 2 == 1:
        x = tf.reverse(x, [1])
    if draw // 2 % 2 == 1:
        x = tf.reverse(x, [2])
    if draw // 4 % 2 == 1:
        x = tf.transpose(x, (0, 2, 1, 3))
    return x, *rest
