"""Writing a SavedModel that needs neither Python nor a GPU, as a folder's next version."""

import errno
import math
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import InputError
from oncozoo.layers.guards import FirstFailure
from oncozoo.layers.nesting import nested_layers
from oncozoo.outcomes import Outcome
from oncozoo.serving.encoded_tiles import encoding_signature
from oncozoo.serving.examples import write_examples
from oncozoo.serving.pieces import FROM_ENCODED, encoding_name
from oncozoo.serving.schema import (
    SCHEMA,
    SIGNATURE,
    USABLE,
    WITHHELD,
    ServedInput,
    schema,
    served_inputs,
    served_name,
)
from oncozoo.storage.json_files import read_json, write_json
from oncozoo.storage.manifest import Input

SMALL = 2**18  # values in a weight that goes into the graph; larger ones would slow its loading
GRAPH = "saved_model.pb"
FILE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.EIO)


class Pieces(NamedTuple):
    """A model in two halves, for serving a slide in several requests."""

    encoders: Mapping[str, keras.Model]
    rest: keras.Model  # the model, with a `stand_in` for each of them


def export(
    model: keras.Model,
    inputs: Mapping[str, Input],
    outcome: Outcome,
    folder: Path,
    pieces: Pieces | None = None,
) -> Path:
    """What `Model.export` does. A version appears whole, so a server never sees half of it."""
    served = served_inputs(inputs)
    check(folder, served)
    folder.mkdir(parents=True, exist_ok=True)
    # The server ignores a folder whose name is not a number.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as scratch:
        saved = Path(scratch, "model")
        with file_errors(folder):
            save(model, served, outcome, saved, pieces)
            write_json(saved / SCHEMA, schema(served, outcome))
            write_examples(saved, served)
        return publish(saved, folder)


@contextmanager
def file_errors(folder: Path) -> Iterator[None]:
    """Raises TensorFlow's errors about files, such as a full disk, as Python's."""
    try:
        yield
    except tf.errors.OpError as error:
        for code in FILE_ERRORS:
            if os.strerror(code) in error.message:
                raise OSError(code, os.strerror(code), str(folder)) from error
        raise


def versions(folder: Path) -> dict[int, Path]:
    """The versions in a base path, by number."""
    return {int(path.name): path for path in folder.glob("*") if path.name.isdecimal()}


def check(folder: Path, served: Mapping[str, ServedInput]) -> None:
    """Refuse a folder that is no base path, or whose clients this model would misread."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the model's versions.")
    if (folder / GRAPH).exists():
        raise InputError(f"{folder} is one version of a model. Give the folder that holds it.")
    existing = versions(folder)
    if not existing or not (path := existing[max(existing)] / SCHEMA).is_file():
        return
    old, new = (
        {name: given.get("features", []) for name, given in inputs.items()}
        for inputs in (read_json(path).get("inputs", {}), served)
    )
    # Where the inputs' names or widths differ, the server itself refuses the old requests.
    if old != new and {k: len(v) for k, v in old.items()} == {k: len(v) for k, v in new.items()}:
        name = next(name for name in new if old[name] != new[name])
        raise InputError(
            f"{path.parents[1]} takes as many {name} columns as this model, but other ones or "
            "in another order. Requests made for it would get wrong answers. Export to a new "
            "folder."
        )


def publish(saved: Path, folder: Path) -> Path:
    """A rename fails if another export took the number first, and then the next one is tried."""
    while True:
        target = folder / str(max(versions(folder), default=0) + 1)
        try:
            os.rename(saved, target)
            return target
        except OSError:
            if not os.path.lexists(target):
                raise


def save(
    model: keras.Model,
    served: Mapping[str, ServedInput],
    outcome: Outcome,
    folder: Path,
    pieces: Pieces | None = None,
) -> None:
    """Only the traced functions and their variables are saved.

    `keras.export.ExportArchive` also walks every layer, which takes several times as long.
    """
    signatures = {SIGNATURE: signature(model, served, outcome)}
    if pieces:
        signatures[FROM_ENCODED] = signature(pieces.rest, served, outcome)
        signatures |= {encoding_name(m): encoding_signature(e) for m, e in pieces.encoders.items()}
    root = tf.Module()
    root.weights = list(signatures[SIGNATURE].variables)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), signatures, options)


def signature(model: keras.Model, served: Mapping[str, ServedInput], outcome: Outcome) -> Any:
    """The traced function from a request's inputs to its answers."""
    images = [name for name in model.input if served[served_name(name)]["kind"] == "image"]
    # An image model's time is arithmetic, which constants would not shorten.
    fixed = [] if images else constants(model)
    reasons = next(layer.reasons for layer in model.layers if isinstance(layer, FirstFailure))

    def serve(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        bags = {name: tf.reshape(inputs[name], [tf.shape(inputs[name])[0], -1]) for name in images}
        with keras.StatelessScope(fixed) if fixed else nullcontext():
            outputs = model(inputs | bags, training=False)
        answers, usable = outcome.serving_outputs(outputs[outcome.output]), outputs[USABLE]
        labels = {
            name: tf.where(usable, x, "") for name, x in answers.items() if x.dtype == "string"
        }
        return {
            **answers,
            **labels,
            USABLE: usable,
            WITHHELD: tf.gather(reasons, outputs[WITHHELD]),
        }

    # Images have no set shape, so that a request can hold a bag or one image in each row.
    specs = {
        name: tf.TensorSpec(None if name in images else given.shape, given.dtype, served_name(name))
        for name, given in model.input.items()
    }
    with without_cudnn(model):
        return tf.function(serve, autograph=False).get_concrete_function(specs)


def constants(model: keras.Model) -> list[tuple[keras.Variable, np.ndarray]]:
    """The weights that go into the graph, as reading variables is much of a table model's time."""
    return [(w, w.numpy()) for w in model.weights if math.prod(w.shape) <= SMALL]


@contextmanager
def without_cudnn(model: keras.Model) -> Iterator[None]:
    """Beside a GPU, Keras's LSTM and GRU layers trace ops that a CPU server lacks.

    The zoo's entries have recurrent layers of their own, but a user's entry may use Keras's.
    """
    recurrent = [layer for layer in nested_layers(model) if hasattr(layer, "use_cudnn")]
    before = [(layer, layer.use_cudnn) for layer in recurrent]
    try:
        for layer, _ in before:
            layer.use_cudnn = False
        yield
    finally:
        for layer, setting in before:
            layer.use_cudnn = setting
