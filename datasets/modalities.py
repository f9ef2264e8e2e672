"""The kinds of data that a cohort holds: tables, images, and features of tiles."""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.words import counted

CELLS_PER_BLOCK = 2**21  # of tile features that are read at a time: 8 MB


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
    # The samples are slides, whose tiles came as files of their own or as features.
    per_slide: bool = field(default=False, kw_only=True)

    @property
    def present(self) -> np.ndarray:
        return np.array([bool(pictures) for pictures in self.pictures], bool)

    @property
    def annotated(self) -> bool:
        """Whether some picture has outlines of lesions."""
        return any(self._lesions())

    def _lesions(self) -> list[Any]:
        return [getattr(picture, "lesions", None) for bag in self.pictures for picture in bag]

    def __repr__(self) -> str:
        return counted(sum(map(len, self.pictures)), "image")

    def take(self, index: np.ndarray) -> Self:
        return replace(self, pictures=tuple(self.pictures[i] for i in index))

    def digest(self) -> str:
        digests = [[picture.digest() for picture in pictures] for pictures in self.pictures]
        if self.annotated:
            digests.append([repr(lesions and lesions.identity()) for lesions in self._lesions()])
        return hashlib.sha256(json.dumps(digests).encode()).hexdigest()


class TileVectors:
    """A slide of which there are no pixels, but a vector of features for each tile."""

    shape: tuple[int, int]  # tiles and features

    @property
    def name(self) -> str:
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def read(self, tiles: np.ndarray) -> np.ndarray:
        """The float32 vectors of one or more tiles, whose numbers must rise."""
        raise NotImplementedError

    def positions(self) -> np.ndarray:
        """Each tile's (x, y), in the source's unit. Both are 0 where it gives none."""
        raise NotImplementedError

    def blocks(self) -> Iterator[np.ndarray]:
        """All vectors, some at a time."""
        step = max(1, CELLS_PER_BLOCK // self.shape[1])
        for start in range(0, len(self), step):
            yield self.read(np.arange(start, min(start + step, len(self))))

    @cached_property
    def _digest_and_sum(self) -> tuple[str, np.ndarray]:
        digest, total = hashlib.sha256(), np.zeros(self.shape[1])
        for block in self.blocks():
            digest.update(np.ascontiguousarray(block).data)
            total += block.sum(axis=0, dtype=float)
        return digest.hexdigest(), total

    def digest(self) -> str:
        return self._digest_and_sum[0]

    def total(self) -> np.ndarray:
        """The sum of all vectors."""
        return self._digest_and_sum[1]

    def tiles(self) -> Iterator[bytes]:
        raise InputError(f"{self.name} holds the features of tiles, and not their images.")

    def located_tiles(self) -> Iterator[Tile]:
        return map(Tile, self.tiles())


class HeldVectors(TileVectors):
    """Tile features in memory."""

    def __init__(self, name: str, values: np.ndarray, positions: np.ndarray | None = None) -> None:
        self._name, self._values, self._positions = name, np.asarray(values, np.float32), positions
        self.shape = values.shape

    @property
    def name(self) -> str:
        return self._name

    def read(self, tiles: np.ndarray) -> np.ndarray:
        return self._values[tiles]

    def positions(self) -> np.ndarray:
        return np.zeros((len(self), 2), int) if self._positions is None else self._positions


@dataclass(frozen=True, eq=False, repr=False)
class FeatureBags(Images):
    """Slides that an encoder has already described. Each picture is a `TileVectors`.

    Example:
        >>> bags = FeatureBags.of([np.array([[1, 2], [3, 6]]), np.empty((0, 2))])
        >>> bags, bags.present.tolist(), bags.means()[0].tolist()
        (2 tiles of 2 features, [True, False], [2.0, 4.0])
    """

    features: tuple[str, ...]
    per_slide: bool = field(default=True, kw_only=True)

    @classmethod
    def of(cls, bags: list[np.ndarray]) -> Self:
        """From a (tiles, features) array for each sample."""
        slides = [(HeldVectors(f"bag {i}", x),) if len(x) else () for i, x in enumerate(bags)]
        return cls(tuple(slides), tuple(f"f{i}" for i in range(bags[0].shape[1])))

    @property
    def slides(self) -> tuple[tuple[TileVectors, ...], ...]:
        """`pictures`, as what they are."""
        return cast(tuple[tuple[TileVectors, ...], ...], self.pictures)

    @property
    def sizes(self) -> np.ndarray:
        """Each sample's number of tiles."""
        return np.array([sum(map(len, slides)) for slides in self.slides], int)

    def __repr__(self) -> str:
        return (
            f"{counted(int(self.sizes.sum()), 'tile')} of {counted(len(self.features), 'feature')}"
        )

    def means(self) -> np.ndarray:
        """Each sample's mean vector, which is NaN if it has no tile."""
        zeros, sizes = np.zeros(len(self.features)), self.sizes
        totals = [sum((slide.total() for slide in slides), zeros) for slides in self.slides]
        sums = np.reshape(totals, (len(sizes), len(zeros)))
        return (sums / np.where(sizes > 0, sizes, np.nan)[:, None]).astype(np.float32)

    def padded(self) -> np.ndarray:
        """All bags as a model takes them: (samples, tiles, features), filled up with NaN."""
        shape = len(self.slides), self.sizes.max(initial=1), len(self.features)
        padded = np.full(shape, np.nan, np.float32)
        for row, slides in zip(padded, self.slides, strict=True):
            if blocks := [block for slide in slides for block in slide.blocks()]:
                row[: sum(map(len, blocks))] = np.concatenate(blocks)
        return padded
