"""R's .rds, .rda and .RData files: data frames and matrices, also inside lists."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import limits, names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.opening.streams import seekable_file
from oncozoo.datasets.words import listed

# Of workspaces, then of single objects in R's binary and text forms.
_SIGNATURES = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0\0", b"B\n\2\0", b"B\n\3\0")
_SUFFIXES = {".rds", ".rda", ".rdata"}
NUMBER_BYTES = 8  # in the file
CELL_BYTES = 32  # as the file's bytes, as rdata's array, as pandas' and as our float32
_EXPORT = "In R, save a data frame with saveRDS(as.data.frame(x), FILE) or write.csv(x, FILE)"


def is_r_data(path: Path, start: bytes) -> bool:
    """GEO compresses R's compressed files again, and then only the suffix tells."""
    return start.startswith(_SIGNATURES) or not _SUFFIXES.isdisjoint(map(str.lower, path.suffixes))


def _load(path: Path) -> Any:
    import rdata

    def data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
        if len(columns) < len(attributes.get("names", ())):  # rdata keeps one column of each name
            raise InputError(
                f"{path} has columns of the same name. In R, set names(x) <- make.unique(names(x))."
            )
        return rdata.conversion.DEFAULT_CLASS_MAP["data.frame"](columns, attributes)

    def times(unit: Any) -> Any:  # R counts from 1970, and a count would pass for a measurement
        return lambda counts, _: pd.to_datetime(np.ma.filled(counts * 1.0, np.nan), unit=unit).array

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "data.frame": data_frame}
    classes |= {"Date": times("D"), "POSIXct": times("s")}
    with seekable_file(path) as file:
        limits.check_cells(str(path), file.seek(0, os.SEEK_END) // NUMBER_BYTES, CELL_BYTES)
        file.seek(0)
        content = file.read()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about suffixes, and classes such as tibble
            parsed = rdata.parser.parse_data(content)
            return rdata.conversion.convert(parsed, classes, default_encoding="utf-8")
    except (InputError, MemoryError):
        raise
    except Exception as error:  # rdata's errors share no class
        raise InputError(f"{path} is not R data that can be read. {_EXPORT}.") from error


def _objects(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The objects of a workspace or list, by names such as cohort$x."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _objects(item, f"{name}${key}" if name else str(key))
    else:
        yield name, value


def _frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        is_numbered = isinstance(table.index, pd.RangeIndex)  # R's automatic row names
        return table.reset_index(drop=True) if is_numbered else table
    if hasattr(table, "to_pandas"):  # a matrix with dimnames
        return table.to_pandas().rename_axis(index=None, columns=None)
    return pd.DataFrame(table)


def r_frame(path: Path, named: frozenset[str], wanted: str) -> tuple[pd.DataFrame, list[str]]:
    """A table, and notes on it: the one `wanted`, else the only one, else the only one with the
    named columns. A vector beside it becomes a column if the user names it."""
    objects = dict(_objects(_load(path), ""))
    tables = {name: _frame(x) for name, x in objects.items() if getattr(x, "ndim", 0) == 2}
    if not tables:
        raise InputError(
            f"{path} is R data without a data frame or matrix. {_EXPORT}. From a Bioconductor "
            "object, take x from assay() or exprs(), and the labels from colData() or pData()."
        )
    chosen = [name for name in tables if wanted in ("", name, name.rpartition("$")[2])]
    if len(chosen) > 1:
        chosen = [n for n in chosen if named.intersection(names.keys(map(str, tables[n].columns)))]
    if len(chosen) != 1:
        raise InputError(
            f"Cannot tell which object of {path} holds the table. Give it as {path.name}:OBJECT, "
            f"with one of: {listed(tables)}."
        )
    frame, used = tables[chosen[0]], set(chosen)
    for name, vector in objects.items():
        title = name.rpartition("$")[2]
        is_asked = names.key(title) in named and title not in frame
        if is_asked and getattr(vector, "shape", ()) == (len(frame),):
            # A vector with names is matched by them, and any other by its order.
            column = vector.to_pandas() if hasattr(vector, "to_pandas") else vector
            frame = pd.concat([frame, pd.Series(column, frame.index, name=title)], axis=1)
            used.add(name)
    notes = [f"R object {chosen[0]}" if chosen[0] else "R data"]
    if others := [name for name in objects if name not in used]:
        notes.append(f"skipped {listed(others)}")
    return frame, notes
