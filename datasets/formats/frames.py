"""DataFrames, arrays and Parquet files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.cells import Cells, edges, keeps_spelling, parse_block
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.layout import FIRST_ROWS
from oncozoo.datasets.formats.numbers import FLOAT32_WHOLE, decimal_mark, spelled
from oncozoo.datasets.formats.selection import Selector
from oncozoo.datasets.opening.streams import seekable_file

COPIED_AT_ONCE = 2**22  # cells, so that pandas never holds a second copy of a large frame
PARQUET_CELL_BYTES = 20  # as Arrow's float64, as pandas' and as our float32


def cell_text(value: Any) -> str:
    """A Python value as a file would hold it."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    return spelled(value) if isinstance(value, float | np.floating) else str(value)


def _parsed(columns: Iterable[Any], verbatim: np.ndarray, named: frozenset[str]) -> Cells:
    flat = [cell_text(value) for row in zip(*columns, strict=True) for value in row]
    mark = decimal_mark(flat[:4000], "")  # the first cells show it as well as all would
    return parse_block(pa.array(flat, pa.string()), verbatim, mark, named)


def _holds_long_numbers(numeric: pd.DataFrame, axis: int) -> np.ndarray:
    """Along an axis, where all are whole numbers and float32 may round one, as a record number."""
    with np.errstate(invalid="ignore"):
        values = numeric.to_numpy(np.float64, na_value=np.nan)
        has_fraction = (np.abs(values - np.rint(values)) > 0).any(axis=axis)
        return (np.abs(values) >= FLOAT32_WHOLE).any(axis=axis) & ~has_fraction


def _frame_cells(
    frame: pd.DataFrame, levels: int, header: list[str], named: frozenset[str]
) -> Cells:
    """The cells of so many levels of the index, and then of the columns."""
    is_numeric = np.array([False] * levels + [kind.kind in "fiu" for kind in frame.dtypes], bool)
    numbers = np.zeros((len(frame), len(header)), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):  # R's NA is a signalling NaN
        for part in np.array_split(np.flatnonzero(is_numeric), 1 + frame.size // COPIED_AT_ONCE):
            numbers[:, part] = frame.iloc[:, part - levels].to_numpy(np.float32, na_value=np.nan)
    verbatim = keeps_spelling(header, named)
    verbatim[0] = True
    as_text = ~is_numeric | verbatim
    outer = np.setdiff1d(edges(len(header)), np.flatnonzero(as_text))
    as_text[outer] = _holds_long_numbers(frame.iloc[:, outer - levels], axis=0)
    columns = np.flatnonzero(as_text)
    arrays = (
        (frame.index.get_level_values(j) if j < levels else frame.iloc[:, j - levels]).array
        for j in columns.tolist()
    )
    parsed = _parsed(arrays, verbatim[columns], named)
    numbers[:, columns[~is_numeric[columns]]] = parsed.numbers[:, ~is_numeric[columns]]
    cells = replace(parsed, numbers=numbers, columns=columns[parsed.columns])
    # With features in rows, a row of record numbers runs through the columns between the edges.
    rows, inner = edges(len(frame)), np.flatnonzero(~as_text)
    for row in rows[_holds_long_numbers(frame.iloc[rows].iloc[:, inner - levels], axis=1)]:
        values = frame.iloc[[row], inner - levels].to_numpy(object).T
        parsed = _parsed(values, np.zeros(len(inner), bool), named)
        cells = cells.with_texts(np.array([row]), inner, parsed)
    return cells


def read_frame(data: Any, name: str, named: frozenset[str], select: Selector | None = None) -> Grid:
    """A DataFrame, Series or array. An index other than the default one is a first column."""
    if isinstance(data, np.ndarray) and data.ndim not in (1, 2):
        raise InputError(f"{name} has {data.ndim} dimensions. Give samples by features.")
    frame = pd.DataFrame(data)
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has several levels of column names. Keep one level.")
    limits.check_cells(name, frame.size)
    index = frame.index
    is_indexed = any(index.names) or not index.equals(pd.RangeIndex(len(frame)))
    has_header = is_indexed or not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    levels = index.nlevels if is_indexed else 0
    header = [cell_text(title).strip() for title in (*index.names[:levels], *frame.columns)]
    if not header:
        raise InputError(f"{name} has no columns. Give a table with one column per feature.")
    grid = Grid(name, header if has_header else None, _frame_cells(frame, levels, header, named))
    if select and has_header and (selection := select(header, _first_rows(grid.cells))):
        grid = grid.take_rows(np.arange(selection.header_rows, len(frame)))
        return selection.stamped(grid.take_columns(np.array(selection.columns)))
    return grid


def _first_rows(cells: Cells) -> list[list[str]]:
    """The first rows' texts. Other numbers are written as 0, since only their kind matters."""
    top = cells.take_rows(np.arange(min(FIRST_ROWS, len(cells.numbers))))
    rows = np.where(np.isnan(top.numbers), "", "0").astype(object)
    rows[top.rows, top.columns] = top.texts
    return rows.tolist()


def string_frame(grid: Grid) -> pd.DataFrame:
    """A small grid's text, with "" for missing values, for a format to rearrange."""
    columns = [grid.cells.text(j) for j in range(len(grid.header or ()))]
    return pd.DataFrame(np.array(columns, object).T, columns=grid.header, dtype=object)


def parquet_frame(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        with seekable_file(path) as file:
            parquet = pq.ParquetFile(file)
            cells = parquet.metadata.num_rows * parquet.metadata.num_columns
            limits.check_cells(str(path), cells, PARQUET_CELL_BYTES)
            return parquet.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file. Save or fetch it again.") from error
