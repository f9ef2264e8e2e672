"""Building a convolutional network so that it trains as fast as the machine allows."""

import functools
import os
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import keras
import tensorflow as tf

from oncozoo.oracles.batched import accelerators

CPU_INFO = Path("/proc/cpuinfo")


def accelerated(build: Callable[[], keras.Model]) -> keras.Model:
    """The model in mixed precision where that pays, with each batch split over the GPUs.

    It is for training only. Its weights are float32, and go into a plain copy for saving.

    Args:
        build: Makes the compiled model. Keras's global dtype policy is changed only while it runs.

    Returns:
        The model that `build` made.

    Example:
        >>> def build():
        ...     return keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
        >>> accelerated(build).weights[0].dtype
        'float32'
    """
    callers_policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision())
    try:
        with mirrored().scope() if len(accelerators()) > 1 else nullcontext():
            return build()
    finally:
        keras.config.set_dtype_policy(callers_policy)


@functools.cache
def mirrored() -> tf.distribute.Strategy:
    """The one strategy that every model of this process shares."""
    return tf.distribute.MirroredStrategy(list(accelerators()))


def precision() -> str:
    """Half precision is emulated, and slower, unless the processor has instructions for it."""
    if gpus := tf.config.get_visible_devices("GPU"):
        details = map(tf.config.experimental.get_device_details, gpus)
        oldest = min(gpu.get("compute_capability", (0, 0))[0] for gpu in details)
        # NVIDIA's tensor cores have float16 from compute capability 7, and bfloat16 from 8.
        return "mixed_bfloat16" if oldest >= 8 else "mixed_float16" if oldest == 7 else "float32"
    flags = CPU_INFO.read_text().split() if CPU_INFO.exists() else []
    onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1").lower() not in ("0", "false")
    return "mixed_bfloat16" if onednn and "avx512_bf16" in flags else "float32"
