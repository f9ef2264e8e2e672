"""The step in front of every head: it prepares tables, and checks that a row can be answered."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf

from oncozoo.datasets import Cohort, Table
from oncozoo.layers.guards import Check, FirstFailure
from oncozoo.layers.image_guard import Steady, Strangeness
from oncozoo.learning.inputs import table_arrays, text_name
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing import expression, images
from oncozoo.preprocessing.categories import learn_spelling

# Each check, in the order in which its reason is given, and what it is called with.
CHECKS = {
    "coverage": "cells",
    "lab_scale": "given",
    "levels": "agreement",
    "scale": "rescaled",
    "categories": "unknown",
    "profile": "misfit",
}
STEPS = ("widen", "widen_text", "ranks", "rescale", "factors", "spelling")
ROLES = (*STEPS, *CHECKS)
NO_DATA = "It has none of the data that the model uses. Check the names of samples and features."


class Prepared(NamedTuple):
    """Tables as a head takes them, and what the checks made of them."""

    tables: dict[str, Any]  # by input name
    failures: list[Any]  # a matrix of booleans from each check


@dataclass(frozen=True, eq=False)
class Intake:
    """The layers in front of a head. They work on each row alone.

    Attributes:
        layers: For each table, its layers by their role, which is one of `ROLES`.
        answers_from: The modalities of which a row must have one. Empty until guards are learned.
        steady: For images, the layer that ends their encoder once the model is assembled.
        strangeness: For images, the layer that checks each tile.

    Example:
        >>> from oncozoo.datasets import load
        >>> Intake.learn(Rows.of(load("wdbc"))).layers
        {'table': {}}
    """

    layers: Mapping[str, Mapping[str, keras.Layer]] = field(default_factory=dict)
    answers_from: tuple[str, ...] = ()
    steady: Mapping[str, Steady] = field(default_factory=dict)
    strangeness: Mapping[str, Strangeness] = field(default_factory=dict)

    @classmethod
    def learn(cls, rows: Rows) -> Self:
        """Learns to prepare each modality from these training rows. The outcome plays no part."""
        steady = {m: layer for m in rows.images if (layer := images.learn_steady(rows.tiles(m)))}
        return cls({m: _learn_steps(rows.having(m), m) for m in rows.tables}, steady=steady)

    @classmethod
    def none(cls, rows: Rows) -> Self:
        """The intake that leaves every table as it is."""
        return cls({m: {} for m in rows.tables})

    def having(self, modality: str, **layers: keras.Layer | None) -> Self:
        """The same with these layers of a table in their roles. None leaves a role empty."""
        merged = {**self.layers[modality], **layers}
        kept = {role: layer for role, layer in merged.items() if layer is not None}
        return replace(self, layers={**self.layers, modality: kept})

    def stages(self, modality: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """A table's values and measures after each step, from tensors or Keras tensors."""
        layers, stages = self.layers[modality], {}
        cells = []
        if (x := inputs.get(modality)) is not None:
            stages["given"] = x = layers["widen"](x) if "widen" in layers else x
            cells.append(x)
            if "ranks" in layers:
                x, stages["agreement"] = layers["ranks"](x)
            stages["rescaled"] = x = layers["rescale"](x) if "rescale" in layers else x
            if "factors" in layers:
                x, stages["misfit"] = layers["factors"](x)
            stages["numbers"] = x
        if (text := inputs.get(text_name(modality))) is not None:
            text = layers["widen_text"](text) if "widen_text" in layers else text
            cells.append(text)
            if "spelling" in layers:
                text, stages["unknown"] = layers["spelling"](text)
            stages["text"] = text
        return {**stages, "cells": cells}

    def __call__(self, inputs: Mapping[str, Any]) -> Prepared:
        """Prepares and checks the raw tables, which are tensors or Keras tensors by input name."""
        tables: dict[str, Any] = {}
        failures = []
        for m in self.layers:
            stages = self.stages(m, inputs)
            names = {m: "numbers", text_name(m): "text"}
            tables |= {name: stages[kind] for name, kind in names.items() if kind in stages}
            failures += [check(stages[CHECKS[role]]) for role, check in self._checks(m).items()]
        return Prepared(tables, failures)

    @property
    def reasons(self) -> list[str]:
        """Every reason to withhold an answer, after "" for none."""
        checks = [check for m in self.layers for check in self._checks(m).values()]
        of_images = [
            reason for item in self.strangeness.items() for reason in images.reasons(*item)
        ]
        return ["", NO_DATA, *(reason for check in checks for reason in check.reasons), *of_images]

    def first_reasons(self, present: Mapping[str, np.ndarray], failures: list[Any]) -> np.ndarray:
        """Each row's reason, from the masks of the rows that have each modality."""
        flags = np.stack([present[m] for m in self.answers_from], axis=1).astype(np.float32)
        places = FirstFailure(self.reasons)([tf.constant(flags), *failures])
        return np.array(self.reasons, object)[places.numpy()]

    def withheld(self, cohort: Cohort) -> np.ndarray:
        """For each sample of a raw cohort, why the model would not answer its tables, or ""."""
        batches = self.batches(cohort)
        return np.concatenate([self.first_reasons(has, done.failures) for _, has, done in batches])

    def batches(self, cohort: Cohort) -> Iterator[tuple[range, dict[str, np.ndarray], Prepared]]:
        """For a few raw rows at a time: their places, who has each modality, and the result."""
        tables = {m: data for m, data in cohort.modalities.items() if isinstance(data, Table)}
        present = {m: data.present for m, data in cohort.modalities.items()}
        # A widened table has more columns than were asked for.
        width = sum(
            len(_widened(t.features, self.layers.get(m, {}).get("widen")))
            for m, t in tables.items()
        )
        for batch in expression.row_batches(len(cohort), width):
            inputs: dict[str, tf.Tensor] = {}
            for m, table in tables.items():
                inputs |= table_tensors(m, table, batch)
            prepared, failures = self(inputs)
            has = {m: mask[batch] for m, mask in present.items()}
            yield range(len(cohort))[batch], has, Prepared(inputs | prepared, failures)

    def refuses_images(self, rows: Rows) -> np.ndarray:
        """For each prepared row, whether the model would withhold it for its images."""
        masks = [images.refused(layer, rows.tiles(m)) for m, layer in self.strangeness.items()]
        return np.any([np.zeros(len(rows), bool), *masks], axis=0)

    def prepare(self, rows: Rows) -> Rows:
        """The same rows as entries and heads see them."""
        changed = [m for m, layers in self.layers.items() if layers.keys() & set(STEPS)]
        rows = rows.with_vectors({m: images.as_function(layer) for m, layer in self.steady.items()})
        return rows.with_tables({m: self.prepare_table(m, rows.table(m)) for m in changed})

    def prepare_table(self, modality: str, table: Table) -> Table:
        """One raw table as entries and heads see it."""
        layers, stages = self.layers[modality], self.measure(modality, table, "numbers", "text")
        features = _widened(table.features, layers.get("widen"))
        text_features = _widened(table.text_features, layers.get("widen_text"))
        values, text = stages.get("numbers", table.values), table.text
        if "text" in stages:
            text = np.frompyfunc(bytes.decode, 1, 1)(stages["text"])
        if "ranks" not in layers:
            return Table(values, features, text, text_features)
        is_gene = layers["ranks"].is_gene.numpy() > 0
        return expression.RankedTable(values, features, text, text_features, is_gene)

    def measure(self, modality: str, table: Table, *names: str) -> dict[str, np.ndarray]:
        """Those of the named `stages` that a raw table has, worked out a few rows at a time."""
        arrays: dict[str, np.ndarray] = {}
        count, width = table.values.shape
        for batch in expression.row_batches(max(count, 1), width):
            stages = self.stages(modality, table_tensors(modality, table, batch))
            for name in stages.keys() & set(names):
                part = stages[name].numpy()
                if name not in arrays:
                    arrays[name] = np.empty((count, part.shape[1]), part.dtype)
                arrays[name][batch] = part
        return arrays

    def _checks(self, modality: str) -> dict[str, Check]:
        layers = self.layers[modality]
        return {role: layers[role] for role in CHECKS if role in layers}


def table_tensors(modality: str, table: Table, batch: slice) -> dict[str, tf.Tensor]:
    """Some rows of a table, by input name."""
    return {
        name: tf.constant(
            part := array[batch], "string" if array.dtype == object else None, part.shape
        )
        for name, array in table_arrays(modality, table).items()
    }


def _learn_steps(rows: Rows, modality: str) -> dict[str, keras.Layer]:
    table, groups = rows.table(modality), rows.groups
    steps = {"spelling": learn_spelling(table.text, groups) if table.text_features else None}
    if len(rows) and len(table.features) >= expression.FEWEST_GENES:
        is_assay, values = expression.assay_columns(table), table.values
        steps["ranks"] = ranks = expression.learn_ranks(values, groups, is_assay)
        if ranks:
            values = Intake({modality: {"ranks": ranks}}).prepare_table(modality, table).values
        factors = expression.learn_factors(values, groups, is_assay, ranks)
        steps["factors"] = factors if factors and factors.fills else None
    return {role: layer for role, layer in steps.items() if layer is not None}


def _widened(names: tuple[str, ...], widen: keras.Layer | None) -> tuple[str, ...]:
    return tuple(np.array([*names, ""], object)[widen.columns.numpy()]) if widen else names
