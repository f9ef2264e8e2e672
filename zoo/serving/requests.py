"""Requests to a served model: REST bodies, warm-up records, and the commands to try one."""

import base64
import csv
import io
import json
import shlex
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from oncozoo.datasets import Cohort, FeatureBags, Images
from oncozoo.learning.inputs import table_arrays
from oncozoo.serving.schema import EXTRA, served_name
from oncozoo.storage.presets import Location

EXAMPLE = f"{EXTRA}/request.json"
NAME = "oncozoo"  # of the model, in the server's URLs

Feed = dict[str, np.ndarray]


class Reader(Protocol):
    """What a request needs of a `Model`."""

    def read(self, data: Any) -> Cohort: ...


class Request(NamedTuple):
    """A REST request, and the name of the sample in each of its rows."""

    body: str
    samples: list[str]


def request(model: Reader, data: Any) -> Request:
    """Makes the REST request that a served model answers as `Model.predict` would.

    Args:
        model: The `Model` that was exported.
        data: Anything that `Model.predict` takes. Columns are matched by name.

    Returns:
        The body, with one row for each sample, and the samples' names.

    Example:
        >>> import oncozoo
        >>> body, samples = request(oncozoo.load("auto_wdbc"), "wdbc")
        >>> np.shape(json.loads(body)["inputs"]["table"]), len(samples)
        ((569, 30), 569)
    """
    cohort = model.read(data)
    feed: Feed = {}
    for m, modality in cohort.modalities.items():
        feed |= {m: bags(modality)} if isinstance(modality, Images) else table_arrays(m, modality)
    body = rest_body({served_name(name): array for name, array in feed.items()})
    return Request(body, cohort.samples.tolist())


def bags(images: Images) -> np.ndarray:
    """Each sample's tiles as a row, padded with empty ones. One tile a sample gives a vector."""
    if isinstance(images, FeatureBags):
        return images.padded()
    rows = [[tile for picture in bag for tile in picture.tiles()] for bag in images.pictures]
    padded = np.full((len(rows), max(1, *map(len, rows))), b"", object)
    for row, tiles in zip(padded, rows, strict=True):
        row[: len(tiles)] = tiles
    return padded[:, 0] if padded.shape[1] == 1 else padded


def rest_body(feed: Feed, signature: str | None = None) -> str:
    """Serving's columnar JSON, in which a missing number is NaN and bytes are {"b64": ...}."""
    inputs = {name: array.tolist() for name, array in feed.items()}
    body = {"inputs": inputs} | ({"signature_name": signature} if signature else {})
    return json.dumps(body, default=lambda b: {"b64": base64.b64encode(b).decode()})


def instructions(version_folder: Location) -> str:
    """Shell commands that serve an exported version's model on this machine, and call it.

    Args:
        version_folder: What `Model.export` returned.

    Returns:
        Two commands, each after a comment.

    Example:
        >>> instructions("models/wdbc/1").splitlines()[1].split()[:2]
        ['docker', 'run']
    """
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
