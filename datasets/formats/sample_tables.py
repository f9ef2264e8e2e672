"""A matrix put together from one small table for each sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncozoo.datasets import limits, names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.grid import Grid, matrix_grid
from oncozoo.datasets.formats.known.counts import without_counters
from oncozoo.datasets.formats.numbers import MISSING_NUMBER
from oncozoo.datasets.formats.selection import Row, Selection
from oncozoo.datasets.opening.text import Text
from oncozoo.datasets.words import listed

# The key of a tool's column of values, and that of its column of names if it is not the first.
# Of a file's several values, those that can be compared between samples come first.
_VALUE_COLUMNS = {
    "value": "id_ref",  # GEO
    "tpm_unstranded": "",  # the GDC's STAR counts
    "reads_per_million_mirna_mapped": "",  # the GDC's miRNA
    "copy_number": "",  # the GDC's gene-level copy number
    "protein_expression": "peptide_target",  # the GDC's protein arrays
    "beta_value": "",  # the GDC's older methylation files
    "tpm": "",  # Salmon, kallisto and RSEM
}


@dataclass(frozen=True)
class SampleTable:
    features: list[str]
    values: np.ndarray
    notes: list[str]


def _select(header: Row, first_rows: list[Row]) -> Selection | None:
    keys = names.keys(header)
    for value_key, name_key in _VALUE_COLUMNS.items():
        if value_key in keys[1:]:
            name, value = keys.index(name_key) if name_key in keys else 0, keys.index(value_key)
            note = f"values from {header[value]}"
            return Selection([name, value], [header[name], header[value]], note=note)
    return None


def read_sample_table(text: Text, delimiter: str = "") -> SampleTable:
    """One sample's features and values: a known tool's output, or any two columns."""
    grid = without_counters(read_text(text, frozenset(), delimiter, select=_select))
    if (width := grid.cells.numbers.shape[1]) != 2:
        raise InputError(
            f"{text.name} has {width} columns, and none is known to hold a sample's values. Keep "
            "one column of names and one of values."
        )
    words = grid.cells.texts[grid.cells.is_word & (grid.cells.columns == 1)]
    if strays := [word for word in words if word.lower() not in MISSING_NUMBER]:
        raise InputError(
            f"{text.name} has text among its values: {listed(strays, 3)}. Write plain numbers."
        )
    features = grid.cells.verbatim(0).tolist()
    return SampleTable(features, grid.cells.numbers[:, 1].copy(), grid.notes)


class SampleMatrix:
    """Samples added one at a time. Features are matched by name, and missing where unlisted."""

    def __init__(self, name: str):
        self.name = name
        self.samples: list[str] = []
        self._features = pd.Index([], dtype=object)
        self._columns: list[tuple[np.ndarray, np.ndarray]] = []  # each sample's rows and values
        self._last_features: list[str] = []
        self._notes: dict[str, None] = {}

    def add(self, sample: str, table: SampleTable) -> None:
        if table.features == self._last_features:  # as nearly always
            rows = self._columns[-1][0]
        else:
            features = pd.Index(names.unique(table.features), dtype=object)
            self._features = self._features.append(features.difference(self._features, sort=False))
            rows = self._features.get_indexer(features)
        self._last_features = table.features
        self.samples.append(sample)
        self._columns.append((rows, table.values))
        self._notes.update(dict.fromkeys(table.notes))
        cells = len(self._features) * len(self.samples)
        limits.check_cells(self.name, cells, held=4 * cells)

    def grid(self, fields: Mapping[str, Sequence[str]] | None = None) -> Grid:
        empty = np.broadcast_to(np.float32("nan"), (len(self._features), len(self.samples)))
        grid = matrix_grid(self.name, list(self._features), self.samples, empty, fields)
        values = grid.cells.numbers[len(grid.aside) :, 1:]
        for j, (rows, column) in enumerate(self._columns):
            values[rows, j] = column
        grid.notes += self._notes
        return grid
