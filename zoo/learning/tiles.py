"""Encoded images: a cohort's bags, and the tiles of some of its samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from oncozoo.datasets import FeatureBags
from oncozoo.learning.folds import Folds, from_numbers

TILES_PER_CHUNK = 64  # read at a time, which bounds the memory when they are mapped from disk


class StoredVectors:
    """The tile features of many slides as one array, which reads only the rows asked for."""

    dtype = np.dtype(np.float32)

    def __init__(self, bags: FeatureBags) -> None:
        self._slides = [slide for slides in bags.slides for slide in slides]
        self._starts = np.cumsum([0, *map(len, self._slides)])
        self.shape = (int(self._starts[-1]), len(bags.features))

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        wanted, places = np.unique(indices, return_inverse=True)
        values = np.empty((len(wanted), self.shape[1]), self.dtype)
        bounds = np.searchsorted(wanted, self._starts)
        for i in np.flatnonzero(np.diff(bounds)):
            part = slice(bounds[i], bounds[i + 1])
            values[part] = self._slides[i].read(wanted[part] - self._starts[i])
        return values if np.array_equal(wanted, indices) else values[places]


class MappedVectors:
    """Vectors as a function changes them, which it does to each when that is read."""

    def __init__(self, vectors: "Vectors", change: Callable[[np.ndarray], np.ndarray]) -> None:
        self._vectors, self._change = vectors, change
        self.shape: tuple[int, ...] = vectors.shape
        self.dtype: np.dtype = vectors.dtype

    def __getitem__(self, indices: np.ndarray) -> np.ndarray:
        return self._change(np.asarray(self._vectors[indices]))


Vectors = np.ndarray | StoredVectors | MappedVectors


class Examples(NamedTuple):
    """What the encoder gives for blank images, and for changed copies of a few tiles."""

    blanks: np.ndarray
    tiles: np.ndarray  # those tiles' positions in the bags
    mild: np.ndarray  # (tiles, changes, ...): blurred and restained
    zoomed: np.ndarray  # (tiles, 2, ...): at twice the magnification, and at half of it


class Bags(NamedTuple):
    """One image modality of a whole cohort, with a row for each image or tile."""

    values: Vectors  # the encoder's output, which may stay on disk
    owners: np.ndarray  # each tile's sample, in rising order
    positions: np.ndarray  # each tile's (x, y) in its picture
    # Tiles that came encoded have none of the rest.
    pictures: np.ndarray | None = None  # the place of each tile's picture among its sample's
    lesions: np.ndarray | None = None  # each tile's `Lesions.cover`, or NaN if it is not known
    examples: Examples | None = None

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """The same bags, with a change to every vector along the last axis."""
        if examples := self.examples:
            blanks, mild, zoomed = map(change, (examples.blanks, examples.mild, examples.zoomed))
            examples = Examples(blanks, examples.tiles, mild, zoomed)
        return self._replace(values=MappedVectors(self.values, change), examples=examples)

    @classmethod
    def of(cls, bags: FeatureBags) -> "Bags":
        """Tiles that came encoded."""
        positions = [slide.positions() for slides in bags.slides for slide in slides]
        owners = np.repeat(np.arange(len(bags.slides)), bags.sizes)
        return cls(StoredVectors(bags), owners, np.concatenate([np.empty((0, 2), int), *positions]))


@dataclass(frozen=True, eq=False)
class Tiles:
    """The tiles of some rows, for an entry that trains on single tiles: see `Rows.tiles`.

    Each tile has its row's target, patient and inner fold.
    """

    bags: Bags
    indices: np.ndarray  # each tile's position in the bags
    owners: np.ndarray  # each tile's row
    _row_targets: Callable[[], np.ndarray]  # called when needed: only training rows have targets
    _row_groups: np.ndarray
    _row_folds: np.ndarray

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def positions(self) -> np.ndarray:
        """Each tile's (x, y) in its picture, in pixels at full resolution."""
        return self.bags.positions[self.indices]

    @property
    def pictures(self) -> np.ndarray:
        """The place of each tile's picture among its sample's."""
        places = self.bags.pictures
        return np.zeros(len(self), int) if places is None else places[self.indices]

    @property
    def lesions(self) -> np.ndarray | None:
        """From 0 to 1, how far each tile shows a lesion, or NaN. None with no annotations."""
        return None if self.bags.lesions is None else self.bags.lesions[self.indices]

    @property
    def examples(self) -> Examples | None:
        """Blank images, and changed copies of some of these tiles, by their positions here."""
        if (examples := self.bags.examples) is None:
            return None
        _, here, kept = np.intersect1d(self.indices, examples.tiles, return_indices=True)
        return Examples(examples.blanks, here, examples.mild[kept], examples.zoomed[kept])

    @property
    def targets(self) -> np.ndarray:
        return self._row_targets()[self.owners]

    @property
    def groups(self) -> np.ndarray:
        return self._row_groups[self.owners]

    @property
    def weights(self) -> np.ndarray:
        """Loss weights, with mean 1, under which each row counts equally."""
        weights = 1 / np.bincount(self.owners)[self.owners]
        return weights / weights.mean()

    @property
    def folds(self) -> Folds:
        return from_numbers(self._row_folds[self.owners], self.groups)

    def encoded(self) -> np.ndarray:
        """The encoder's output for each tile, read into memory."""
        return np.asarray(self.bags.values[self.indices])

    def take(self, index: np.ndarray | slice) -> Self:
        return replace(self, indices=self.indices[index], owners=self.owners[index])

    def sampled(self, most: int, seed: int) -> Self:
        """A random choice of at most so many tiles of each row."""
        if np.bincount(self.owners).max(initial=0) <= most:
            return self
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(self)), self.owners))
        places = np.arange(len(self)) - np.searchsorted(self.owners, self.owners)
        return self.take(np.sort(shuffled[places < most]))

    def mean_by_row(self, values: np.ndarray) -> np.ndarray:
        """From a vector per tile, the mean of each row. It is NaN for a row with no tile here."""
        sums = np.zeros((len(self._row_groups), values.shape[1]))
        np.add.at(sums, self.owners, values)
        return self._over_counts(sums)

    def held_out_by_row(self, estimates: list[np.ndarray], folds: Folds) -> np.ndarray:
        """`mean_by_row` of each fold's estimates for its validation tiles."""
        validated = self.take(np.concatenate([validation for _, validation in folds]))
        return validated.mean_by_row(np.concatenate(estimates))

    def mean_of(self, describe: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`mean_by_row(describe(encoded()))` as float32, a few tiles at a time."""
        width = describe(np.zeros((1, *self.bags.values.shape[1:]), self.bags.values.dtype)).size
        sums = np.zeros((len(self._row_groups), width))
        for start in range(0, len(self), TILES_PER_CHUNK):
            chunk = self.take(slice(start, start + TILES_PER_CHUNK))
            firsts = np.unique(chunk.owners, return_index=True)[1]
            vectors = describe(chunk.encoded())
            sums[chunk.owners[firsts]] += np.add.reduceat(vectors, firsts, dtype=float)
        return self._over_counts(sums).astype(np.float32)

    def _over_counts(self, sums: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.owners, minlength=len(sums))
        return sums / np.where(counts > 0, counts, np.nan)[:, None]
