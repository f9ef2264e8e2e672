"""What a model makes of each tile of a slide, for maps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from oncozoo.datasets import Cohort, Images, Table
from oncozoo.datasets.modalities import Picture, TileVectors
from oncozoo.learning.inference import MOST_TILES
from oncozoo.learning.inputs import table_arrays
from oncozoo.trained.assembly import assemble
from oncozoo.trained.model import Model


class TileScores(NamedTuple):
    """The tiles of one picture."""

    sample: int  # its position in the cohort
    picture: Picture
    positions: (
        np.ndarray
    )  # each tile's (x, y), in pixels at full resolution, or as its file gives it
    scores: np.ndarray  # each tile's prediction: class probabilities, or first the risk or value


def tile_scores(model: Model, cohort: Cohort, modality: str) -> Iterator[TileScores]:
    """Scores each tile as if it were its sample's whole bag. Few tiles are in memory at a time.

    The sample's tables are given with it, and its other bags are left out.

    Args:
        model: Any model that takes bags.
        cohort: From `model.read`.
        modality: The name of the bags.

    Yields:
        The scores of each picture that has tiles, in the cohort's order.

    Example:
        >>> import oncozoo, pandas as pd
        >>> tiles = pd.DataFrame({"f0": np.sin(np.arange(24)), "x": [0, 256, 512] * 8, "y": 0})
        >>> tiles["slide_id"], tiles["label"] = np.repeat([[*"abcdefgh"], [*"AB" * 4]], 3, axis=1)
        >>> cohort = oncozoo.datasets.read({"slide": tiles}, bags="slide")
        >>> model = oncozoo.train("auto", cohort, trials=1, verbose=False)
        >>> first = next(tile_scores(model, model.read(tiles), "slide"))
        >>> first.positions[:, 0].tolist(), first.scores.shape
        ([0, 256, 512], (3, 2))
    """
    # A tile that alone would be withheld still counts in its slide's answer.
    unchecked = assemble(
        model.inputs, model.encoders, model.head, replace(model.intake, strangeness={})
    )
    images, inputs = cohort.modalities[modality], unchecked.input
    assert isinstance(images, Images)
    tables: dict[str, np.ndarray] = {}
    for m, data in cohort.modalities.items():
        tables |= table_arrays(m, data) if isinstance(data, Table) else {}
    specs = {name: tf.TensorSpec(given.shape, given.dtype) for name, given in inputs.items()}

    @tf.function(input_signature=[specs], autograph=False)
    def predict(feed: dict[str, tf.Tensor]) -> tf.Tensor:
        return unchecked(feed, training=False)[model.outcome.output]

    def score(sample: int, tiles: np.ndarray) -> np.ndarray:
        feed = {name: np.empty((len(tiles), 0, *given.shape[2:])) for name, given in specs.items()}
        feed |= {name: array[[sample] * len(tiles)] for name, array in tables.items()}
        feed[modality] = tiles[:, None]
        return predict(
            {name: tf.constant(x, specs[name].dtype, x.shape) for name, x in feed.items()}
        ).numpy()

    for sample, pictures in enumerate(images.pictures):
        for picture in pictures:
            batches = [(places, score(sample, tiles)) for tiles, places in _batches(picture)]
            if batches:
                yield TileScores(sample, picture, *map(np.concatenate, zip(*batches, strict=True)))


def _batches(picture: Picture) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some tiles at a time, as a model takes them, and their positions."""
    if isinstance(picture, TileVectors):
        positions, start = picture.positions(), 0
        for block in picture.blocks():
            yield block, positions[start : start + len(block)]
            start += len(block)
        return
    tiles = picture.located_tiles()
    while batch := list(islice(tiles, MOST_TILES)):
        yield np.array([t.image for t in batch], object), np.array([(t.x, t.y) for t in batch])
