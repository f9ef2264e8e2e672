"""Digests of the arguments of a search, to tell whether a resumed one has the same data."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import tensorflow as tf

IGNORED = ("callbacks", "verbose")  # arguments of `fit` that are not data
DEPTH = 2  # into objects of unknown kinds: enough for a loader that wraps a data set of arrays


def fingerprints(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, str]:
    """A digest of each argument, under the name by which a message calls it."""
    named = {f"argument {place}": value for place, value in enumerate(args, 1)}
    named |= {f"`{name}`": value for name, value in kwargs.items() if name not in IGNORED}
    digests = {}
    for name, value in named.items():
        digest = hashlib.sha256()
        for part in _parts(value, DEPTH):
            digest.update(part.encode() + b"\0" if isinstance(part, str) else part)
        digests[name] = digest.hexdigest()[:16]
    return digests


def _parts(value: Any, depth: int) -> Iterator[Any]:
    """The content of a value. `depth` bounds how far we look into objects of unknown kinds."""
    if value is None or isinstance(value, str | bytes | int | float | range | os.PathLike):
        yield repr(value)
    elif isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield str(key)
            yield from _parts(value[key], depth)
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}]"
        for item in value:
            yield from _parts(item, depth)
    elif isinstance(value, pd.DataFrame):
        yield repr(list(value.columns))
        yield from _parts(pd.util.hash_pandas_object(value, index=False), depth)
    elif isinstance(value, tf.data.Dataset):
        yield from _dataset_parts(value)
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        yield f"{array.dtype}{array.shape}"
        if array.dtype.hasobject:
            yield from _parts(array.ravel().tolist(), depth)
        else:
            yield np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    else:
        yield type(value).__qualname__
        if depth:
            fields = getattr(value, "__dict__", {})
            yield from _parts({k: v for k, v in fields.items() if k[0] != "_"}, depth - 1)


def _dataset_parts(dataset: tf.data.Dataset) -> Iterator[Any]:
    """The arrays and file names that a pipeline holds. Reading it could shuffle, or never end."""
    yield f"{dataset.element_spec}{int(dataset.cardinality())}"
    try:
        graph = tf.raw_ops.DatasetToGraphV2(
            input_dataset=tf.data.experimental.to_variant(dataset),
            external_state_policy=1,  # ignore state that is outside the graph
        )
    except tf.errors.OpError:  # some pipelines cannot be serialised
        return
    for node in tf.compat.v1.GraphDef.FromString(graph.numpy()).node:
        if node.op == "Const" and node.attr["value"].tensor.tensor_shape.dim:
            yield node.attr["value"].tensor.SerializeToString()
