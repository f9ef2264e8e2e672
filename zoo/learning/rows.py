"""A cohort as entries see it: one row per sample, whose images are a bag of encoded tiles."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import keras
import numpy as np

from oncozoo.datasets import Cohort, FeatureBags, Table
from oncozoo.learning.folds import Folds, from_numbers, split
from oncozoo.learning.inputs import owners_name, present_arrays, table_arrays
from oncozoo.learning.tiles import Bags, Tiles
from oncozoo.outcomes import Outcome, outcome_of


def never_together(present: Mapping[str, np.ndarray]) -> bool:
    """Whether there are several modalities and no sample has two: they are separate cohorts."""
    return len(present) > 1 and np.sum(list(present.values()), axis=0).max() < 2


@dataclass(frozen=True, eq=False)
class Rows:
    """Some samples of a cohort. Every method answers for these only, in their order.

    Nothing is copied until it is asked for.

    Example:
        >>> from oncozoo.datasets import load
        >>> rows = Rows.of(load("wdbc")).take(slice(100)).refolded(4, seed=0)
        >>> rows.table("table").values.shape, [len(held_out) for _, held_out in rows.folds]
        ((100, 30), [25, 25, 25, 25])
    """

    _cohort: Cohort
    _bags: Mapping[str, Bags]
    _present: Mapping[str, np.ndarray]  # per sample of the cohort
    outcome: Outcome
    samples: np.ndarray  # each row's position in the cohort
    fold: np.ndarray  # each row's inner fold
    # Tables that stand in for the cohort's, with the place in each of the cohort's samples.
    _replaced: Mapping[str, tuple[Table, np.ndarray]] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort, bags: Mapping[str, Bags] | None = None) -> Self:
        """All samples of a cohort. `bags` holds each of its image modalities, encoded."""
        encoded = {
            m: Bags.of(x) for m, x in cohort.modalities.items() if isinstance(x, FeatureBags)
        }
        bags, samples = {**(bags or {}), **encoded}, np.arange(len(cohort))
        present = {
            m: np.isin(samples, bags[m].owners) if m in bags else data.present
            for m, data in cohort.modalities.items()
        }
        return cls(cohort, bags, present, outcome_of(cohort), samples, np.zeros_like(samples))

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def cohort(self) -> Cohort:
        """These samples alone, as a cohort."""
        return self._cohort.take(self.samples)

    @property
    def modalities(self) -> list[str]:
        return list(self._cohort.modalities)

    @property
    def tables(self) -> list[str]:
        return [m for m in self.modalities if m not in self._bags]

    @property
    def images(self) -> list[str]:
        return list(self._bags)

    @property
    def cells(self) -> int:
        """The size of the whole cohort's tables and encoded images."""
        tables = [x.values for x in self._cohort.modalities.values() if isinstance(x, Table)]
        arrays = [*tables, *(bags.values for bags in self._bags.values())]
        return sum(math.prod(array.shape) for array in arrays)

    @property
    def truth(self) -> np.ndarray:
        """What was observed of each row."""
        return self.outcome.truth(self._cohort)[self.samples]

    @property
    def targets(self) -> np.ndarray:
        """The truth as models train on it."""
        return self.outcome.targets(self.truth)

    @property
    def groups(self) -> np.ndarray:
        """Each row's patient."""
        return self._cohort.groups[self.samples]

    @property
    def weights(self) -> np.ndarray:
        """Loss weights, which are all 1. Those of `Tiles` are not."""
        return np.ones(len(self))

    @property
    def folds(self) -> Folds:
        """Inner (training, validation) positions by patient. A subset keeps the same split."""
        return from_numbers(self.fold, self.groups)

    @property
    def can_hold_out(self) -> bool:
        """Whether `folds` has validation rows that are not also training rows."""
        return len(set(self.groups)) > 1

    def present(self, modality: str) -> np.ndarray:
        """Whether each row has this modality."""
        return self._present[modality][self.samples]

    def table(self, modality: str) -> Table:
        """A table or, for images whose encoder gives vectors, the mean of each bag."""
        if modality in self._replaced:
            table, places = self._replaced[modality]
            return table.take(places[self.samples])
        data = self._cohort.modalities[modality]
        if isinstance(data, Table):
            return data.take(self.samples)
        return Table.of(self.means(modality, lambda vectors: vectors))

    def means(self, modality: str, describe: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Each bag's mean of what `describe` makes of encoded images, or of its tile features."""
        data = self._cohort.modalities[modality]
        if isinstance(data, FeatureBags):  # their sums are known, which spares reading them again
            return np.where(
                self.present(modality)[:, None], data.take(self.samples).means(), np.nan
            )
        return self.tiles(modality).mean_of(describe)

    def tiles(self, modality: str) -> Tiles:
        """Each image or tile of these rows, once."""
        bags = self._bags[modality]
        starts, stops = np.searchsorted(bags.owners, [self.samples, self.samples + 1])
        sizes = np.where(self.present(modality), stops - starts, 0)
        owners = np.repeat(np.arange(len(self)), sizes)
        places = np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]
        indices = starts[owners] + places
        return Tiles(bags, indices, owners, lambda: self.targets, self.groups, self.fold)

    def take(self, index: np.ndarray | slice) -> Self:
        """The rows at these positions, or under this mask."""
        return replace(self, samples=self.samples[index], fold=self.fold[index])

    def having(self, modality: str) -> Self:
        """The rows that have this modality."""
        return self.take(self.present(modality))

    def without(self, modality: str) -> Self:
        """The same rows, as if none had this modality."""
        absent = np.zeros(len(self._cohort), bool)
        return replace(self, _present={**self._present, modality: absent})

    def keeping(self, features: Mapping[str, Collection[str]]) -> Self:
        """The same rows, with only these features of each table that is named."""
        cut = {}
        for m, kept in features.items():
            table = self._cohort.modalities[m]
            assert isinstance(table, Table)
            cut[m] = table.without({*table.features, *table.text_features} - set(kept))
        cohort = replace(self._cohort, modalities={**self._cohort.modalities, **cut})
        present = {m: self._present[m] & table.present for m, table in cut.items()}
        return replace(self, _cohort=cohort, _present={**self._present, **present})

    def with_tables(self, tables: Mapping[str, Table]) -> Self:
        """The same rows with other values. Each of these tables has a row for each of them."""
        places = np.zeros(len(self._cohort), int)
        places[self.samples] = np.arange(len(self))
        replaced = {m: (table, places) for m, table in tables.items()}
        return replace(self, _replaced={**self._replaced, **replaced})

    def with_vectors(self, changes: Mapping[str, Callable[[np.ndarray], np.ndarray]]) -> Self:
        """The same rows, with a change to each tile's vector in these modalities."""
        changed = {m: self._bags[m].mapped(change) for m, change in changes.items()}
        return replace(self, _bags={**self._bags, **changed})

    def for_training(self) -> Self:
        """The same rows, with the outcome fitted to them."""
        return replace(self, outcome=self.outcome.fitted(self.truth))

    def refolded(self, count: int, seed: int) -> Self:
        """The same rows with new inner folds."""
        fold = np.zeros(len(self), int)
        if self.can_hold_out:
            count = min(count, len(set(self.groups)))
            for number, (_, held_out) in enumerate(split(self._cohort, self.samples, count, seed)):
                fold[held_out] = number
        return replace(self, fold=fold)

    def row_arrays(self) -> dict[str, np.ndarray]:
        """The inputs of a head that have one row per sample: tables and presence flags."""
        arrays: dict[str, np.ndarray] = {}
        for m in self.modalities:
            present = self.present(m)
            if m in self.tables:
                for name, array in table_arrays(m, self.table(m)).items():
                    array[~present] = "" if array.dtype == object else np.nan
                    arrays[name] = array
            arrays |= present_arrays(m, present)
        return arrays

    def arrays(self, most_tiles: int | None = None, seed: int = 0) -> dict[str, np.ndarray]:
        """All inputs of a head. A row that lacks an image modality gets one tile of zeros.

        A bag with more than `most_tiles` gives a random choice of so many.
        """
        arrays = self.row_arrays()
        for m in self.images:
            tiles = self.tiles(m)
            if most_tiles is not None:
                tiles = tiles.sampled(most_tiles, seed)
            absent = np.flatnonzero(~self.present(m))
            gaps = np.searchsorted(tiles.owners, absent)
            arrays[m] = np.insert(tiles.encoded(), gaps, 0, axis=0)
            arrays[owners_name(m)] = np.insert(tiles.owners, gaps, absent).astype(np.int32)
        return arrays

    def inputs(self) -> dict[str, keras.KerasTensor]:
        """A new Keras input for each of `arrays()`."""
        return {
            name: keras.Input(
                array.shape[1:],
                dtype="string" if array.dtype == object else array.dtype.name,
                name=name,
            )
            for name, array in self.take(slice(1)).arrays(most_tiles=1).items()
        }
