"""A cohort as entries see it: one row per sample or, where it has images, per image or tile."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import keras
import numpy as np

from oncozoo.datasets import Cohort, Table, folds

Folds = list[tuple[np.ndarray, np.ndarray]]

SEARCH_ROWS = 2000


def table_arrays(name: str, table: Table) -> dict[str, np.ndarray]:
    """A table's model inputs: its numbers, and its text under a name of its own."""
    arrays = {name: table.values, f"{name}_text": table.text}
    return {key: array for key, array in arrays.items() if array.shape[1]}


def placeholder(name: str, array: np.ndarray) -> keras.KerasTensor:
    dtype = "string" if array.dtype == object else array.dtype.name
    return keras.Input(array.shape[1:], dtype=dtype, name=name)


def split(cohort: Cohort, samples: np.ndarray, k: int, seed: int) -> Folds:
    """Folds of these samples by patient, balanced by class and then by the modalities at hand."""
    present = [data.present[samples] for data in cohort.modalities.values()]
    _, strata = np.unique([cohort.labels[samples], *present], axis=1, return_inverse=True)
    return folds(strata.ravel(), cohort.groups[samples], k, seed)


def thinned(folds: Folds, seed: int, most: int = SEARCH_ROWS) -> Folds:
    """At most so many rows on either side of each fold: enough to rank candidates."""
    rng = np.random.default_rng(seed)
    return [
        (np.sort(rng.permutation(a)[:most]), np.sort(rng.permutation(b)[:most])) for a, b in folds
    ]


def never_together(present: Mapping[str, np.ndarray]) -> bool:
    """Whether there are several modalities and no sample has two: they are separate cohorts."""
    return len(present) > 1 and np.sum(list(present.values()), axis=0).max() < 2


@dataclass(frozen=True, eq=False)
class Rows:
    """Every method answers for these rows only, in their order. Nothing is copied until asked."""

    _cohort: Cohort
    _encoded: Mapping[str, np.ndarray]  # per image modality, the encoder's output for each tile
    _tiles: Mapping[str, np.ndarray]  # each row's tile, or -1
    _present: Mapping[str, np.ndarray]  # per sample of the cohort
    owners: np.ndarray  # each row's sample, as a position in the cohort
    fold: np.ndarray  # each row's inner fold

    @classmethod
    def of(cls, cohort: Cohort, encoded: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Self:
        """`encoded` holds (values, owners) per image modality. The shorter of two lists repeats."""
        counts = {m: np.bincount(own, minlength=len(cohort)) for m, (_, own) in encoded.items()}
        rows = np.max([np.ones(len(cohort), int), *counts.values()], axis=0)
        owners = np.repeat(np.arange(len(cohort)), rows)
        place = np.arange(len(owners)) - (np.cumsum(rows) - rows)[owners]
        tiles = {}
        for m, count in counts.items():
            order = np.append(np.argsort(encoded[m][1], kind="stable"), -1)
            index = (np.cumsum(count) - count)[owners] + place % np.maximum(count[owners], 1)
            tiles[m] = order[np.where(count[owners] > 0, index, -1)]
        present = {
            m: counts[m] > 0 if m in counts else data.present
            for m, data in cohort.modalities.items()
        }
        values = {m: array for m, (array, _) in encoded.items()}
        return cls(cohort, values, tiles, present, owners, np.zeros(len(owners), int))

    def __len__(self) -> int:
        return len(self.owners)

    @property
    def classes(self) -> tuple[str, ...]:
        return self._cohort.classes

    @property
    def tables(self) -> list[str]:
        return [m for m in self._cohort.modalities if m not in self._encoded]

    @property
    def images(self) -> list[str]:
        return list(self._encoded)

    @property
    def modalities(self) -> list[str]:
        return list(self._cohort.modalities)

    @property
    def labels(self) -> np.ndarray:
        return self._cohort.labels[self.owners]

    @property
    def groups(self) -> np.ndarray:
        return self._cohort.groups[self.owners]

    @property
    def weights(self) -> np.ndarray:
        """Loss weights, with mean 1, under which each sample counts equally."""
        weights = 1 / np.bincount(self.owners)[self.owners]
        return weights / weights.mean()

    @property
    def folds(self) -> Folds:
        """Inner (training, validation) positions by patient. Any subset keeps the same split."""
        used = np.unique(self.fold)
        if len(used) < 2:  # too few patients to hold any out
            return [(np.arange(len(self)), np.arange(len(self)))]
        return [(np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)) for k in used]

    def present(self, modality: str) -> np.ndarray:
        return self._present[modality][self.owners]

    def table(self, modality: str) -> Table:
        """A table, or the feature vectors that an encoder gave."""
        if modality in self._encoded:
            values = self.encoded(modality)
            values[~self.present(modality)] = np.nan
            return Table.of(values)
        table = self._cohort.modalities[modality]
        assert isinstance(table, Table)
        return table.take(self.owners)

    def encoded(self, modality: str) -> np.ndarray:
        """The encoder's output, with zeros where a row has no image. For a part, `take` first."""
        tiles = self._tiles[modality]
        values = np.asarray(self._encoded[modality][tiles])
        values[tiles < 0] = 0
        return values

    def take(self, index: np.ndarray | slice) -> Self:
        tiles = {m: own[index] for m, own in self._tiles.items()}
        return replace(self, _tiles=tiles, owners=self.owners[index], fold=self.fold[index])

    def having(self, modality: str) -> Self:
        """The rows for one branch: each sample that has this table, or each such tile, once."""
        keys = self._tiles.get(modality, self.owners)
        first = np.sort(np.unique(keys, return_index=True)[1])
        return self.take(first[self.present(modality)[first]])

    def samples(self) -> Self:
        """The first row of each sample, in the cohort's order."""
        return self.take(np.unique(self.owners, return_index=True)[1])

    def without(self, modality: str) -> Self:
        """The same rows, as if none had this modality."""
        return replace(
            self, _present={**self._present, modality: np.zeros(len(self._cohort), bool)}
        )

    def refolded(self, k: int, seed: int) -> Self:
        """The same rows with new inner folds."""
        samples, sample_of = np.unique(self.owners, return_inverse=True)
        fold = np.zeros(len(samples), int)
        if (patients := len(set(self.groups))) > 1:
            for i, (_, held) in enumerate(split(self._cohort, samples, min(k, patients), seed)):
                fold[held] = i
        return replace(self, fold=fold[sample_of])

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a head may take: each modality's arrays, and `<modality>_present` as 0 or 1."""
        arrays: dict[str, np.ndarray] = {}
        for m in self.modalities:
            present = self.present(m)
            own = {m: self.encoded(m)} if m in self._encoded else table_arrays(m, self.table(m))
            if m in self.tables:
                for array in own.values():
                    array[~present] = "" if array.dtype == object else np.nan
            arrays |= {**own, f"{m}_present": present[:, None].astype(np.float32)}
        return arrays

    def inputs(self) -> dict[str, keras.KerasTensor]:
        """A new Keras input for each of `arrays()`."""
        return {k: placeholder(k, array) for k, array in self.take(slice(1)).arrays().items()}

    def by_sample(self, values: np.ndarray) -> np.ndarray:
        """The mean of each sample's rows, in the order of `np.unique(owners)`."""
        _, sample_of, counts = np.unique(self.owners, return_inverse=True, return_counts=True)
        total = np.zeros((len(counts), values.shape[1]))
        np.add.at(total, sample_of, values)
        return total / counts[:, None]
