"""Passing a cohort through a model's intake and head, a few rows and tiles at a time."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from oncozoo.datasets import Cohort, FeatureBags, Images
from oncozoo.datasets.images.views import Oversized
from oncozoo.learning.inference import StreamedHead, TileSource, encoded_source
from oncozoo.learning.inputs import present_arrays
from oncozoo.learning.tiles import Bags
from oncozoo.preprocessing.intake import Intake


def answer(
    cohort: Cohort,
    sources: Mapping[str, TileSource],
    intake: Intake,
    head: StreamedHead,
    output: str,
) -> tuple[np.ndarray, np.ndarray]:
    """The named output of the head for each sample, and why it is withheld or ""."""
    predictions, reasons = [], []
    for rows, present, (tables, failures) in intake.batches(cohort):
        arrays = {name: tensor.numpy() for name, tensor in tables.items()}
        for m, mask in present.items():
            arrays |= present_arrays(m, mask)
        outputs = head(arrays, sources, rows)
        for m, check in intake.strangeness.items():
            failures.append((outputs[check.name] > 0) & present[m][:, None])
        predictions.append(outputs[output])
        reasons.append(intake.first_reasons(present, failures))
    return np.concatenate(predictions, dtype=float), with_oversized(np.concatenate(reasons), cohort)


def with_oversized(reasons: np.ndarray, cohort: Cohort) -> np.ndarray:
    """The reasons, with the true one for a picture that the model was shown as a white tile."""
    for m, data in cohort.modalities.items():
        if isinstance(data, Images):
            has_one = [any(isinstance(each, Oversized) for each in bag) for bag in data.pictures]
            reasons[has_one] = (
                f"{m} is far larger than the training images, as a whole film is beside patches. "
                "Cut out the region, or resize it."
            )
    return reasons


def tile_sources(cohort: Cohort, encoders: Mapping[str, Any]) -> dict[str, TileSource]:
    """Where the tiles come from, for each modality of tile features or with an encoder."""
    sources = {}
    for m, data in cohort.modalities.items():
        if isinstance(data, FeatureBags):
            bags = Bags.of(data)
            sources[m] = encoded_source(bags.values, np.arange(len(bags.owners)), bags.owners)
        elif isinstance(data, Images) and m in encoders:
            sources[m] = picture_source(data, encoders[m])
    return sources


def picture_source(images: Images, encoder: Any) -> TileSource:
    """Tiles as they are read from files. A sample with none gets an empty one."""

    def tiles_of(sample: int) -> Iterator[bytes]:
        tiles = (tile for picture in images.pictures[sample] for tile in picture.tiles())
        yield next(tiles, b"")
        yield from tiles

    return TileSource(tiles_of, lambda tiles: encoder(tf.constant(tiles)))
