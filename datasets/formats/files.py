"""Choose the reader for a file, and read cBioPortal study folders."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import opened, read_text
from oncozoo.datasets.formats.frames import read_frame, read_parquet, read_workbook
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.matrices import read_cls, read_gct, read_geo
from oncozoo.datasets.names import keys
from oncozoo.datasets.words import listed

_LISTS = {"tumor_sample_barcode", "variant_classification", "site1_hugo_symbol", "seg_mean"}


def holds_tables(path: Path) -> bool:
    """Whether a folder or archive is a study, a GDC download or tables, and not images."""
    return path.is_dir() and is_study(path)


def read_tables(
    source: Any, named: frozenset[str], labels: Grid | None = None, name: str = "The DataFrame"
) -> dict[str, Grid]:
    """A source's tables by modality. A lone table has the key ""."""
    if not isinstance(source, Path):
        return {"": read_frame(source, name, named)}
    return read_study(source, named) if holds_tables(source) else {"": read_file(source, named)}


def read_labels_table(source: Any, named: frozenset[str]) -> Grid:
    """The table that describes a source's samples."""
    if isinstance(source, Mapping):
        source = pd.Series(source, name="label")
    if not isinstance(source, Path):
        return read_frame(source, "The labels", named)
    if not source.is_dir():
        return read_file(source, named, values=False)
    if not is_study(source):
        raise InputError(f"{source} is a folder. Give --labels a table or a cBioPortal study.")
    return read_clinical(source, named)


def is_in_memory(source: Any) -> bool:
    """Whether it is a DataFrame, Series, array or AnnData."""
    return isinstance(source, pd.DataFrame | pd.Series | np.ndarray)


def read_file(path: Path, named: frozenset[str], values: bool = True) -> Grid:
    """A table in any format, told by its content. "book.xlsx:Sheet" names a sheet.

    `named` holds the keys of the columns that the caller will ask for. Without `values`, a file
    that describes its samples apart from its matrix gives only that description.
    """
    book, _, sheet = str(path).rpartition(":")
    if not path.exists() and Path(book).is_file():
        return read_workbook(Path(book), sheet, named)
    magic = _magic(path)
    if magic == b"PAR1":
        return read_parquet(path, named)
    if magic == b"PK\x03\x04":
        return read_workbook(path, "", named)
    if magic == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path} is an old or locked Excel file. Save it as xlsx or CSV UTF-8.")
    with opened(path) as text:
        first = next((line for line in text.head() if line.strip()), "").strip().lstrip('"')
        if first.startswith(("!Series_", "!Sample_")):
            return read_geo(text, named, values)
        if re.fullmatch(r'#1\.[23]["\s,]*', first):
            return read_gct(text, named)
        if ".cls" in map(str.lower, path.suffixes):
            return read_cls(text)
        grid = read_text(text, named)
    if len(_LISTS.intersection(grid.header_keys)) > 1:
        raise InputError(
            f"{path} lists one mutation per row. Make it a table of samples by genes first."
        )
    if path.name.startswith("data_") and _is_matrix(grid.header_keys):
        grid.rows_hold = "features"
        if samples := _clinical_file(path.parent, "sample"):
            grid.samples = read_file(samples, frozenset())
    return grid


def _magic(path: Path) -> bytes:
    try:
        if not path.is_file():  # a pipe can be read only once
            return b""
        with path.open("rb") as file:
            return file.read(4)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Allow access.") from error


def _is_matrix(header: list[str]) -> bool:
    firsts = ("hugo_symbol", "entrez_gene_id", "composite_element_ref", "entity_stable_id")
    return bool(header) and header[0] in firsts and not _LISTS.intersection(header)


def _clinical_file(folder: Path, level: str) -> Path | None:
    return next(iter(sorted(folder.glob(f"data_clinical_{level}*"))), None)


def _strings(grid: Grid) -> pd.DataFrame:
    titles = [t.upper() if t.upper().endswith("_ID") else t for t in grid.header or ()]
    return pd.DataFrame({title: grid.cells.text(j) for j, title in enumerate(titles)}, dtype=object)


def is_study(folder: Path) -> bool:
    return any(_clinical_file(folder, level) for level in ("patient", "sample"))


def read_clinical(folder: Path, named: frozenset[str]) -> Grid:
    """A study's samples, each with its patient's columns unless it is normal tissue."""
    files = [file for level in ("sample", "patient") if (file := _clinical_file(folder, level))]
    if len(files) == 1:
        return read_file(files[0], named)
    samples, patients = (_strings(read_file(file, named)) for file in files)
    for file, frame in zip(files, (samples, patients), strict=True):
        if "PATIENT_ID" not in frame:
            raise InputError(f"{file} has no PATIENT_ID column, which cBioPortal requires. Add it.")
    if (repeats := patients["PATIENT_ID"][patients["PATIENT_ID"].duplicated()]).size:
        raise InputError(f"{files[1]} has duplicate IDs: {listed(repeats)}. Keep one row of each.")
    own = patients.set_index("PATIENT_ID").reindex(samples["PATIENT_ID"]).reset_index(drop=True)
    if "SAMPLE_TYPE" in samples:
        own[np.array(["normal" in kind.lower() for kind in samples["SAMPLE_TYPE"]], bool)] = ""
    merged = pd.concat([samples, own.drop(columns=samples.columns, errors="ignore")], axis=1)
    grid = read_frame(merged, str(folder), named)
    grid.rows_hold = "samples"
    return grid


def read_study(folder: Path, named: frozenset[str]) -> dict[str, Grid]:
    """The clinical table and each gene-by-sample matrix, named after its file."""
    grids, skipped = {"clinical": read_clinical(folder, named)}, []
    for file in sorted(folder.glob("data_*")):
        name = file.name.removeprefix("data_").partition(".")[0]
        if name.startswith(("clinical_patient", "clinical_sample")) or not file.is_file():
            continue
        with opened(file) as text:
            header = next((line for line in text if not line.startswith("#")), "")
        plain, zscores, _ = name.partition("_zscores")
        if _is_matrix(keys(header.split("\t"))) and not (zscores and plain in grids):
            grids[name] = read_file(file, named)
        else:
            skipped.append(file.name)
    if skipped:
        grids["clinical"].notes.append(
            f"skipped {listed(skipped)} (not genes by samples, or z-scores of another file)"
        )
    return grids
