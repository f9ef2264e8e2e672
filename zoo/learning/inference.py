"""Running a head on many rows, in memory that grows with neither the rows nor their bags."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from oncozoo.layers.bags import Pooling
from oncozoo.learning.graphs import evaluate, inputs_behind, model_between
from oncozoo.learning.inputs import owners_name
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Vectors

# A batch of tables holds about this many cells, which stay in the processor's cache.
CELLS_PER_BATCH, FEWEST_ROWS, MOST_ROWS = 2**20, 8, 4096
# Tiles in one call. Pixels and feature maps are large, and so are a CNN's activations on them.
FEWEST_TILES, MOST_TILES = 8, 64
MOST_VECTORS = 4096  # of tiles that are already encoded as vectors

Arrays = Mapping[str, np.ndarray]


class TileSource(NamedTuple):
    """Where the bags of one image modality come from."""

    tiles_of: Callable[[int], Iterator[Any]]  # a row's tiles, in any form; at least one
    encode: Callable[[list[Any]], Any]  # the encoder's output for some of those
    most_tiles: int = MOST_TILES  # in one call


def tensors(arrays: Mapping[str, Any], model: keras.Model) -> dict[str, tf.Tensor]:
    """The arrays that a model takes, by input name."""
    return {name: tf.constant(arrays[name], given.dtype) for name, given in model.input.items()}


def batch_slices(count: int, cells_per_row: int) -> list[slice]:
    """The batches of so many rows."""
    size = int(np.clip(CELLS_PER_BATCH // cells_per_row, FEWEST_ROWS, MOST_ROWS))
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def cells_per_row(head: keras.Model) -> int:
    """The width of a head's tables and flags, and of its encoded images if they are vectors."""
    return 1 + sum(given.shape[1] for given in head.inputs if len(given.shape) == 2)


class StreamedHead:
    """A head cut at its pooling layers, so that bags pass through it a few tiles at a time."""

    def __init__(self, head: keras.Model, images: list[str]) -> None:
        layers = [layer for layer in head.layers if isinstance(layer, Pooling)]
        # Poolings of the same bags share one pass over them.
        self._poolings: dict[tuple[str, ...], list[Pooling]] = defaultdict(list)
        for layer in layers:
            needed = inputs_behind(layer.input[0], head.input)
            self._poolings[tuple(m for m in images if m in needed)].append(layer)
        self._before = {
            modalities: model_between(head.input, [layer.input[0] for layer in group])
            for modalities, group in self._poolings.items()
        }
        pooled = {f"pooled.{layer.name}": layer.output for layer in layers}
        after = inputs_behind(head.output, head.input | pooled)
        self._head = head
        self._row_inputs = {name: given for name, given in after.items() if name in head.input}
        if unpooled := [m for m in images if m in after]:
            raise ValueError(
                f"The head's outputs depend on the single tiles of {unpooled[0]!r}, but a row is "
                "a sample. Pass what is computed from them through `oncozoo.entry.pool`."
            )

    def __call__(self, arrays: Arrays, sources: Mapping[str, TileSource], rows: range) -> Arrays:
        """The outputs for `rows` of the sources, whose tables and presence flags are `arrays`."""
        known = [(x, tf.constant(arrays[name], x.dtype)) for name, x in self._row_inputs.items()]
        for modalities, group in self._poolings.items():
            sums = self._sums(modalities, arrays, sources, rows)
            for layer, total in zip(group, sums, strict=True):
                known.append((layer.output, layer.from_sums(tf.constant(total))))
        outputs = evaluate(self._head.output, known)
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def _sums(
        self,
        modalities: tuple[str, ...],
        arrays: Arrays,
        sources: Mapping[str, TileSource],
        rows: range,
    ) -> list[np.ndarray]:
        before = self._before[modalities]
        sums: list[np.ndarray] = []
        cells = sum(int(np.prod(before.input[m].shape[1:])) for m in modalities)
        most = min(sources[m].most_tiles for m in modalities)
        size = int(np.clip(CELLS_PER_BATCH // cells, FEWEST_TILES, most))
        stream = (
            (i, tiles)
            for i, row in enumerate(rows)
            for tiles in paired_tiles([sources[m] for m in modalities], row)
        )
        while batch := list(islice(stream, size)):
            owners = [i for i, _ in batch]
            feed = {name: array[owners] for name, array in arrays.items() if name in before.input}
            for column, m in enumerate(modalities):
                feed[m] = sources[m].encode([tiles[column] for _, tiles in batch])
                feed[owners_name(m)] = np.arange(len(batch), dtype=np.int32)
            values = keras.tree.flatten(before(tensors(feed, before), training=False))
            pairs = zip(self._poolings[modalities], values, strict=True)
            terms = [layer.terms(per_tile).numpy() for layer, per_tile in pairs]
            sums = sums or [np.zeros((len(rows), t.shape[1]), t.dtype) for t in terms]
            held, firsts = np.unique(owners, return_index=True)
            for total, added in zip(sums, terms, strict=True):
                total[held] += [part.sum(axis=0) for part in np.split(added, firsts[1:])]
        return sums


def paired_tiles(sources: list[TileSource], row: int) -> Iterator[list[Any]]:
    """A tile of each source at a time, as `RowPerTile` pairs them: a shorter bag starts again."""
    streams = [source.tiles_of(row) for source in sources]
    ended: set[int] = set()
    while True:
        tiles = [next(stream, None) for stream in streams]
        finished = [i for i, tile in enumerate(tiles) if tile is None]
        ended.update(finished)
        if len(ended) == len(sources):
            return
        for i in finished:
            streams[i] = sources[i].tiles_of(row)
            tiles[i] = next(streams[i])
        yield tiles


def joined(batches: list[Arrays]) -> dict[str, np.ndarray]:
    """The batches' outputs in one float64 array each."""
    return {name: np.concatenate([b[name] for b in batches], dtype=float) for name in batches[0]}


def outputs(head: keras.Model, rows: Rows, most_tiles: int | None = None) -> dict[str, np.ndarray]:
    """Each output of a head, for each of the rows. A bag over `most_tiles` is sampled."""
    streamed = StreamedHead(head, rows.images)
    tiles = {m: rows.tiles(m) for m in rows.images}
    if most_tiles is not None:
        tiles = {m: each.sampled(most_tiles, seed=0) for m, each in tiles.items()}
    sources = {m: encoded_source(t.bags.values, t.indices, t.owners) for m, t in tiles.items()}
    return joined(
        [
            streamed(rows.take(batch).row_arrays(), sources, range(len(rows))[batch])
            for batch in batch_slices(len(rows), cells_per_row(head))
        ]
    )


def encoded_source(values: Vectors, indices: np.ndarray, owners: np.ndarray) -> TileSource:
    """The tiles at these indices of `values`, by their rows. A row with none gets one of zeros."""

    def tiles_of(row: int) -> Iterator[int]:
        start, stop = np.searchsorted(owners, [row, row + 1])
        return iter(indices[start:stop].tolist() or [-1])

    def encode(tiles: list[int]) -> np.ndarray:
        is_tile = np.array(tiles) >= 0
        encoded = np.zeros((len(tiles), *values.shape[1:]), values.dtype)
        encoded[is_tile] = values[np.array(tiles)[is_tile]]
        return encoded

    return TileSource(tiles_of, encode, MOST_VECTORS if len(values.shape) == 2 else MOST_TILES)
