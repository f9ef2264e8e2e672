"""A cohort: aligned modalities, labels and patient groups."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self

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
    labels: np.ndarray  # indices into classes, or measured values; -1 if read for prediction
    classes: tuple[str, ...]  # of two, the second is the positive one, or the event
    name: str = ""
    notes: tuple[str, ...] = ()  # how the sources were read, and what the audit found
    citation: str = ""
    terms: str = ""
    time: np.ndarray | None = None  # for survival: years until the event or censoring
    years: float | None = None  # for survival: the horizon that the user asked about
    sites: np.ndarray | None = None  # str objects: each sample's hospital, batch or study
    hold_out_sites: bool = False  # each site must lie in one fold

    @property
    def outcome(self) -> Literal["classes", "quantity", "survival"]:
        if self.time is not None:
            return "survival"
        return "quantity" if self.labels.dtype.kind == "f" and not self.classes else "classes"

    @property
    def fold_units(self) -> np.ndarray:
        """What an outer fold keeps together: each patient or, with --site, each site.

        Sites that share a patient are one unit.
        """
        if self.sites is None or not self.hold_out_sites:
            return self.groups
        units = self.sites.copy()
        sites_of = Counter(patient for patient, _ in set(zip(self.groups, units, strict=True)))
        for patient in [patient for patient, count in sites_of.items() if count > 1]:
            shared = units[self.groups == patient]
            units[np.isin(units, shared)] = min(shared)
        return units

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return "\n".join([f"Cohort {self.name}".strip(), *(f"  {x}" for x in self.describe())])

    def describe(self) -> tuple[str, ...]:
        """Lines on the samples, labels and modalities."""
        patients = counted(len(set(self.groups)), "patient")
        lines = [f"{counted(len(self), 'sample')} from {patients}.", *self._describe_labels()]
        for name, data in self.modalities.items():
            absent = int((~data.present).sum())
            lacking = f"; absent for {counted(absent, 'sample')}" if absent else ""
            lines.append(f"{name}: {data!r}{lacking}.")
        return tuple(lines)

    def _describe_labels(self) -> list[str]:
        if self.time is not None:
            events = int(self.labels.sum())
            return [
                f"Survival: {counted(events, 'event')} and {len(self) - events:,} censored. "
                f"Times reach {self.time.max():.3g} years, with a median of "
                f"{np.median(self.time):.3g}."
            ]
        if self.outcome == "quantity":
            low, median, high = np.quantile(self.labels, [0, 0.5, 1])
            return [f"A quantity from {low:.4g} to {high:.4g}, with a median of {median:.4g}."]
        if not self.classes:
            return []
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=len(self.classes))
        each = ", ".join(f"{c} ({n:,})" for c, n in zip(self.classes, sizes, strict=True))
        positive = f" The positive class is {self.classes[1]}." if len(sizes) == 2 else ""
        return [f"Classes: {each}.{positive}"]

    def summary(self) -> str:
        """What was read, what was left out and why, and which samples share a fold."""
        return "\n".join([*self.describe(), *self.notes])

    def to_dataset(
        self, batch_size: int, shuffle: bool = False, seed: int = 0
    ) -> "tf.data.Dataset":
        """Batches of (inputs by modality, label).

        A table is float32, with its text columns under "<modality>_text". Images are a ragged
        tensor of encoded bytes, one row of tiles per sample. Tile features are (samples, tiles,
        features), filled up with NaN. For survival, the label is a dict of "event" and "time".
        """
        from oncozoo.datasets.tfdata import to_dataset

        return to_dataset(self.modalities, self.labels, self.time, batch_size, shuffle, seed)

    def take(self, index: np.ndarray) -> Self:
        """The samples at these positions."""
        return replace(
            self,
            modalities={name: data.take(index) for name, data in self.modalities.items()},
            samples=self.samples[index],
            groups=self.groups[index],
            labels=self.labels[index],
            time=None if self.time is None else self.time[index],
            sites=None if self.sites is None else self.sites[index],
        )

    def only(self, modality: str) -> Self:
        """One modality, and the samples that have it."""
        data = self.modalities[modality]
        return replace(self, modalities={modality: data}).take(np.flatnonzero(data.present))

    def digest(self) -> str:
        """A hash of all that a fit can learn from."""
        parts = [
            {name: data.digest() for name, data in self.modalities.items()},
            *(column.tolist() for column in (self.samples, self.groups, self.labels)),
            self.classes,
            *([] if self.time is None else [self.time.tolist(), self.years]),
            *([self.fold_units.tolist()] if self.hold_out_sites else []),
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
