"""The scores of the tiles of a fold's most suspicious held-out slides or films."""

import keras
import numpy as np

from oncozoo.datasets import Images
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.evaluation.records import TileMap
from oncozoo.learning import tile_scores
from oncozoo.learning.rows import Rows
from oncozoo.vision.findings import mapped

CASES = 2  # of each fold and modality; a slide's scores take up to a megabyte


def held_out_maps(head: keras.Model, test: Rows, prediction: np.ndarray) -> list[TileMap]:
    """Of the rows with the highest predictions, the picture that holds the highest tile."""
    weights, maps = mapped(test.outcome, prediction)[0], []
    order = np.argsort(-(prediction @ weights), kind="stable")
    for m in test.images:
        images = test.cohort.modalities[m]
        assert isinstance(images, Images)
        is_tiled = [bool(bag) and all(isinstance(p, Tiled) for p in bag) for bag in images.pictures]
        for row in [row for row in order if is_tiled[row] and m in head.input][:CASES]:
            tiles, scores = tile_scores.of_rows(head, test.take(np.array([row])), m)
            picture = int(tiles.pictures[(scores @ weights).argmax()])
            positions, scores = (x[tiles.pictures == picture] for x in (tiles.positions, scores))
            sample = int(test.samples[row])
            maps.append(TileMap(m, sample, picture, positions.tolist(), scores.tolist()))
    return maps
