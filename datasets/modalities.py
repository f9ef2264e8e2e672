"""The two kinds of data that a cohort holds: tables and images."""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from oncozoo.datasets.words import counted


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
        present = ~np.isnan(self.values[:, :8]).all(axis=1) | (self.text != "").any(axis=1)
        present[~present] = ~np.isnan(self.values[~present]).all(axis=1)
        return present

    def __repr__(self) -> str:
        text = f", {len(self.text_features):,} of them text" if self.text_features else ""
        return f"{counted(len(self.features) + len(self.text_features), 'feature')}{text}"

    def take(self, index: np.ndarray) -> Self:
        return replace(self, values=self.values[index], text=self.text[index])

    def without(self, titles: Collection[str]) -> Self:
        """The table less these features."""
        numbers = [j for j, title in enumerate(self.features) if title not in titles]
        texts = [j for j, title in enumerate(self.text_features) if title not in titles]
        return type(self)(
            self.values if len(numbers) == len(self.features) else self.values.take(numbers, 1),
            tuple(self.features[j] for j in numbers),
            self.text[:, texts],
            tuple(self.text_features[j] for j in texts),
        )

    def digest(self) -> str:
        digest = hashlib.sha256(np.ascontiguousarray(self.values).data)
        digest.update(json.dumps([self.features, self.text_features, self.text.tolist()]).encode())
        return digest.hexdigest()


class Tile(NamedTuple):
    """One square of a slide, or a whole plain image, with its place in the picture."""

    image: bytes  # PNG, JPEG or BMP
    x: int = 0  # of the top left corner, in pixels at the picture's full resolution
    y: int = 0


class Picture(Protocol):
    """An image file, a patch of one, or a whole slide."""

    @property
    def name(self) -> str: ...

    def digest(self) -> str:
        """A hash of the content."""

    def tiles(self) -> Iterator[bytes]:
        """PNG, JPEG or BMP bytes: one item for an image, one per tissue tile for a slide."""

    def located_tiles(self) -> Iterator[Tile]:
        """The same tiles, each with its position."""


@dataclass(frozen=True, eq=False)
class Images:
    """Each sample's pictures. A sample that lacks the modality has none."""

    pictures: tuple[tuple[Picture, ...], ...]

    @property
    def present(self) -> np.ndarray:
        return np.array([bool(pictures) for pictures in self.pictures], bool)

    def __repr__(self) -> str:
        return counted(sum(map(len, self.pictures)), "image")

    def take(self, index: np.ndarray) -> Self:
        return replace(self, pictures=tuple(self.pictures[i] for i in index))

    def digest(self) -> str:
        digests = [[picture.digest() for picture in pictures] for pictures in self.pictures]
        outlined = [getattr(picture, "lesions", None) for bag in self.pictures for picture in bag]
        if any(outlined):
            digests.append([repr(lesions and lesions.identity()) for lesions in outlined])
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest()
