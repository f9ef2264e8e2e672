"""A table as it lay in its file, with what its format says about it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pyarrow as pa

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.cells import Cells, text_cells
from oncozoo.datasets.formats.stated import Stated

__all__ = ["Cells", "Grid", "RowsHold", "matrix_grid", "shared_memory_pool"]

RowsHold = Literal["samples", "features"]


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
    name_column: int | None = None  # names the features; then all but annotations are samples
    unlisted_value: float | None = None  # of a feature that the file does not list, if it has one

    def __post_init__(self) -> None:
        if not len(self.cells.numbers):
            raise InputError(f"{self.name} holds no values, only a header. Add its rows.")

    @cached_property
    def stub_column(self) -> int:
        """Where the rows' names are: first, unless numbers stand there and genes elsewhere."""
        if self.name_column is not None:
            return self.name_column
        genes = np.flatnonzero(names.matches(self.header_keys, names.FEATURE_AXIS))
        last = len(self.header_keys) - 1
        if not len(genes) and self.header_keys[-1:] == [""] and self.cells.words(last).all():
            genes = np.array([last])  # row names, moved to the end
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

    def title(self, wanted: str) -> str:
        """The header's spelling of a title, in any letter case and punctuation, or ""."""
        key = names.key(wanted)
        return (
            self.header[self.header_keys.index(key)]
            if self.header and key in self.header_keys
            else ""
        )

    def column(self, title: str) -> np.ndarray:
        """The text under an exact title, with "" for missing values."""
        return self.cells.text((self.header or []).index(title))

    def take_rows(self, rows: np.ndarray) -> Self:
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, cells=self.cells.take_rows(rows), lines=lines)

    def take_columns(self, columns: np.ndarray) -> Self:
        header = self.header and [self.header[j] for j in columns]
        return replace(self, header=header, cells=self.cells.take_columns(columns))


def matrix_grid(
    name: str,
    features: Sequence[str],
    samples: Sequence[str],
    values: np.ndarray,
    fields: Mapping[str, Sequence[str]] | None = None,
) -> Grid:
    """A molecular matrix from `values`, which are features by samples, with `fields` above it.

    A field has one text for each sample. It can be the label, but is no feature unless asked for.
    """
    fields = fields or {}
    if not len(features) or not len(samples):
        raise InputError(f"{name} holds no values. Give a file with samples and features.")
    height, width = len(fields) + len(features), 1 + len(samples)
    numbers = np.empty((width, height), np.float32).T  # so that a sample's values lie together
    with np.errstate(over="ignore"):
        numbers[len(fields) :, 1:] = values
    stubs = text_cells([[title] for title in (*fields, *features)])
    numbers[:, :1] = stubs.numbers
    cells = replace(stubs, numbers=numbers)
    if fields:
        described = text_cells(list(fields.values()))
        numbers[: len(fields), 1:] = described.numbers
        cells = cells.with_texts(np.arange(len(fields)), np.arange(1, width), described)
    return Grid(
        name,
        ["feature", *samples],
        cells,
        rows_hold="features",
        aside=range(len(fields)),
        stated=Stated(clinical=False),
        name_column=0,
    )


@contextmanager
def shared_memory_pool() -> Iterator[None]:
    """Let Arrow reuse NumPy's freed memory. Its own pool keeps megabytes for each thread."""
    before = pa.default_memory_pool()
    pa.set_memory_pool(pa.system_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(before)
