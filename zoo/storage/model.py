"""A trained model: raw values in, probabilities out."""

import hashlib
import importlib
import io
import itertools
import json
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf

from oncozoo.datasets import Cohort, Images, InputError, Table, read_inputs
from oncozoo.datasets.modalities import Picture
from oncozoo.layers.tables import Present
from oncozoo.learning.inference import tensors
from oncozoo.learning.rows import placeholder, table_arrays
from oncozoo.oracles.storage import write_atomic
from oncozoo.preprocessing import drift
from oncozoo.preprocessing.tabular import join
from oncozoo.storage import spreadsheets
from oncozoo.storage.json_files import read_json, write_json
from oncozoo.storage.presets import MANIFEST, Location, model_folder

WEIGHTS = "model.keras"
IMAGES_PER_BATCH = 4
CELLS_PER_BATCH = 2**20


def assemble(cohort: Cohort, encoders: Mapping[str, keras.Model], head: keras.Model) -> keras.Model:
    """One model from raw inputs: the encoders, then the head."""
    inputs: dict[str, keras.KerasTensor] = {}
    feeds: dict[str, keras.KerasTensor] = {}
    for m, data in cohort.modalities.items():
        if isinstance(data, Table):
            own = {k: placeholder(k, array) for k, array in table_arrays(m, data).items()}
            feeds |= own
        else:
            own = {m: keras.Input((), dtype="string", name=m)}
            feeds[m] = encoders[m](own[m])
        inputs |= own
        feeds[f"{m}_present"] = Present()(list(own.values()))
    outputs = head({name: feeds[name] for name in head.input})
    # This output also keeps an input that the head has no use for in the model.
    present = join([feeds[f"{m}_present"] for m in cohort.modalities])
    return keras.Model(inputs, {**outputs, "modalities_present": present})


def portable(path: Path) -> bytes:
    """A .keras file less its initializers' unset arguments, which older Keras may not know."""

    def trim(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("module") == "keras.initializers":
            node["config"] = {k: v for k, v in node["config"].items() if v is not None}
        return node

    with zipfile.ZipFile(path) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for item in old.infolist():
            content = old.read(item)
            if item.filename == "config.json":
                content = json.dumps(json.loads(content, object_hook=trim)).encode()
            new.writestr(item, content)
    return buffer.getvalue()


def describe_inputs(cohort: Cohort) -> dict[str, dict[str, Any]]:
    return {
        m: {
            "kind": "table",
            "features": list(data.features),
            "text": list(data.text_features),
            "scale": drift.profile(data),
        }
        if isinstance(data, Table)
        else {"kind": "images"}
        for m, data in cohort.modalities.items()
    }


def tile_rows(pictures: Mapping[str, Sequence[Picture]]) -> Iterator[dict[str, bytes]]:
    """One sample's tiles, paired across image modalities as `Rows` pairs them, one at a time."""

    def tiles(m: str) -> Iterator[bytes]:
        return itertools.chain.from_iterable(picture.tiles() for picture in pictures[m])

    streams, ended = {m: tiles(m) for m in pictures}, set()
    for place in itertools.count():
        row = {m: next(stream, None) for m, stream in streams.items()}
        ended |= {m for m, tile in row.items() if tile is None}
        if place and len(ended) == len(pictures):
            return
        for m in [m for m, tile in row.items() if tile is None]:
            streams[m] = tiles(m)
        yield {m: tile or next(streams[m], b"") for m, tile in row.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`keras` takes a dict of raw inputs, and returns a dict that holds "probabilities"."""

    keras: keras.Model
    manifest: dict[str, Any]

    def __repr__(self) -> str:
        return f"<{self.manifest['entry']} model: {list(self.inputs)} -> {list(self.classes)}>"

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.manifest["classes"])

    @property
    def inputs(self) -> dict[str, dict[str, Any]]:
        """Per modality: its `kind` and, for a table, its `features` and `text` columns."""
        return self.manifest["inputs"]

    def predict(self, data: Any) -> pd.DataFrame:
        """One row per sample, from a DataFrame, a path, a cohort or a dict of them by modality.

        Features are matched by name. A sample's images and tiles are averaged.
        """
        cohort = self.read(data)
        return spreadsheets.predictions(
            self._probabilities(cohort), self.classes, sample=cohort.samples
        )

    def read(self, data: Any) -> Cohort:
        """The data with this model's modalities and columns, checked to be on its scale."""
        expected = {
            m: (tuple(own["features"]), tuple(own["text"])) if own["kind"] == "table" else None
            for m, own in self.inputs.items()
        }
        cohort = read_inputs(data, expected)
        for m, table in cohort.modalities.items():
            if isinstance(table, Table):
                drift.check(m, table, self.inputs[m]["scale"])
        return cohort

    def export(self, folder: Location) -> Path:
        """Write a SavedModel as the next version in `folder`, and return its path."""
        from oncozoo.serving import export

        return export(self, Path(folder).expanduser())

    def save(self, folder: Path) -> None:
        """The manifest is written last: a folder that has one is whole."""
        with tempfile.TemporaryDirectory() as scratch:
            self.keras.save(Path(scratch, WEIGHTS))
            content = portable(Path(scratch, WEIGHTS))
        write_atomic(folder / WEIGHTS, content)
        write_json(
            folder / MANIFEST, {**self.manifest, "sha256": hashlib.sha256(content).hexdigest()}
        )

    @classmethod
    def open(cls, folder: Path) -> Self:
        manifest = read_json(folder / MANIFEST)
        path = folder / WEIGHTS
        if (
            not path.is_file()
            or hashlib.sha256(path.read_bytes()).hexdigest() != manifest["sha256"]
        ):
            raise InputError(f"{path} is missing, damaged or cut short. Copy it again.")
        importlib.import_module("oncozoo.layers.registered")
        return cls(keras.saving.load_model(path, compile=False, safe_mode=True), manifest)

    @cached_property
    def _traced(self) -> Any:
        return tf.function(self.keras, autograph=False, reduce_retracing=True)

    def _probabilities(self, cohort: Cohort) -> np.ndarray:
        images = {m: data for m, data in cohort.modalities.items() if isinstance(data, Images)}
        arrays: dict[str, np.ndarray] = {}
        for m, data in cohort.modalities.items():
            arrays |= table_arrays(m, data) if isinstance(data, Table) else {}
        width = sum(array.shape[1] for array in arrays.values())
        size = IMAGES_PER_BATCH if images else int(np.clip(CELLS_PER_BATCH // width, 1, 4096))
        # Tracing pays for a deep image model; a table model answers sooner without it.
        call = self._traced if images else self.keras
        rows = (
            (i, tiles)
            for i in range(len(cohort))
            for tiles in tile_rows({m: data.pictures[i] for m, data in images.items()})
        )
        total = np.zeros((len(cohort), len(self.classes)))
        while batch := list(itertools.islice(rows, size)):
            owners = [i for i, _ in batch]
            feed = {name: array[owners] for name, array in arrays.items()}
            feed |= {m: np.array([tiles[m] for _, tiles in batch], object) for m in images}
            np.add.at(total, owners, call(tensors(feed, self.keras))["probabilities"].numpy())
        return total / total.sum(axis=1, keepdims=True)


def load(source: Location) -> Model:
    """The model of a run folder, or a preset by its name."""
    return Model.open(model_folder(source))
