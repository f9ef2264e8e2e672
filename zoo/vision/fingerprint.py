"""A hash of what an encoder computes, under which its results are cached."""

import hashlib
import io
import json
from functools import cache
from importlib import metadata
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from PIL import Image

# These read, tile and decode the pictures, so another release of one may give other features.
_PACKAGES = ("oncozoo", "pillow", "openslide-bin", "pydicom")
_TEST_IMAGE_SHAPE = (40, 56, 3)  # small, so it is quick, and not square, so resizing shows


def fingerprint(encoder: keras.Model) -> str:
    """Hashes an encoder's layers, its weights, its answer to a test image and library versions.

    The answer stands for the code of the layers, a user's too: an edit that changes the features
    changes the hash, and a new comment or file name does not.

    Args:
        encoder: A model from image bytes to one array.

    Returns:
        A SHA-256 in hexadecimal digits.

    Example:
        >>> from oncozoo.vision.encoders import pixel_encoder
        >>> fingerprint(pixel_encoder(8)) == fingerprint(pixel_encoder(8))
        True
    """
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(encoder)))
    description = json.dumps([_versions(), _without_names(config)], sort_keys=True)
    digest = hashlib.sha256(description.encode())
    for array in [*encoder.get_weights(), encoder(tf.constant([_test_image()])).numpy()]:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _test_image() -> bytes:
    pixels = np.random.default_rng(0).integers(0, 256, _TEST_IMAGE_SHAPE, np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


@cache
def _versions() -> list[str]:
    installed = [package for name in _PACKAGES for package in metadata.distributions(name=name)]
    return [tf.__version__, *(package.version for package in installed)]


def _without_names(config: Any) -> Any:
    """The config without module paths, and with each layer's name replaced by its position.

    Keras draws names from a counter, so two equal encoders differ in them.
    """
    positions: dict[str, int] = {}

    def visit(node: Any) -> Any:
        if isinstance(node, dict):
            if "name" in node and ("trainable" in node or "batch_shape" in node):
                positions.setdefault(node["name"], len(positions))
            ignored = ("shared_object_id", "module")
            return {key: visit(value) for key, value in node.items() if key not in ignored}
        if isinstance(node, list):
            return [visit(item) for item in node]
        return f"#{positions[node]}" if isinstance(node, str) and node in positions else node

    return visit(config)
