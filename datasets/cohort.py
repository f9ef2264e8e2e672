"""A cohort: aligned modalities, labels and patient groups."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.words import counted

if TYPE_CHECKING:
    import tensorflow as tf


@dataclass(frozen=True, eq=False)
class Cohort:
    """Samples with their modalities, labels and patients, all in one order."""

    modalities: Mapping[str, Table | Images]
    samples: np.ndarray  # str objects, unique
    groups: np.ndarray  # str objects: each sample's patient
    labels: np.ndarray  # indices into classes; -1 in a cohort read for prediction
    classes: tuple[str, ...]  # of two classes, the second is the positive one
    name: str = ""
    notes: tuple[str, ...] = ()  # what was read, and what was left out and why
    citation: str = ""
    terms: str = ""

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return "\n".join([f"Cohort {self.name}".strip(), *(f"  {x}" for x in self.describe())])

    def describe(self) -> tuple[str, ...]:
        """Lines on the samples, classes and modalities."""
        patients = counted(len(set(self.groups)), "patient")
        lines = [f"{counted(len(self), 'sample')} from {patients}."]
        if self.classes:
            sizes = np.bincount(self.labels[self.labels >= 0], minlength=len(self.classes))
            each = ", ".join(f"{c} ({n:,})" for c, n in zip(self.classes, sizes, strict=True))
            positive = f" The positive class is {self.classes[1]}." if len(sizes) == 2 else ""
            lines.append(f"Classes: {each}.{positive}")
        for name, data in self.modalities.items():
            absent = int((~data.present).sum())
            lacking = f"; absent for {counted(absent, 'sample')}" if absent else ""
            lines.append(f"{name}: {data!r}{lacking}.")
        return tuple(lines)

    def summary(self) -> str:
        """What was read, and what was left out and why."""
        return "\n".join(self.notes or self.describe())

    def to_dataset(
        self, batch_size: int, shuffle: bool = False, seed: int = 0
    ) -> "tf.data.Dataset":
        """Batches of (inputs by modality, label).

        A table is float32, with its text columns under "<modality>_text". Images are a ragged
        tensor of encoded bytes, one row of tiles per sample.
        """
        from oncozoo.datasets.tfdata import to_dataset

        return to_dataset(self, batch_size, shuffle, seed)

    def take(self, index: np.ndarray) -> Self:
        """The samples at these positions."""
        cohort = replace(
            self,
            modalities={name: data.take(index) for name, data in self.modalities.items()},
            samples=self.samples[index],
            groups=self.groups[index],
            labels=self.labels[index],
        )
        counts = self.describe() if self.notes else ()
        rest = [note for note in self.notes if note not in counts]
        return replace(cohort, notes=(*(cohort.describe() if self.notes else ()), *rest))

    def only(self, modality: str) -> Self:
        """One modality, and the samples that have it."""
        data = self.modalities[modality]
        cohort = replace(self, modalities={modality: data}).take(np.flatnonzero(data.present))
        others = tuple(f"{name}:" for name in self.modalities if name != modality)
        rest = [x for x in self.notes if x not in self.describe() and not x.startswith(others)]
        return replace(cohort, notes=(*cohort.describe(), *rest))

    def digest(self) -> str:
        """A hash of all that a fit can learn from."""
        parts = [
            {name: data.digest() for name, data in self.modalities.items()},
            *(column.tolist() for column in (self.samples, self.groups, self.labels)),
            self.classes,
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
