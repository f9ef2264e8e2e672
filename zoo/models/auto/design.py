"""The columns that the members see, for an outcome with a single score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import keras
import numpy as np

from oncozoo.entry import Inputs, pool
from oncozoo.layers.scores import GapsToZero
from oncozoo.layers.tables import Columns
from oncozoo.learning.inputs import present_name
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.clinical import clinical_columns
from oncozoo.preprocessing.normal_scores import normal_scores
from oncozoo.preprocessing.tabular import Features, join

BEND_SCALE = 0.6  # the deviation of a normal score's distance from zero


@dataclass(frozen=True)
class Block:
    """The centred columns of one modality, and the same inside a model."""

    x: np.ndarray
    is_clinical: np.ndarray
    keras: Callable[[Inputs], keras.KerasTensor]


def standardised(
    table: Features, inputs: Inputs, rows: Rows, fill: float | None = 0
) -> keras.KerasTensor:
    """What `table.transform` gives, inside the head. Of images it takes each bag's mean."""
    m = table.modality
    if m in rows.tables:
        return table.keras(inputs, fill)
    scaled = table.keras({m: pool(inputs, m, inputs[m])}, fill)
    return keras.layers.Multiply()([scaled, inputs[present_name(m)]])


def block_of(rows: Rows, modality: str) -> Block:
    """All features as normal scores, and a flag if some rows lack the modality.

    A clinical column also comes as a z-score, which keeps its extremes, and as a bend: the young
    and the old may both do badly. A gap is 0 in each.
    """
    features, present = Features.learn(rows, modality), rows.present(modality)
    z, is_clinical = features.transform(rows, fill=None), clinical_columns(features, rows)
    z[~present] = np.nan
    scores = normal_scores(z[present], rows.groups[present])
    columns, clinical = [np.asarray(scores(z))], np.flatnonzero(is_clinical)
    if len(clinical):
        bend = normal_scores(z[np.ix_(present, clinical)], rows.groups[present], folded=True)
        columns += [np.nan_to_num(z[:, clinical]), BEND_SCALE * np.asarray(bend(z[:, clinical]))]
    if not present.all():
        columns.append((present[:, None] - present.mean()).astype(np.float32))

    def build(inputs: Inputs) -> keras.KerasTensor:
        given, flag = standardised(features, inputs, rows, None), inputs[present_name(modality)]
        parts = [keras.layers.Multiply()([scores(given), flag])]
        if len(clinical):
            picked = Columns.holding({"columns": clinical})(given)
            parts += [GapsToZero()(picked), keras.layers.Rescaling(BEND_SCALE)(bend(picked))]
        if not present.all():
            parts.append(keras.layers.Rescaling(1.0, -float(present.mean()))(flag))
        return join(parts)

    x = np.hstack(columns)
    return Block(x, np.append(is_clinical, np.ones(x.shape[1] - len(is_clinical), bool)), build)


@dataclass(frozen=True)
class Design:
    """All modalities' columns side by side."""

    x: np.ndarray
    modality: np.ndarray  # each column's
    is_clinical: np.ndarray
    builders: list[Callable[[Inputs], keras.KerasTensor]]

    @classmethod
    def learn(cls, rows: Rows) -> Self:
        modalities = [m for m in rows.modalities if rows.present(m).any()] or rows.modalities
        blocks = [block_of(rows, m) for m in modalities]
        return cls(
            np.hstack([block.x for block in blocks]),
            np.repeat(modalities, [block.x.shape[1] for block in blocks]),
            np.concatenate([block.is_clinical for block in blocks]),
            [block.keras for block in blocks],
        )

    def keras(self, inputs: Inputs) -> keras.KerasTensor:
        """The same as `x`, inside a model."""
        return join([build(inputs) for build in self.builders])

    @property
    def assays(self) -> dict[str, np.ndarray]:
        """For each modality that has any, a mask of its columns that are not clinical."""
        names = dict.fromkeys(self.modality[~self.is_clinical].tolist())
        return {name: (self.modality == name) & ~self.is_clinical for name in names}
