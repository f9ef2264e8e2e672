"""A table with its samples in rows and its columns named, whichever way its file lay."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Cells, Grid
from oncozoo.datasets.words import counted, listed

EDGE = 30  # IDs and clinical columns stand this near to an end of a wide table
OUTERMOST = 3  # columns at either end that may be IDs, even with titles like the genes'
FEWEST_CODES = 8  # with fewer different values, a column holds categories
_DIGITS = re.compile(r"\d+")
_GENE_OR_PROBE = re.compile(r"[A-Z][A-Z\d.-]+|.*_at")


@dataclass(eq=False)
class Sheet:
    """Named columns over samples. It points into the grid's cells and copies none."""

    grid: Grid
    cells: Cells
    rows: np.ndarray  # each sample's row in `cells`
    columns: np.ndarray  # each name's column in `cells`
    titles: list[str]
    samples: np.ndarray  # each row's ID, or else its number
    has_ids: bool
    headed: bool  # the file names the columns
    aside: set[int] = field(default_factory=set)  # columns that are not features unless asked
    notes: list[str] = field(default_factory=list)
    ids_may_repeat: bool = False  # its IDs are not said to be those of samples
    has_numbered_rows: bool = False  # a patient's several rows are told apart by number only

    @property
    def name(self) -> str:
        return self.grid.name

    @cached_property
    def keys(self) -> list[str]:
        return names.keys(self.titles)

    @cached_property
    def phrases(self) -> list[str]:
        return names.phrases(self.titles)

    @cached_property
    def word_counts(self) -> np.ndarray:
        return self.cells.word_counts(self.rows)[self.columns]

    @property
    def samples_in_rows(self) -> bool:
        """Whether they were in rows in the file too."""
        return self.cells is self.grid.cells

    @cached_property
    def has_fractions(self) -> np.ndarray:
        """Which columns have a number that is not whole, by their first rows."""
        first_rows = self.gather(np.arange(min(len(self.rows), 32)), np.arange(len(self.titles)))
        return (first_rows > np.floor(first_rows)).any(axis=0)

    @cached_property
    def whole_columns(self) -> list[int]:
        """The columns of whole numbers, less the genes of a table of counts or calls."""
        return self._unlike_genes(np.flatnonzero(~self.has_fractions & (self.word_counts == 0)))

    @cached_property
    def code_columns(self) -> list[int]:
        """The columns that may hold IDs: those so titled, text, and varied whole numbers."""
        whole = np.array(self.whole_columns, int)
        ordered = np.sort(self.gather(np.arange(len(self.rows)), whole), axis=0)
        varied = (np.diff(ordered, axis=0) > 0).sum(axis=0) + 1 >= min(
            FEWEST_CODES, len(self.rows) / 4
        )
        # Long numbers lose their last digits in float32.
        varied |= (ordered > 2**24).any(axis=0)
        titled = np.flatnonzero(names.matches(self.keys, names.IDENTIFIER))
        worded = self._unlike_genes(np.flatnonzero(self.word_counts > 0))
        return sorted({*titled.tolist(), *worded, *whole[varied].tolist(), *self.aside})

    def _unlike_genes(self, columns: np.ndarray) -> list[int]:
        """All of a few columns. Of many, the outermost, and others near an end with odd titles."""
        if len(columns) <= 8 * EDGE:
            return columns.tolist()
        usual = _DIGITS.sub("", self.titles[columns[len(columns) // 2]])
        return [
            j
            for end in (columns[:EDGE], columns[: -EDGE - 1 : -1])
            for place, j in enumerate(end.tolist())
            if place < OUTERMOST
            or not (
                _DIGITS.sub("", self.titles[j]) == usual or _GENE_OR_PROBE.fullmatch(self.titles[j])
            )
        ]

    def keep_rows(self, rows: np.ndarray) -> None:
        self.rows, self.samples = self.rows[rows], self.samples[rows]
        vars(self).pop("word_counts", None)

    def drop_first_column(self, titles: list[str]) -> None:
        self.columns, self.titles = self.columns[1:], titles
        for cached in (
            "keys",
            "phrases",
            "word_counts",
            "has_fractions",
            "whole_columns",
            "code_columns",
        ):
            vars(self).pop(cached, None)

    def find(self, title: str) -> int | None:
        """A column by its exact name or, failing that, by its only loose match."""
        if title in self.titles:
            return self.titles.index(title)
        key = names.key(title)
        columns = [i for i, other in enumerate(self.keys) if other == key]
        if len(columns) > 1:
            raise InputError(
                f"{title!r} could be any of {listed(self.titles[i] for i in columns)} in "
                f"{self.name}. Spell it exactly."
            )
        return columns[0] if columns else None

    def text(self, column: int) -> np.ndarray:
        return self.cells.text(self.columns[column])[self.rows]

    def verbatim(self, column: int) -> np.ndarray:
        return self.cells.verbatim(self.columns[column])[self.rows]

    def words(self, column: int) -> np.ndarray:
        return self.cells.words(self.columns[column])[self.rows]

    def numbers(self, column: int) -> np.ndarray:
        return self.cells.numbers[self.rows, self.columns[column]]

    def gather(self, samples: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A new samples-by-columns array, copied in cache-sized strips. Sample -1 is all NaN."""
        rows, columns, source = self.rows[samples], self.columns[columns], self.cells.numbers
        values = np.empty((len(rows), len(columns)), np.float32)
        down = source.flags.c_contiguous
        step = max(1, 2**17 // source.shape[1]) if down else max(64, 2**17 // len(source))

        def copy(start: int) -> None:
            part = slice(start, start + step)
            if down:
                values[part] = source[rows[part]].take(columns, axis=1)
            else:
                values[:, part] = source.T[columns[part]].T[rows]

        starts = range(0, len(rows) if down else len(columns), step)
        with ThreadPoolExecutor(2) as pool:
            list((pool.map if values.size > 2**22 else map)(copy, starts))
        values[samples < 0] = np.nan
        return values

    def account(self) -> str:
        """How the file was read, for the summary."""
        how = "; ".join([*self.notes, *self.grid.notes])
        return f"Read {counted(len(self.rows), 'sample')} from {self.name}: {how}."

    def place(self, sample: int, column: int) -> str:
        """Where a cell is, for a message."""
        row = self.rows[sample] if self.samples_in_rows else self.columns[column]
        line = f", line {self.grid.lines[row]}" if self.grid.lines is not None else ""
        return (
            f"{self.name}{line.removesuffix(', line 0')}, column {self.titles[column]!r}, "
            f"sample {self.samples[sample]}"
        )
