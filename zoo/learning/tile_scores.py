"""What a head makes of each tile of some rows, such as a fold's held-out ones."""

import keras
import numpy as np

from oncozoo.learning.inference import MOST_TILES, tensors
from oncozoo.learning.inputs import owners_name
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Tiles


def of_rows(head: keras.Model, rows: Rows, modality: str) -> tuple[Tiles, np.ndarray]:
    """The rows' tiles, and the prediction for each as if it were its row's whole bag.

    The row's tables are given with it, and its other bags are left out. Some row must have a tile.
    """
    tiles, scores = rows.tiles(modality), []
    for other in rows.images:
        rows = rows if other == modality else rows.without(other)
    for start in range(0, len(tiles), MOST_TILES):
        batch = tiles.take(slice(start, start + MOST_TILES))
        repeated = rows.take(batch.owners)
        arrays = repeated.without(modality).arrays() | repeated.row_arrays()
        arrays[modality], arrays[owners_name(modality)] = batch.encoded(), np.arange(len(batch))
        scores.append(head(tensors(arrays, head), training=False)[rows.outcome.output].numpy())
    return tiles, np.concatenate(scores)
