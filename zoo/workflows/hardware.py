"""Telling the user what a run trains on."""

import os
from pathlib import Path

import tensorflow as tf

from oncozoo.datasets.words import counted, listed
from oncozoo.oracles.batched import accelerators
from oncozoo.oracles.threads import CORES

DEVICE_FILES = Path("/dev")  # NVIDIA's driver makes nvidia0, nvidia1 and so on in there
UNUSABLE = (
    "This machine has an NVIDIA GPU that TensorFlow cannot use, most often for lack of CUDA's "
    "libraries. Install OncoZoo's `gpu` extra."
)


def device() -> str:
    """The GPUs by name, or else the number of cores."""
    if not accelerators():
        return counted(CORES, "CPU core")
    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return listed([gpu.get("device_name", "a GPU") for gpu in details] or accelerators())


def announcement() -> str:
    """The device, and why a GPU is left idle unless the user hid it."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    is_present = any(DEVICE_FILES.glob("nvidia[0-9]*")) and not is_hidden
    is_unusable = is_present and not tf.config.list_physical_devices("GPU")
    return f"Training on {device()}." + f" {UNUSABLE}" * is_unusable
