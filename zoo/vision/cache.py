"""Apply an encoder to a cohort's images, each once: later runs read the result from disk."""

import math
import os
import struct
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby, islice
from operator import itemgetter

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from oncozoo.datasets.catalog.fetch import cache_folder
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import Images, Picture, Tile
from oncozoo.layers.image_decode import decode
from oncozoo.oracles.threads import CORES
from oncozoo.vision.fingerprint import fingerprint
from oncozoo.vision.store import Store

IN_MEMORY = 512 * 2**20  # bytes; larger results are mapped from a temporary file
_SPOOL_IN_MEMORY = 16 * 2**20  # bytes; enough for the features of 2,700 tiles
_CPU_BATCH, _GPU_BATCH = 4, 16  # tiles; small batches keep every core busy to the end
_MOST_PARALLEL_BATCHES = 16  # each holds decoded images, so this bounds the memory
_POSITION = struct.Struct("ii")  # a tile is stored as its x and y, and then its values


def encode(encoder: keras.Model, images: Images) -> tuple[np.ndarray, np.ndarray]:
    """Applies an encoder to every tile, through the feature cache.

    Args:
        encoder: A frozen model from image bytes to one array.
        images: Each sample's pictures. A sample without pictures gets no rows.

    Returns:
        The encoder's output for each tile, and the position of each tile's sample, in order.

    Example:
        >>> import io
        >>> from PIL import Image
        >>> from oncozoo.datasets.images import Encoded
        >>> from oncozoo.vision.encoders import pixel_encoder
        >>> Image.new("RGB", (32, 32), "pink").save(png := io.BytesIO(), "PNG")
        >>> values, samples = encode(pixel_encoder(8), Images(((), (Encoded(png.getvalue()),))))
        >>> values.shape, samples.tolist()
        ((1, 8, 8, 3), [1])
    """
    values, samples, _ = encode_located(encoder, images)
    return values, samples


def encode_located(
    encoder: keras.Model, images: Images
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What `encode` gives, and each tile's (x, y) in its picture, in pixels at full resolution."""
    encoder_hash = fingerprint(encoder)
    listed = [
        (sample, f"{encoder_hash}-{picture.digest()}", picture)
        for sample, pictures in enumerate(images.pictures)
        for picture in pictures
    ]
    shape, dtype = tuple(encoder.output.shape[1:]), np.dtype(encoder.output.dtype)
    tile_bytes = _POSITION.size + math.prod(shape) * dtype.itemsize
    # The number of tiles is known only once every slide is read, so results wait in a spool.
    with tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY) as spool:
        spans = _fill_spool(spool, encoder, {key: picture for _, key, picture in listed})
        counts = [len(spans.get(key, ())) // tile_bytes for _, key, _ in listed]
        values = _allocate((sum(counts), *shape), dtype)
        positions = np.empty((len(values), 2), np.int32)
        starts = (start for _, key, _ in listed for start in spans.get(key, ())[::tile_bytes])
        for tile, start in enumerate(starts):
            spool.seek(start)
            positions[tile] = _POSITION.unpack(spool.read(_POSITION.size))
            spool.readinto(values[tile : tile + 1].data.cast("B"))
    samples = np.repeat(np.array([sample for sample, _, _ in listed], np.int64), counts)
    return values, samples, positions


def _fill_spool(
    spool: tempfile.SpooledTemporaryFile, encoder: keras.Model, pictures: Mapping[str, Picture]
) -> dict[str, range]:
    """Writes each picture's results, cached or new. Returns where its bytes lie, by key."""
    spans, missing = {}, {}
    with closing(Store(cache_folder() / "features")) as store:
        for key, picture in pictures.items():
            if (cached := store.get(key)) is None:
                missing[key] = picture
            else:
                start = spool.tell()
                spans[key] = range(start, start + spool.write(cached))
        for key, tiles in _encode_pictures(encoder, missing):
            start = spool.seek(0, os.SEEK_END)
            for _, tile, result in tiles:
                spool.write(_POSITION.pack(tile.x, tile.y))
                spool.write(np.ascontiguousarray(result).data)
            spans[key] = range(start, spool.tell())
            if len(spans[key]) <= store.largest_entry:
                spool.seek(start)
                store.put(key, spool.read())
    return spans


def _encode_pictures(
    encoder: keras.Model, pictures: Mapping[str, Picture]
) -> Iterator[tuple[str, Iterator[tuple[int, Tile, np.ndarray]]]]:
    """Each picture's key, with what `_encode_tiles` gives for its tiles."""
    if pictures:
        keys = list(pictures)
        groups = groupby(_encode_tiles(encoder, list(pictures.values())), itemgetter(0))
        for i, tiles in tqdm(groups, "Images", len(keys), leave=False, unit="image", disable=None):
            yield keys[i], tiles


def _encode_tiles(
    encoder: keras.Model, pictures: Sequence[Picture]
) -> Iterator[tuple[int, Tile, np.ndarray]]:
    """(picture, tile, result) for each tile. Python reads while tf.data encodes on every core."""
    has_gpu = bool(tf.config.get_visible_devices("GPU"))
    pending: deque[tuple[int, Tile]] = deque()
    failures: list[Exception] = []

    def read_tiles() -> Iterator[bytes]:
        try:
            for i, picture in enumerate(pictures):
                for tile in picture.located_tiles():
                    pending.append((i, tile))
                    yield tile.image
        except Exception as error:  # tf.data would log it and hide its type
            failures.append(error)

    def read_batches() -> Iterator[np.ndarray]:
        tiles = read_tiles()
        while batch := list(islice(tiles, _GPU_BATCH if has_gpu else _CPU_BATCH)):
            yield np.array(batch, object)

    signature = tf.TensorSpec([None], tf.string)
    data = tf.data.Dataset.from_generator(read_batches, output_signature=signature).prefetch(2)
    if has_gpu:  # tf.data would run the encoder on the CPU
        results = map(tf.function(encoder, [signature], autograph=False), data)
    else:
        apply = tf.autograph.experimental.do_not_convert(lambda tiles: encoder(tiles))
        cores = tf.config.threading.get_inter_op_parallelism_threads() or CORES
        parallel_batches = min(_MOST_PARALLEL_BATCHES, cores + 1)
        results = data.map(apply, num_parallel_calls=parallel_batches).prefetch(2)
    try:
        for batch in results:
            yield from ((*pending.popleft(), result) for result in batch.numpy())
    except tf.errors.InvalidArgumentError:
        for i, tile in list(pending):
            _check_decodes(pictures[i], tile.image)
        raise
    if failures:
        raise failures[0]


def _check_decodes(picture: Picture, tile: bytes) -> None:
    try:
        decode(tf.constant(tile))
    except tf.errors.InvalidArgumentError as error:
        raise InputError(f"{picture.name} cannot be decoded. Save it again as PNG.") from error


def _allocate(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if math.prod(shape) * dtype.itemsize <= IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)
