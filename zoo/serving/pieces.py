"""Serving a slide in pieces, so that no request meets the server's limit of 30 seconds.

Nearly all of the time goes into the encoder. So one signature encodes a few tiles, and another
answers from all of a sample's encoded tiles. The server keeps nothing in between.
"""

import base64
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from oncozoo.datasets import FeatureBags, Images, Table
from oncozoo.learning.inputs import table_arrays
from oncozoo.serving.requests import Feed, Reader, rest_body
from oncozoo.serving.schema import served_name

FROM_ENCODED = "from_encoded"
TILES_PER_REQUEST = 16  # about a second on two cores, and 13 MB


def encoding_name(modality: str) -> str:
    """Of the signature that encodes a modality's tiles."""
    return f"encode_{served_name(modality)}"


def predict_in_pieces(
    model: Reader, data: Any, post: Callable[[str], Any], tiles: int = TILES_PER_REQUEST
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Has a served model answer slides of any size, in requests of a few tiles each.

    Args:
        model: The `Model` that was exported.
        data: Anything that `Model.predict` takes.
        post: Sends a body to the model's `:predict` address, and returns the decoded JSON.
        tiles: The most tiles in one request.

    Yields:
        Each sample's name, and its value of each of the served outputs.
    """

    def call(signature: str, feed: Feed) -> Any:
        answer = post(rest_body(feed, signature))
        if "outputs" not in answer:
            raise RuntimeError(f"The server answered {signature} with: {answer.get('error')}")
        return answer["outputs"]

    def encoded(modality: str, images: Images) -> np.ndarray:
        stream, values = (tile for picture in images.pictures[0] for tile in picture.tiles()), []
        while piece := list(islice(stream, tiles)):
            outputs = call(encoding_name(modality), {"tiles": np.array(piece, object)})
            values += [base64.b64decode(value["b64"]) for value in outputs]
        return np.array([values or [b""]], object)

    cohort = model.read(data)
    for i, sample in enumerate(cohort.samples):
        feed: Feed = {}
        for m, given in cohort.take(np.array([i])).modalities.items():
            if isinstance(given, Table):
                feed |= table_arrays(m, given)
            else:
                feed[m] = given.padded() if isinstance(given, FeatureBags) else encoded(m, given)
        outputs = call(FROM_ENCODED, {served_name(name): array for name, array in feed.items()})
        yield sample, {name: values[0] for name, values in outputs.items()}
