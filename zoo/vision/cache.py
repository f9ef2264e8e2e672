"""Apply an encoder to a cohort's images, each once: later runs read the result from disk."""

import hashlib
import json
import os
import tempfile
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from oncozoo import layers
from oncozoo.datasets import images as readers
from oncozoo.datasets.catalog.fetch import cache_folder
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import Images, Picture
from oncozoo.layers.image_decode import decode
from oncozoo.vision.store import Store

IN_MEMORY = 512 * 2**20  # larger results are mapped from a temporary file
_LARGEST_KEPT = 64 * 2**20
_CPU_BATCH, _GPU_BATCH = 4, 16


def encode(
    encoder: keras.Model, images: Images, *, keep: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """The encoder's output for each tile, and the position of each tile's sample, in order.

    A sample without pictures has no rows. With `keep=False` nothing is added to the cache.
    """
    store = Store(cache_folder() / "features")
    salt = fingerprint(encoder)
    listed = [
        (owner, hashlib.sha256((salt + picture.digest()).encode()).hexdigest(), picture)
        for owner, own in enumerate(images.pictures)
        for picture in own
    ]
    shape, dtype = tuple(encoder.output.shape[1:]), np.dtype(encoder.output.dtype)
    with tempfile.SpooledTemporaryFile(16 * 2**20) as spool:
        spans: dict[str, range] = {}  # each picture's rows in the spool
        width = int(np.prod(shape)) * dtype.itemsize

        def add(key: str, rows: Any) -> None:
            start = spool.seek(0, 2) // width
            for row in rows:
                spool.write(np.ascontiguousarray(row).data)
            spans[key] = range(start, spool.tell() // width)

        def read(rows: range) -> np.ndarray:
            spool.seek(rows.start * width)
            return np.frombuffer(spool.read(len(rows) * width), dtype).reshape(-1, *shape)

        missing = {}
        for key, picture in {key: picture for _, key, picture in listed}.items():
            if (known := store.get(key)) is None:
                missing[key] = picture
            else:
                add(key, known)
        for key, rows in _encoded(encoder, missing):
            add(key, rows)
            if keep and len(spans[key]) * width <= _LARGEST_KEPT:
                store.put(key, read(spans[key]))

        places = [row for _, key, _ in listed for row in spans[key]]
        values = _empty((len(places), *shape), dtype)
        for i, place in enumerate(places):
            spool.seek(place * width)
            spool.readinto(values[i : i + 1].data.cast("B"))
    return values, np.array([owner for owner, key, _ in listed for _ in spans[key]], np.int64)


def fingerprint(encoder: keras.Model) -> str:
    """A hash of what the encoder computes: its layers, its weights and the code behind them."""
    config = json.loads(json.dumps(keras.saving.serialize_keras_object(encoder)))
    digest = hashlib.sha256(json.dumps([_code(), _unnamed(config)], sort_keys=True).encode())
    for weight in encoder.get_weights():
        digest.update(weight.tobytes())
    return digest.hexdigest()


def _encoded(encoder: keras.Model, pictures: Mapping[str, Picture]) -> Iterator[tuple[str, Any]]:
    """Each picture's key, with an iterator over its rows."""
    if pictures:
        keys = list(pictures)
        groups = groupby(_rows(encoder, list(pictures.values())), itemgetter(0))
        for i, rows in tqdm(groups, "Images", len(keys), leave=False, unit="image", disable=None):
            yield keys[i], map(itemgetter(1), rows)


def _rows(encoder: keras.Model, pictures: Sequence[Picture]) -> Iterator[tuple[int, np.ndarray]]:
    """Python reads the files, while tf.data decodes and encodes tiles on each core."""
    pending: deque[tuple[int, bytes]] = deque()
    failures: list[Exception] = []

    def tiles() -> Iterator[bytes]:
        try:
            for i, picture in enumerate(pictures):
                for tile in picture.tiles():
                    pending.append((i, tile))
                    yield tile
        except Exception as error:  # tf.data would log it and hide its type
            failures.append(error)

    def bundles() -> Iterator[np.ndarray]:
        stream = tiles()
        while bundle := list(islice(stream, _GPU_BATCH if gpu else _CPU_BATCH)):
            yield np.array(bundle, object)

    gpu = tf.config.get_visible_devices("GPU")
    data = tf.data.Dataset.from_generator(
        bundles, output_signature=tf.TensorSpec([None], tf.string)
    )
    data = data.prefetch(2)
    if gpu:  # tf.data would keep the encoder off it
        apply = tf.function(encoder, [tf.TensorSpec([None], tf.string)], autograph=False)
        batches = map(apply, data)
    else:
        apply = tf.autograph.experimental.do_not_convert(lambda tiles: encoder(tiles))
        batches = data.map(apply, num_parallel_calls=min(16, _cores() + 1)).prefetch(2)
    try:
        for batch in batches:
            yield from ((pending.popleft()[0], row) for row in batch.numpy())
    except tf.errors.InvalidArgumentError:
        for i, tile in list(pending):
            _check(pictures[i], tile)
        raise
    if failures:
        raise failures[0]


def _check(picture: Picture, tile: bytes) -> None:
    try:
        decode(tf.constant(tile))
    except tf.errors.InvalidArgumentError as error:
        raise InputError(f"{picture.name} cannot be decoded. Save it again as PNG.") from error


def _cores() -> int:
    return tf.config.threading.get_inter_op_parallelism_threads() or os.cpu_count() or 1


def _empty(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if np.prod(shape) * dtype.itemsize <= IN_MEMORY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype, "w+", shape=shape)


def _unnamed(config: Any) -> Any:
    """The config with each layer's name, which Keras draws from a counter, made its position."""
    names: dict[str, int] = {}

    def walk(node: Any) -> Any:
        if isinstance(node, dict):
            if "name" in node and ("trainable" in node or "batch_shape" in node):
                names.setdefault(node["name"], len(names))
            return {key: walk(value) for key, value in node.items() if key != "shared_object_id"}
        if isinstance(node, list):
            return list(map(walk, node))
        return f"#{names[node]}" if isinstance(node, str) and node in names else node

    return walk(config)


@cache
def _code() -> str:
    files = [
        *map(Path(__file__).with_name, ("backbone.py", "pooling.py")),
        Path(readers.__file__).with_name("slides.py"),
        *sorted(Path(layers.__file__).parent.glob("image_*.py")),
    ]
    return tf.__version__ + hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
