"""The samples' groups, which grow as evidence joins them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from oncozoo.datasets import names
from oncozoo.datasets.names import strings


@dataclass(frozen=True, eq=False)
class Groups:
    """Samples that must share a fold."""

    codes: np.ndarray  # each sample's group, from 0
    titles: np.ndarray  # each sample's suggestion for its group's name

    @classmethod
    def of(cls, owners: np.ndarray) -> Self:
        """By patient or sample ID. P1, p1 and "P 1" are one."""
        return cls(pd.factorize(strings(names.id_keys(owners)))[0], owners)

    def __len__(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def largest(self) -> int:
        return int(np.bincount(self.codes).max())

    @property
    def firsts(self) -> np.ndarray:
        """The first sample of each group."""
        return np.sort(np.unique(self.codes, return_index=True)[1])

    def joined(self, pairs: np.ndarray) -> Self:
        """With the groups of each of these pairs of samples made one."""
        links = coo_array((np.ones(len(pairs)), self.codes[pairs].T), shape=(len(self),) * 2)
        return type(self)(connected_components(links, directed=False)[1][self.codes], self.titles)

    def sharing(self, values: np.ndarray) -> Self:
        """With the samples that have an equal value joined, and named after it. "" joins none."""
        filled = np.flatnonzero(values != "")
        if not len(filled):
            return self
        codes = pd.factorize(strings(names.id_keys(values[filled])))[0]
        firsts = filled[np.unique(codes, return_index=True)[1]]
        joined = self.joined(np.column_stack([filled, firsts[codes]]))
        titles = dict(zip(joined.codes[filled][::-1], values[filled][::-1], strict=True))
        renamed = [
            titles.get(code, old) for code, old in zip(joined.codes, self.titles, strict=True)
        ]
        return type(self)(joined.codes, strings(renamed))

    def names(self) -> np.ndarray:
        """Each sample's group by a name that no other group has."""
        firsts = self.firsts
        titles = np.empty(len(self), object)
        titles[self.codes[firsts]] = names.unique(self.titles[firsts])
        return titles[self.codes]
