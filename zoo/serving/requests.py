"""Requests to a served model: REST bodies, warm-up records, and the commands to try one."""

import base64
import csv
import io
import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from PIL import Image

from oncozoo.datasets import Images, Table
from oncozoo.learning.rows import table_arrays
from oncozoo.serving.schema import EXTRA, SIGNATURE, served_name
from oncozoo.storage.model import Model, tile_rows
from oncozoo.storage.presets import Location

EXAMPLE = f"{EXTRA}/request.json"
WARM_UP = f"{EXTRA}/tf_serving_warmup_requests"
NAME = "oncozoo"  # of the model, in the server's URLs

Feed = dict[str, np.ndarray]


class Request(NamedTuple):
    """`samples` names the sample of each row. One with several images or tiles has several."""

    body: str
    samples: list[str]


def request(model: Model, data: Any) -> Request:
    """The REST request for any data that `Model.predict` takes, with columns matched by name."""
    cohort = model.read(data)
    images = {m: own for m, own in cohort.modalities.items() if isinstance(own, Images)}
    rows = [
        (i, tiles)
        for i in range(len(cohort))
        for tiles in tile_rows({m: own.pictures[i] for m, own in images.items()})
    ]
    owners = np.array([i for i, _ in rows], int)
    feed = {m: np.array([tiles[m] for _, tiles in rows], object) for m in images}
    for m, own in cohort.modalities.items():
        feed |= table_arrays(m, own.take(owners)) if isinstance(own, Table) else {}
    body = rest_body({served_name(name): array for name, array in feed.items()})
    return Request(body, cohort.samples[owners].tolist())


def rest_body(feed: Feed) -> str:
    """Serving's columnar JSON, in which a missing number is NaN and bytes are {"b64": ...}."""
    inputs = {name: array.tolist() for name, array in feed.items()}
    return json.dumps({"inputs": inputs}, default=lambda b: {"b64": base64.b64encode(b).decode()})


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


def made_up(schema: dict[str, Any], image_format: str) -> Feed:
    """One row of ones, empty text and a grey ramp. It comes from the schema, not from a patient."""
    Image.linear_gradient("L").convert("RGB").save(picture := io.BytesIO(), image_format)
    feed = {}
    for name, own in schema["inputs"].items():
        shape = (1, len(own["features"]))
        feed[name] = {
            "numbers": np.ones(shape, np.float32),
            "text": np.full(shape, "", object),
            "image": np.array([picture.getvalue()], object),
        }[own["kind"]]
    return feed


def write_examples(version: Path, schema: dict[str, Any]) -> None:
    """The requests that the server runs before it takes traffic, and one for people to try."""
    images = any(own["kind"] == "image" for own in schema["inputs"].values())
    feeds = [made_up(schema, kind) for kind in (("PNG", "JPEG") if images else ("PNG",))]
    (version / EXAMPLE).write_text(rest_body(feeds[0]) + "\n")
    with tf.io.TFRecordWriter(str(version / WARM_UP)) as records:
        for feed in feeds:
            records.write(prediction_log(feed))


def instructions(version_folder: Location) -> str:
    """Shell commands that serve an exported version's model on this machine, and call it."""
    version = Path(version_folder).expanduser().absolute()
    mount = io.StringIO()  # Docker reads this option as a line of CSV
    fields = ["type=bind", f"source={version.parent}", f"target=/models/{NAME}", "readonly"]
    csv.writer(mount).writerow(fields)
    serve = ["docker", "run", "--rm", "-p", "127.0.0.1:8501:8501", "-e", f"MODEL_NAME={NAME}"]
    serve += ["--mount", mount.getvalue().rstrip(), "tensorflow/serving"]
    url = f"http://127.0.0.1:8501/v1/models/{NAME}:predict"
    return "\n".join(
        [
            "# Serve the newest version:",
            shlex.join(serve),
            "# From another terminal, send it a row of made-up values:",
            shlex.join(["curl", "--data-binary", f"@{version / EXAMPLE}", url]),
        ]
    )
