"""A rectangle of cells: float32 throughout, and text only where text may matter."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncozoo.datasets import limits, names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import MISSING, Mark, parse, spelled
from oncozoo.datasets.formats.stated import Stated

RowsHold = Literal["samples", "features"]
_PATIENT_WORDS = (
    "patient",
    "pat_id",
    "case",
    "subj",
    "partic",
    "indiv",
    "donor",
    "person",
    "pt_id",
    "mrn",
)
TEXT_CELL_BYTES = 120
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

    @cached_property
    def _by_column(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.columns, kind="stable")
        return order, np.searchsorted(self.columns[order], np.arange(self.numbers.shape[1] + 1))

    def _kept(self, column: int) -> np.ndarray:
        order, starts = self._by_column
        return order[starts[column] : starts[column + 1]]

    def verbatim(self, column: int) -> np.ndarray:
        """A column as it was written, where that was kept."""
        kept = self._kept(column)
        text = np.full(len(self.numbers), None, object)
        text[self.rows[kept]] = self.texts[kept]
        rest = np.delete(np.arange(len(text)), self.rows[kept])
        values, inverse = np.unique(self.numbers[rest, column], return_inverse=True)
        text[rest] = np.array([spelled(value) for value in values], object)[inverse]
        return text

    def text(self, column: int) -> np.ndarray:
        """The same, with "" for every way of writing a missing value."""
        return np.array(["" if x.lower() in MISSING else x for x in self.verbatim(column)], object)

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


@dataclass(eq=False)
class Grid:
    """A table as it lay in its file."""

    name: str
    header: list[str] | None
    cells: Cells
    lines: np.ndarray | None = None  # each row's line in the file
    rows_hold: RowsHold | None = None  # where the format settles it
    aside: Sequence[int] = ()  # rows that describe the samples, and are not features
    annotations: Sequence[int] = ()  # columns that describe the features, and are not samples
    samples: "Grid | None" = None  # a study's list of its samples and their patients
    by_position: bool = False  # the format pairs its rows with another file's samples by order
    stated: Stated = field(default_factory=Stated)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not len(self.cells.numbers):
            raise InputError(f"{self.name} holds no values, only a header. Add its rows.")

    @cached_property
    def stub_column(self) -> int:
        """Where the rows' names are: first, unless numbers stand there and genes elsewhere."""
        genes = np.flatnonzero(names.matches(self.header_keys, names.FEATURE_AXIS))
        if not len(genes) or self.cells.words(0).any():
            return 0
        ids = self.header_keys[0] and names.matches(self.header_keys[:1], names.IDENTIFIER)[0]
        return 0 if ids else int(genes[0])

    @cached_property
    def stubs(self) -> list[str]:
        return self.cells.verbatim(self.stub_column).tolist()

    @cached_property
    def header_keys(self) -> list[str]:
        return names.keys(self.header or ())

    @cached_property
    def stub_keys(self) -> list[str]:
        return names.keys(self.stubs)


@contextmanager
def shared_memory_pool() -> Iterator[None]:
    """Let Arrow reuse NumPy's freed memory. Its own pool keeps megabytes for each thread."""
    before = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(before)


def wanted(titles: Iterable[str], named: frozenset[str]) -> np.ndarray:
    """Which rows or columns must keep their spelling, so that 007 and 1E5 stay text."""
    keys = names.keys(titles)
    return names.matches(keys, names.IDENTIFIER) | np.array([k in named for k in keys], bool)


def block(flat: pa.Array, verbatim: np.ndarray, mark: Mark, named: frozenset[str]) -> Cells:
    """Cells from whole rows laid end to end. `verbatim` marks the columns that keep their text."""
    width = len(verbatim)
    starts = np.arange(0, len(flat), width)
    slow = (starts[:, None] + np.flatnonzero(verbatim)).ravel()
    values, flat_words = parse(flat, mark, slow)
    words = flat_words.reshape(-1, width)
    keep = words | verbatim
    stubs = flat.take(starts).to_pylist()
    joined = "\n".join(stubs).lower()
    hints = (*_PATIENT_WORDS, *(key.partition("_")[0] for key in named))
    if any(hint in joined for hint in hints):  # most blocks hold only genes
        keep[wanted(stubs, named) & np.isnan(values[starts])] = True
    # Numbers among words are categories such as "01", whichever way the table lies.
    if (inner := words & ~verbatim).any():
        down, across = inner.any(axis=0), inner.any(axis=1)
        keep |= down if down.mean() <= across.mean() else across[:, None]
    places = np.flatnonzero(keep)
    coded = flat.take(places).dictionary_encode()
    texts = pc.utf8_trim_whitespace(coded.dictionary).to_numpy(zero_copy_only=False)
    rows, columns = np.divmod(places, width)
    return Cells(
        values.reshape(-1, width),
        rows,
        columns,
        texts[coded.indices.to_numpy()],
        flat_words[places],
    )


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
