"""Repeatable Keras work that leaves the caller's random generators as they were."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import config  # no public call turns determinism off


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes the models that are built and trained inside the block repeatable.

    Keras draws the seeds of its layers from Python's global generator, so the block must borrow
    it. Python's and NumPy's generators get their states back afterwards. TensorFlow's state cannot
    be read: if it had no seed it has none again, and otherwise it gets one made from the caller's.
    Beside a GPU, TensorFlow also keeps to kernels whose sums have a fixed order.

    Args:
        seed: A whole number from 0 to 2**32 - 1.

    Example:
        >>> state = random.getstate()
        >>> with seeded(1):
        ...     layer = keras.layers.Dense(2)
        >>> random.getstate() == state
        True
    """
    python_state, numpy_state = random.getstate(), np.random.get_state()
    tensorflow_seed = _take_tensorflow_seed()
    orders_sums = tf.config.get_visible_devices("GPU") and not config.is_op_determinism_enabled()
    try:
        keras.utils.set_random_seed(int(seed))
        if orders_sums:
            config.enable_op_determinism()
        yield
    finally:
        if orders_sums:  # or the caller's unseeded random ops would raise
            config.disable_op_determinism()
        keras.utils.set_random_seed(0)  # discards a generator that Keras made inside the block
        # The caller's seed itself would repeat the numbers that they have already drawn.
        if tensorflow_seed is not None:
            tensorflow_seed = random.Random(tensorflow_seed).getrandbits(31)
        tf.random.set_seed(tensorflow_seed)
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _take_tensorflow_seed() -> int | None:
    """Clears TensorFlow's global seed, and returns it. `get_seed` gives a default in its place."""
    seed, _ = tf.compat.v1.random.get_seed(1)
    tf.random.set_seed(None)
    return None if seed == tf.compat.v1.random.get_seed(1)[0] else seed
