"""Writing a SavedModel that needs neither Python nor a GPU, as a folder's next version."""

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import InputError
from oncozoo.serving.requests import write_examples
from oncozoo.serving.schema import SCHEMA, SIGNATURE, describe, served_name
from oncozoo.storage.json_files import read_json, write_json
from oncozoo.storage.model import Model

SMALL = 2**18  # values in a weight that goes into the graph


def export(model: Model, folder: Path) -> Path:
    """Write the next version. It appears whole, so a running server never sees half of it."""
    schema = describe(model)
    check(folder, schema)
    folder.mkdir(parents=True, exist_ok=True)
    # The server ignores a folder whose name is not a number.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".export") as scratch:
        saved = Path(scratch, "model")
        save(model, saved)
        write_json(saved / SCHEMA, schema)
        write_examples(saved, schema)
        return publish(saved, folder)


def versions(folder: Path) -> dict[int, Path]:
    return {int(path.name): path for path in folder.glob("*") if path.name.isdecimal()}


def check(folder: Path, schema: dict[str, Any]) -> None:
    """Refuse a folder that is no base path, or whose clients this model would misread."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give a folder for the model's versions.")
    if (folder / "saved_model.pb").exists():
        raise InputError(f"{folder} is one version of a model. Give the folder that holds it.")
    found = versions(folder)
    if not found or not (path := found[max(found)] / SCHEMA).is_file():
        return
    old, new = (
        {name: own.get("features", []) for name, own in given.get("inputs", {}).items()}
        for given in (read_json(path), schema)
    )
    # Where the inputs' names or widths differ, the server itself refuses the old requests.
    if old != new and {k: len(v) for k, v in old.items()} == {k: len(v) for k, v in new.items()}:
        name = next(name for name in new if old[name] != new[name])
        raise InputError(
            f"{found[max(found)]} takes as many {name} columns as this model, but other ones or "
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


def save(model: Model, folder: Path) -> None:
    """Only the traced function and its variables are saved.

    `keras.export.ExportArchive` also walks every layer, which takes several times as long.
    """
    fixed = constants(model)

    def serve(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(fixed) if fixed else nullcontext():
            p = model.keras(inputs, training=False)["probabilities"]
        return {"probabilities": p, "label": tf.gather(model.classes, tf.argmax(p, axis=1))}

    specs = {
        name: tf.TensorSpec(given.shape, given.dtype, served_name(name))
        for name, given in model.keras.input.items()
    }
    with without_cudnn(model.keras):
        traced = tf.function(serve, autograph=False).get_concrete_function(specs)
    root = tf.Module()
    root.weights = list(traced.variables)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), {SIGNATURE: traced}, options)


def constants(model: Model) -> list[tuple[keras.Variable, np.ndarray]]:
    """The weights that go into the graph, as reading variables is much of a table model's time.

    An image model's time is arithmetic, and its backbone may fill its variables as it is traced.
    """
    if any(own["kind"] == "images" for own in model.inputs.values()):
        return []
    return [(w, w.numpy()) for w in model.keras.weights if math.prod(w.shape) <= SMALL]


@contextmanager
def without_cudnn(model: keras.Model) -> Iterator[None]:
    """Beside a GPU, Keras's LSTM and GRU layers trace ops that a CPU server lacks."""
    before = [(own, own.use_cudnn) for own in model._flatten_layers() if hasattr(own, "use_cudnn")]
    try:
        for layer, _ in before:
            layer.use_cudnn = False
        yield
    finally:
        for layer, setting in before:
            layer.use_cudnn = setting
