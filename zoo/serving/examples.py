"""The made-up requests in an export: warm-up records for the server, and one for people."""

import io
from pathlib import Path

import numpy as np
import tensorflow as tf
from PIL import Image

from oncozoo.serving.requests import EXAMPLE, Feed, rest_body
from oncozoo.serving.schema import EXTRA, SIGNATURE, ServedInput

WARM_UP = f"{EXTRA}/tf_serving_warmup_requests"


def prediction_log(feed: Feed) -> bytes:
    """Serving's PredictionLog message.

    It is five nested fields, and tensorflow-serving-api, which defines them, would upgrade
    TensorFlow and protobuf on Colab.
    """

    def field(number: int, content: bytes) -> bytes:
        header, size = [number << 3 | 2], len(content)  # wire type 2, then the length as a varint
        while size > 127:
            header.append(size & 127 | 128)
            size >>= 7
        return bytes([*header, size]) + content

    message = field(1, field(3, SIGNATURE.encode()))  # PredictRequest.model_spec.signature_name
    for name, array in feed.items():
        tensor = tf.make_tensor_proto(array).SerializeToString()
        message += field(2, field(1, name.encode()) + field(2, tensor))  # PredictRequest.inputs
    return field(6, field(1, message))  # PredictionLog.predict_log.request


def made_up(inputs: dict[str, ServedInput], image_format: str) -> Feed:
    """One row of ones, empty text and a grey ramp. No patient's data is in it."""
    Image.linear_gradient("L").convert("RGB").save(picture := io.BytesIO(), image_format)
    feed = {}
    for name, given in inputs.items():
        shape = (1, len(given["features"]))
        feed[name] = {
            "numbers": np.ones(shape, np.float32),
            "tiles": np.ones((1, *shape), np.float32),
            "text": np.full(shape, "", object),
            "image": np.array([picture.getvalue()], object),
        }[given["kind"]]
    return feed


def write_examples(version: Path, inputs: dict[str, ServedInput]) -> None:
    """The requests that the server runs before it takes traffic, and one for people to try."""
    images = any(given["kind"] == "image" for given in inputs.values())
    feeds = [made_up(inputs, kind) for kind in (("PNG", "JPEG") if images else ("PNG",))]
    (version / EXAMPLE).write_text(rest_body(feeds[0]) + "\n")
    with tf.io.TFRecordWriter(str(version / WARM_UP)) as records:
        for feed in feeds:
            records.write(prediction_log(feed))
