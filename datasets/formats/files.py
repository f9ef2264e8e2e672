"""From any source of tables to grids: the way into this package."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.folders import folder_holds_tables, read_folder
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known.anndata import is_anndata
from oncozoo.datasets.formats.single_files import Request, read_file, read_in_memory
from oncozoo.datasets.opening.archives import is_archive, unpacked


def is_in_memory(source: Any) -> bool:
    """Whether it is a DataFrame, Series, array or AnnData."""
    return isinstance(source, pd.DataFrame | pd.Series | np.ndarray) or is_anndata(source)


def holds_tables(path: Path) -> bool:
    """Whether a folder or archive is a study, a GDC download or tables, and not images."""
    folder = unpacked(path) if is_archive(path) else path
    return folder.is_dir() and folder_holds_tables(folder)


def read_tables(
    source: Any, named: frozenset[str], labels: Grid | None = None, name: str = "The DataFrame"
) -> dict[str, Grid]:
    """Read the tables of one source.

    Args:
        source: A DataFrame, Series, array or AnnData, or the Path of a file, archive or folder.
            "FILE:PART" picks a part of a file, such as a workbook's sheet.
        named: The keys of the columns that the caller will ask for.
        labels: The table of labels, which may be the sample sheet that a download needs.
        name: What messages call a source in memory.

    Returns:
        The grids by modality. A lone table has the key "".

    Example:
        >>> grids = read_tables(pd.DataFrame({"sample": ["007"], "TP53": [1.5]}), frozenset())
        >>> grids[""].column("sample").tolist()
        ['007']
    """
    if isinstance(source, Path):
        return _read_path(source, named, True, labels)
    return {"": read_in_memory(source, name, Request(named))}


def read_labels_table(source: Any, named: frozenset[str]) -> Grid:
    """Read the table that describes a source's samples.

    Args:
        source: As for `read_tables`, or a list of labels, or a mapping from sample to label.
        named: The keys of the columns that the caller will ask for.

    Returns:
        The table or, of a format that describes its samples apart from its matrix, only that
        description.

    Example:
        >>> read_labels_table({"S1": "tumour"}, frozenset()).column("label").tolist()
        ['tumour']
    """
    if isinstance(source, Path):
        return _read_path(source, named, False, None)[""]
    if isinstance(source, Mapping):
        source = pd.Series(source, name="label")
    return read_in_memory(source, "The labels", Request(named, with_values=False))


def _read_path(
    path: Path, named: frozenset[str], with_values: bool, labels: Grid | None
) -> dict[str, Grid]:
    file, _, part = str(path).rpartition(":")
    path, part = (Path(file), part) if not path.exists() and os.path.isfile(file) else (path, "")
    request = Request(named, with_values, part)
    if path.is_dir():
        return read_folder(path, request, labels, path.resolve().parent)
    if not is_archive(path):
        return {"": read_file(path, request)}
    folder = unpacked(path)
    # Messages name the archive, since the user has never seen the temporary folder.
    try:
        grids = read_folder(folder, request, labels, path.parent)
    except InputError as error:
        raise InputError(str(error).replace(str(folder), str(path))) from error
    lone_name = f"{path}:{part}" if part else str(path)
    for grid in grids.values():
        grid.name = grid.name.replace(str(folder), str(path)) if len(grids) > 1 else lone_name
    return grids
