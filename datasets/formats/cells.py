"""A rectangle of cells: float32 throughout, and text only where text may matter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncozoo.datasets import limits, names
from oncozoo.datasets.formats.numbers import Mark, codes_among, is_missing, parse, spelled

# IDs stand near a table's edges. Looking for them in every cell would slow a large matrix.
EDGE = 30  # rows or columns
TEXT_CELL_BYTES = 120  # a Python string, with its place
SLAB = 2**24  # cells; only the pages that are written take memory


@dataclass(frozen=True, eq=False)
class Cells:
    """Numbers, with the text of some cells beside them: every word, and every likely ID."""

    numbers: np.ndarray  # float32; NaN for a missing cell or a word
    rows: np.ndarray  # with `columns`, where each kept text stands
    columns: np.ndarray
    texts: np.ndarray  # str objects
    is_word: np.ndarray

    def transposed(self) -> Self:
        return replace(self, numbers=self.numbers.T, rows=self.columns, columns=self.rows)

    def take_rows(self, rows: np.ndarray) -> Self:
        """These rows. A run of rows shares the numbers' memory."""
        position = np.full(len(self.numbers), -1)
        position[rows] = np.arange(len(rows))
        kept = position[self.rows] >= 0
        is_run = len(rows) and (np.diff(rows) == 1).all()
        return type(self)(
            self.numbers[rows[0] : rows[-1] + 1] if is_run else self.numbers[rows],
            position[self.rows[kept]],
            self.columns[kept],
            self.texts[kept],
            self.is_word[kept],
        )

    def take_columns(self, columns: np.ndarray) -> Self:
        return self.transposed().take_rows(columns).transposed()

    def with_texts(self, rows: np.ndarray, columns: np.ndarray, other: "Cells") -> Self:
        """With the texts of `other`, whose rows and columns stand at these positions here."""
        return replace(
            self,
            rows=np.append(self.rows, rows[other.rows]),
            columns=np.append(self.columns, columns[other.columns]),
            texts=np.append(self.texts, other.texts),
            is_word=np.append(self.is_word, other.is_word),
        )

    @cached_property
    def _by_column(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.columns, kind="stable")
        return order, np.searchsorted(self.columns[order], np.arange(self.numbers.shape[1] + 1))

    def _kept(self, column: int) -> np.ndarray:
        order, starts = self._by_column
        return order[starts[column] : starts[column + 1]]

    def verbatim(self, column: int) -> np.ndarray:
        """A column as it was written, where that was kept. Other numbers are spelled plainly."""
        kept = self._kept(column)
        text = np.full(len(self.numbers), None, object)
        text[self.rows[kept]] = self.texts[kept]
        rest = np.delete(np.arange(len(text)), self.rows[kept])
        values, inverse = np.unique(self.numbers[rest, column], return_inverse=True)
        text[rest] = np.array([spelled(value) for value in values], object)[inverse]
        return text

    def text(self, column: int) -> np.ndarray:
        """The same, with "" for every way of writing a missing value."""
        return np.array(["" if is_missing(x) else x for x in self.verbatim(column)], object)

    def words(self, column: int) -> np.ndarray:
        """Which cells of a column are neither numbers nor missing."""
        kept = self._kept(column)
        mask = np.zeros(len(self.numbers), bool)
        mask[self.rows[kept]] = self.is_word[kept]
        return mask

    def word_counts(self, rows: np.ndarray) -> np.ndarray:
        """How many words each column has in these rows."""
        counted = self.is_word & np.isin(self.rows, rows, kind="table")
        return np.bincount(self.columns[counted], minlength=self.numbers.shape[1])


def keeps_spelling(titles: Iterable[str], named: frozenset[str]) -> np.ndarray:
    """Which rows or columns keep the text of every cell, so that 1.10 is not 1.1."""
    keys = names.keys(titles)
    return names.matches(keys, names.IDENTIFIER) | np.array([k in named for k in keys], bool)


def edges(count: int) -> np.ndarray:
    """The first and last positions of so many."""
    return np.r_[: min(EDGE, count), max(EDGE, count - EDGE) : count]


def parse_block(
    flat: pa.Array, verbatim: np.ndarray, mark: Mark, named: frozenset[str], at_edge: bool = True
) -> Cells:
    """Cells from whole rows laid end to end.

    `verbatim` marks the columns that keep their text. `at_edge` says that the block may hold some
    of the table's first or last rows.
    """
    width = len(verbatim)
    starts = np.arange(0, len(flat), width)
    values, is_word = parse(flat, mark, (starts[:, None] + np.flatnonzero(verbatim)).ravel())
    words = is_word.reshape(-1, width)
    keep = words | verbatim
    stubs = flat.take(starts).to_pylist()
    joined = "\n".join(stubs).lower()
    if any(key.partition("_")[0] in joined for key in named):  # most blocks hold only genes
        keep[keeps_spelling(stubs, named) & np.isnan(values[starts])] = True
    places = (starts[:, None] + edges(width)).ravel()
    if at_edge and width > 2 * EDGE:
        inside = starts[edges(len(starts)), None] + np.arange(EDGE, width - EDGE)
        places = np.append(places, inside)
    keep.flat[codes_among(flat, values, places)] = True
    # Numbers among words are categories such as "1.0", whichever way the table lies.
    if (inner := words & ~verbatim).any():
        down, across = inner.any(axis=0), inner.any(axis=1)
        keep |= down if down.mean() <= across.mean() else across[:, None]
    places = np.flatnonzero(keep)
    coded = flat.take(places).dictionary_encode()
    texts = pc.utf8_trim_whitespace(coded.dictionary).to_numpy(zero_copy_only=False)
    rows, columns = np.divmod(places, width)
    return Cells(
        values.reshape(-1, width), rows, columns, texts[coded.indices.to_numpy()], is_word[places]
    )


def text_cells(rows: Sequence[Sequence[str]]) -> Cells:
    """Cells that all keep their text."""
    flat = pa.array([cell for row in rows for cell in row], pa.string())
    return parse_block(flat, np.ones(len(rows[0]), bool), ".", frozenset())


def stacked(blocks: Iterable[Cells], width: int, name: str) -> Cells:
    """The blocks, one under another. The numbers wait in slabs, so they are never held twice."""
    slabs = [np.empty((max(1, SLAB // width), width), np.float32)]
    sizes, height, texts = [0], 0, 0
    kept = [(np.empty(0, int), np.empty(0, int), np.empty(0, object), np.empty(0, bool))]
    for cells in blocks:
        count = len(cells.numbers)
        if sizes[-1] + count > len(slabs[-1]):
            slabs.append(np.empty((max(count, SLAB // width), width), np.float32))
            sizes.append(0)
        slabs[-1][sizes[-1] : sizes[-1] + count] = cells.numbers
        sizes[-1] += count
        kept.append((cells.rows + height, cells.columns, cells.texts, cells.is_word))
        height, texts = height + count, texts + len(cells.texts)
        limits.check_cells(f"The text in {name}", texts, TEXT_CELL_BYTES)
    numbers = slabs.pop()[:height] if len(slabs) == 1 else np.empty((height, width), np.float32)
    while slabs:
        size = sizes.pop()
        numbers[height - size : height] = slabs.pop()[:size]
        height -= size
    return Cells(numbers, *(np.concatenate(part) for part in zip(*kept, strict=True)))
