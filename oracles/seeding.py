"""Repeatable Keras work that leaves the caller's random generators as they were."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import keras
import numpy as np


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Makes the models that are built and trained inside the block repeatable.

    Keras draws the seeds of its layers from Python's global generator, so the block must borrow
    it. Python's and NumPy's generators get their states back afterwards. TensorFlow has no way to
    read its state, so its global seed stays set.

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
    try:
        keras.utils.set_random_seed(int(seed))
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
