"""A trained model: raw values in, predictions out."""

import hashlib
import importlib
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from numpy.typing import ArrayLike

from oncozoo.datasets import Cohort, Images, InputError, read_inputs
from oncozoo.datasets.images.views import brought_to
from oncozoo.datasets.reading import Platforms
from oncozoo.learning.inference import (
    StreamedHead,
)
from oncozoo.oracles.storage import write_atomic
from oncozoo.outcomes import Outcome, Survival
from oncozoo.preprocessing import alignment
from oncozoo.preprocessing.intake import Intake
from oncozoo.serving.saved_model import export
from oncozoo.serving.schema import WITHHELD
from oncozoo.storage.manifest import MANIFEST, Input, Manifest, read_manifest, write_manifest
from oncozoo.storage.presets import Location, model_folder
from oncozoo.trained import assembly
from oncozoo.trained.answering import answer, tile_sources
from oncozoo.trained.keras_file import KERAS_FILE, is_intact, portable

ALIGN_ASSUMPTION = (
    "Aligned by this cohort's own means and deviations. That assumes a mix of patients like the "
    "training cohort's: the answers for a selected group, such as one subtype, would be wrong."
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained model, from `oncozoo.load`, `oncozoo.train` or a run.

    Attributes:
        keras: The functional model. It takes a dict of raw inputs, and returns a dict that holds
            the outcome's output, such as "probabilities".
        manifest: Its inputs, and how it was made.
        outcome: What it predicts.
        folder: Where it was loaded from, if it was.
    """

    keras: "keras.Model"
    manifest: Manifest
    outcome: Outcome
    folder: Path | None = None

    def __repr__(self) -> str:
        answers = list(self.classes) or self.outcome.kind
        return f"<{self.manifest.entry} model: {list(self.inputs)} -> {answers}>"

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes, in the order of the probabilities."""
        return self.outcome.class_names

    @property
    def inputs(self) -> dict[str, Input]:
        """Per modality: its `kind` and, for a table, its `features` and `text` columns."""
        return self.manifest.inputs

    @property
    def head(self) -> "keras.Model":
        """What the entry learned: from prepared tables and encoded tiles to the outputs."""
        return self.keras.get_layer(assembly.HEAD)

    @cached_property
    def intake(self) -> Intake:
        """The layers in front of the head, which prepare tables and check each row."""
        return assembly.intake_of(self.keras, self.inputs)

    @property
    def encoders(self) -> dict[str, "keras.Model"]:
        """Per image modality, the frozen model from a tile's bytes to what the head takes."""
        used = [m for m in assembly.image_modalities(self.inputs) if m in self.head.input]
        return {m: self.keras.get_layer(assembly.part_name("encoder", m)) for m in used}

    @property
    def preprocessing(self) -> dict[str, "keras.Model"]:
        """Per table, the start of the model: from raw inputs to standardised features."""
        models = {
            m: assembly.preprocessing_of(self.head, self.intake, m, given)
            for m, given in self.inputs.items()
        }
        return {m: model for m, model in models.items() if model is not None}

    def predict(
        self, data: Any, align: bool = False, platform: Platforms = None, mpp: float | None = None
    ) -> pd.DataFrame:
        """Predicts samples. A slide of any size is read a few tiles at a time.

        Args:
            data: A DataFrame, a path, a cohort, or a dict of them by modality. Features are
                matched by name.
            align: Answer as `aligned(data)` does. That assumes a mix of patients like the training
                cohort's, and makes each answer depend on the other rows.
            platform: A GEO platform file, if the features are probes.
            mpp: The microns per pixel of pictures that state none. By default, the model's.

        Returns:
            A row for each sample, with `sample`, the outcome's columns and `withheld`. That is
            empty, or the reason why the row's answers are.

        Example:
            >>> list(load("auto_wdbc").predict("wdbc"))
            ['sample', 'prediction', 'p_benign', 'p_malignant', 'withheld']
        """
        cohort = self.read(data, platform, mpp)
        prediction, reasons = (self._aligned_to(cohort) if align else self).answers(cohort)
        return pd.DataFrame({"sample": cohort.samples, **self.columns(prediction, reasons)})

    def columns(self, prediction: np.ndarray, reasons: np.ndarray) -> dict[str, np.ndarray]:
        """What `answers` gives, as the columns of a table. A withheld row's answers are empty."""
        columns = {
            name: np.where(reasons == "", column, np.nan if column.dtype.kind == "f" else "")
            for name, column in self.outcome.columns(prediction).items()
        }
        return {**columns, WITHHELD: reasons}

    def aligned(self, data: Any) -> Self:
        """Fixes the model to another laboratory, whose single patients it can then answer.

        Each measured feature is moved from its mean and deviation in `data` to those in training.
        That assumes a mix of patients like the training cohort's. Labels play no part.

        Args:
            data: As for `predict`: ten or more patients of that laboratory.

        Returns:
            A model that can be saved and exported.

        Raises:
            InputError: There are too few patients, or the model takes no assay measurements.

        Example:
            >>> import oncozoo
            >>> table = pd.DataFrame({"x": np.linspace(0, 1, 40), "y": ["a"] * 20 + ["b"] * 20})
            >>> cohort = oncozoo.datasets.read(table, label="y")
            >>> model = oncozoo.train("auto", cohort, trials=1, verbose=False)
            >>> model.aligned(100 * table[["x"]]).predict(pd.DataFrame({"x": [9]})).prediction[0]
            'a'
        """
        return self._aligned_to(self.read(data))

    def survival(
        self, data: Any, years: ArrayLike | None = None, align: bool = False
    ) -> pd.DataFrame:
        """Predicts each sample's survival curve.

        Args:
            data: As for `predict`.
            years: One or more times within the training patients' follow-up. By default they are
                about twenty round ones.
            align: As for `predict`.

        Returns:
            The chance to be free of the event. The index is `sample`, and the columns are `years`.
            A row that `predict` withholds is NaN.

        Raises:
            InputError: The model does not predict survival, or a time is beyond its follow-up.

        Example:
            >>> import oncozoo
            >>> age = np.random.default_rng(0).uniform(40, 80, 200)
            >>> years = np.random.default_rng(1).exponential(10 * np.exp((60 - age) / 20))
            >>> table = pd.DataFrame({"age": age, "years": years.clip(0, 12), "died": years < 12})
            >>> cohort = oncozoo.datasets.read(table, label="died", time="years")
            >>> model = oncozoo.train("auto", cohort, trials=1, verbose=False)
            >>> curves = model.survival(pd.DataFrame({"age": [45, 75]}), [1, 5])
            >>> (curves[5] > 0.5).tolist()
            [True, False]
        """
        if not isinstance(self.outcome, Survival):
            raise InputError(
                f"This model's outcome is {self.outcome.kind}, so it has no survival curves. "
                "Use `predict`, or fit a model with --time."
            )
        times = np.ravel(self.outcome.times if years is None else years)
        cohort = self.read(data)
        prediction, reasons = (self._aligned_to(cohort) if align else self).answers(cohort)
        curves = self.outcome.survival(prediction, times)
        curves[reasons != ""] = np.nan
        samples = pd.Index(cohort.samples, name="sample")
        return pd.DataFrame(curves, samples, pd.Index(times, name="years"))

    def read(self, data: Any, platform: Platforms = None, mpp: float | None = None) -> Cohort:
        """The data with this model's modalities, columns and view. An absent feature is NaN."""
        expected = {
            m: (given["features"], given["text"]) if given["kind"] != "images" else None
            for m, given in self.inputs.items()
        }
        bags = [m for m, given in self.inputs.items() if given.get("per_slide")]
        cohort = read_inputs(data, expected, platform=platform, may_lack=True, bags=bags)
        in_view = {
            m: brought_to(pictures, self.inputs[m].get("view"), mpp)
            for m, pictures in cohort.modalities.items()
            if isinstance(pictures, Images)
        }
        return replace(cohort, modalities={**cohort.modalities, **in_view})

    def answers(self, cohort: Cohort) -> tuple[np.ndarray, np.ndarray]:
        """For a cohort that `read` gave: each row's prediction, and why it is withheld or "".

        The prediction of a withheld row is not to be used.
        """
        sources = tile_sources(cohort, self._traced_encoders)
        return answer(cohort, sources, self.intake, self._streamed_head, self.outcome.output)

    def export(self, folder: Location) -> Path:
        """Writes a SavedModel for TF Serving.

        Args:
            folder: The server's base path for this model.

        Returns:
            The folder of the new version, whose number follows the last one's.

        Example:
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     load("auto_wdbc").export(folder).name
            '1'
        """
        pieces = assembly.in_pieces(self.inputs, self.encoders, self.head, self.intake)
        return export(self.keras, self.inputs, self.outcome, Path(folder).expanduser(), pieces)

    def save(self, folder: Location) -> None:
        """Writes model.keras and manifest.json, which `oncozoo.load` opens.

        Args:
            folder: A folder that holds no model yet.

        Example:
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     load("auto_wdbc").save(folder)
            ...     load(folder).classes
            ('benign', 'malignant')
        """
        path = Path(folder).expanduser()
        if (path / KERAS_FILE).exists() or (path / MANIFEST).exists():
            raise InputError(f"{folder} already holds a model. Save to a new folder.")
        self.overwrite(path)

    def overwrite(self, folder: Path) -> None:
        """As `save`, in place of any model there. The manifest is written last."""
        with tempfile.TemporaryDirectory() as scratch:
            self.keras.save(Path(scratch, KERAS_FILE))
            content = portable(Path(scratch, KERAS_FILE))
        write_atomic(folder / KERAS_FILE, content)
        manifest = replace(self.manifest, sha256=hashlib.sha256(content).hexdigest())
        write_manifest(folder, manifest, self.outcome)

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The model in a folder, in any format."""
        manifest, outcome, stored_format = read_manifest(folder)
        if not is_intact(folder, manifest):
            raise InputError(
                f"{folder / KERAS_FILE} is missing, damaged or cut short. Copy it again."
            )
        importlib.import_module("oncozoo.layers.registered")
        model = keras.saving.load_model(folder / KERAS_FILE, compile=False, safe_mode=True)
        if stored_format == 1:
            model = assembly.from_format_1(model, manifest.inputs)
        return cls(model, manifest, outcome, folder.resolve())

    @cached_property
    def _streamed_head(self) -> StreamedHead:
        bags = [m for m, given in self.inputs.items() if given["kind"] != "table"]
        return StreamedHead(assembly.with_image_checks(self.head, self.intake), bags)

    @cached_property
    def _traced_encoders(self) -> dict[str, Any]:
        """Tracing pays for a deep encoder. A head answers sooner without it."""
        signature = [tf.TensorSpec([None], tf.string)]
        return {m: tf.function(e, signature, autograph=False) for m, e in self.encoders.items()}

    def _aligned_to(self, cohort: Cohort) -> Self:
        intake = alignment.aligned(self.intake, cohort)
        return replace(self, keras=assembly.assemble(self.inputs, self.encoders, self.head, intake))


def load(source: Location) -> Model:
    """Opens a stored model.

    Args:
        source: A run folder, a folder that `Model.save` wrote, or a preset's name.

    Returns:
        The model.

    Example:
        >>> load("auto_wdbc")
        <auto model: ['table'] -> ['benign', 'malignant']>
    """
    return Model.open(model_folder(source))
