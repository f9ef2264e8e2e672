"""DataFrames, Parquet files and Excel workbooks."""

import csv
import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from oncozoo.datasets import limits, names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import Text, read_text
from oncozoo.datasets.formats.grid import Cells, Grid, block, wanted
from oncozoo.datasets.formats.numbers import decimal_mark, spelled
from oncozoo.datasets.words import listed


def _spelled(value: Any) -> str:
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    return spelled(value) if isinstance(value, float | np.floating) else str(value)


def read_frame(data: Any, name: str, named: frozenset[str]) -> Grid:
    """A DataFrame, Series or array. An index other than the default one is a first column."""
    frame = pd.DataFrame(data)
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has several levels of column names. Keep one level.")
    limits.check_cells(name, frame.size)
    index = frame.index
    indexed = any(index.names) or not index.equals(pd.RangeIndex(len(frame)))
    headed = indexed or not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    levels = index.nlevels if indexed else 0
    header = [_spelled(title).strip() for title in (*index.names[:levels], *frame.columns)]
    if not header:
        raise InputError(f"{name} has no columns. Give a table with one column per feature.")
    numeric = np.array([False] * levels + [dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    verbatim = wanted(header, named)
    verbatim[0] = True
    numbers = np.empty((len(frame), len(header)), np.float32)
    with np.errstate(over="ignore"):
        for part in np.array_split(np.flatnonzero(numeric), 1 + frame.size // 2**22):
            numbers[:, part] = frame.iloc[:, part - levels].to_numpy(np.float32, na_value=np.nan)
    # With features in rows, one row of labels makes every column an object column.
    slow = np.flatnonzero(~numeric | verbatim)
    columns = [
        index.get_level_values(j) if j < levels else frame.iloc[:, j - levels]
        for j in slow.tolist()
    ]
    flat = [
        _spelled(value) for row in zip(*(c.array for c in columns), strict=True) for value in row
    ]
    mark = decimal_mark(flat[:4000], "")
    cells = block(pa.array(flat, pa.string()), verbatim[slow], mark, named)
    loose = ~numeric[slow]
    numbers[:, slow[loose]] = cells.numbers[:, loose]
    whole = Cells(numbers, cells.rows, slow[cells.columns], cells.texts, cells.is_word)
    return Grid(name, header if headed else None, whole)


def read_parquet(path: Path, named: frozenset[str]) -> Grid:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            parquet = pq.ParquetFile(file)
            cells = parquet.metadata.num_rows * parquet.metadata.num_columns
            limits.check_cells(str(path), cells, bytes_per_cell=20)
            frame = parquet.read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a whole Parquet file. Save or fetch it again.") from error
    return read_frame(frame, str(path), named)


def read_workbook(path: Path, sheet: str, named: frozenset[str]) -> Grid:
    """The named sheet, else the only one with a table, else the only one with the named columns."""
    sheets = _sheets(path)
    if sheet:
        chosen = [title for title in sheets if title.casefold() == sheet.casefold()]
    else:
        chosen = [title for title, rows in sheets.items() if any(map(any, rows))]
        tables = [t for t in chosen if sum(sum(map(bool, row)) > 1 for row in sheets[t]) > 1]
        chosen = tables or chosen
        if len(chosen) > 1:
            chosen = [t for t in chosen if named.intersection(_titles(sheets[t]))]
    if len(chosen) != 1:
        raise InputError(
            f"Cannot tell which sheet of {path} holds the table. Give it as {path.name}:SHEET, "
            f"with one of: {listed(sheets)}."
        )
    rows, buffer = sheets[chosen[0]], io.StringIO()
    width = max(map(len, rows), default=0)
    writer = csv.writer(buffer, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    buffer.seek(0)
    grid = read_text(Text(buffer, str(path)), named, "\t")
    if len(sheets) > 1:
        grid.notes.append(f"sheet {chosen[0]!r}")
    return grid


def _titles(rows: list[list[str]]) -> list[str]:
    return names.keys([cell for row in rows[:20] for cell in row] + [r[0] for r in rows if r])


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            with zipfile.ZipFile(file) as archive:
                size = sum(entry.file_size for entry in archive.infolist())
            limits.check_cells(str(path), size // 30, bytes_per_cell=150)  # 30 bytes of XML each
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {}
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers state them wrongly
                rows = sheet.iter_rows(values_only=True)
                sheets[sheet.title] = [[_spelled(value) for value in row] for row in rows]
            return sheets
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(
            f"{path} is not a whole xlsx workbook. Save it again, or unpack it if it is an archive."
        ) from error
