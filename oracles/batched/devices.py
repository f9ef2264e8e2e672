"""The GPUs that TensorFlow sees, and tables that stay on them."""

import functools
import threading
from typing import Any

import numpy as np
import tensorflow as tf

KIND = "GPU"  # of the logical devices that take the work
ALIGNMENT = 64  # bytes. A session copies any array that does not start on such a boundary.


@functools.cache
def accelerators() -> dict[str, int]:
    """The name of each GPU, and the bytes that TensorFlow may use on the smallest."""
    names = [device.name for device in tf.config.list_logical_devices(KIND)]
    if not names:
        return {}
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        limits = [gpu.memory_limit_bytes for gpu in session.list_devices() if KIND in gpu.name]
    return dict.fromkeys(names, min(limits))


class DeviceArray:
    """An array as float32, copied once to each device that reads it. None is the CPU."""

    def __init__(self, source: Any) -> None:
        self.source, self.shape = source, tuple(np.shape(source))
        self._copies: dict[str | None, Any] = {}
        self._lock = threading.Lock()

    def on(self, device: str | None) -> np.ndarray | tf.Tensor:
        with self._lock:
            if device not in self._copies:
                self._copies[device] = (
                    self._aligned_copy() if device is None else self._copy_to(device)
                )
            return self._copies[device]

    def _aligned_copy(self) -> np.ndarray:
        size = 4 * int(np.prod(self.shape))
        buffer = np.empty(size + ALIGNMENT, np.uint8)
        start = -buffer.ctypes.data % ALIGNMENT
        copy = buffer[start : start + size].view(np.float32).reshape(self.shape)
        copy[...] = self.source
        return copy

    def _copy_to(self, device: str) -> tf.Tensor:
        with tf.device(device):
            return tf.identity(np.asarray(self.source, np.float32))
