"""A cohort: aligned modalities, labels and patient groups."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Table:
    """One row per sample. A sample that lacks the modality is all NaN and all empty text."""

    values: np.ndarray  # float32, samples x features, NaN for missing
    features: tuple[str, ...]
    text: np.ndarray  # str objects, samples x text features, "" for missing
    text_features: tuple[str, ...]

    @classmethod
    def of(cls, values: np.ndarray, features: tuple[str, ...] | None = None) -> Self:
        """A table of numbers only."""
        names = features or tuple(f"f{i}" for i in range(values.shape[1]))
        return cls(np.asarray(values, np.float32), names, np.empty((len(values), 0), object), ())

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=1) | (self.text != "").any(axis=1)

    def take(self, index: np.ndarray) -> Self:
        return replace(self, values=self.values[index], text=self.text[index])

    def digest(self) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.values).data)
        digest.update(json.dumps([self.features, self.text_features, self.text.tolist()]).encode())
        return digest.hexdigest()


class Picture(Protocol):
    """An image file, a patch of one, or a whole slide."""

    @property
    def name(self) -> str: ...

    def digest(self) -> str:
        """A hash of the content."""

    def tiles(self) -> Iterator[bytes]:
        """PNG, JPEG or BMP bytes: one item for an image, one per tissue tile for a slide."""


@dataclass(frozen=True, eq=False)
class Images:
    """Each sample's pictures. A sample that lacks the modality has none."""

    pictures: tuple[tuple[Picture, ...], ...]

    @property
    def present(self) -> np.ndarray:
        return np.array([bool(own) for own in self.pictures], bool)

    def take(self, index: np.ndarray) -> Self:
        return replace(self, pictures=tuple(self.pictures[i] for i in index))

    def digest(self) -> str:
        digests = [[picture.digest() for picture in own] for own in self.pictures]
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest()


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

    def take(self, index: np.ndarray) -> Self:
        """The samples at these positions."""
        return replace(
            self,
            modalities={name: data.take(index) for name, data in self.modalities.items()},
            samples=self.samples[index],
            groups=self.groups[index],
            labels=self.labels[index],
        )

    def digest(self) -> str:
        """A hash of all that a fit can learn from."""
        parts = [
            {name: data.digest() for name, data in self.modalities.items()},
            *(column.tolist() for column in (self.samples, self.groups, self.labels)),
            self.classes,
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
