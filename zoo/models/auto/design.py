"""The columns that the members see, for an outcome with a single score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import keras
import numpy as np

from oncozoo.entry import Inputs, pool
from oncozoo.learning.inputs import present_name
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.clinical import clinical_columns
from oncozoo.preprocessing.normal_scores import normal_scores
from oncozoo.preprocessing.tabular import Features, join

BEND_SCALE = 0.6  # the deviation of a normal score's distance from zero


@dataclass(frozen=True)
class Block:
    """Some centred columns of one modality, and the same inside a model."""

    modality: str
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


def blocks_of(rows: Rows, modality: str) -> list[Block]:
    """All features as normal scores, and who has the modality.

    A clinical column also comes as a z-score, which keeps its extremes, and as a bend: the young
    and the old may both do badly.
    """
    features, present = Features.learn(rows, modality), rows.present(modality)
    z, is_clinical = features.transform(rows, fill=None), clinical_columns(features, rows)
    z[~present] = np.nan
    block = partial(Block, modality)

    def scores(kept: np.ndarray, folded: bool = False) -> Block:
        layer = normal_scores(z[np.ix_(present, kept)], rows.groups[present], folded)
        scale = keras.layers.Rescaling(BEND_SCALE if folded else 1.0)

        def build(inputs: Inputs) -> keras.KerasTensor:
            mapped = layer(standardised(features.take(kept), inputs, rows, fill=None))
            return keras.layers.Multiply()([mapped, scale(inputs[present_name(modality)])])

        return block(np.asarray(scale(layer(z[:, kept]))), is_clinical[kept], build)

    blocks = [scores(np.ones(len(is_clinical), bool))]
    if is_clinical.any():
        clinical = np.nan_to_num(z[:, is_clinical])
        blocks.append(block(clinical, is_clinical[is_clinical], features.take(is_clinical).keras))
        blocks.append(scores(is_clinical, folded=True))
    if not present.all():
        centred = keras.layers.Rescaling(1.0, -float(present.mean()))
        flag = np.asarray(centred(present[:, None].astype(np.float32)))
        blocks.append(block(flag, np.ones(1, bool), lambda x: centred(x[present_name(modality)])))
    return blocks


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
        blocks = [block for m in modalities for block in blocks_of(rows, m)]
        return cls(
            np.hstack([block.x for block in blocks]),
            np.concatenate([[block.modality] * block.x.shape[1] for block in blocks]),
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
