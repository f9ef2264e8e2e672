"""One file or frame as a grid. Its content tells its format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats import workbooks
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.frames import parquet_frame, read_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known import (
    anndata,
    cbioportal,
    counts,
    gct,
    gdc,
    geo,
    maf,
    r_data,
    soft,
    xena,
)
from oncozoo.datasets.formats.known.sample_columns import select_measurement
from oncozoo.datasets.formats.selection import Row, Selection, Selector
from oncozoo.datasets.opening.streams import signature
from oncozoo.datasets.opening.text import Text, opened


@dataclass(frozen=True)
class Request:
    """What the caller wants of a source."""

    named: frozenset[str] = frozenset()  # keys of the columns that it will ask for
    with_values: bool = True  # else only the samples' description, where a format has one apart
    part: str = ""  # what follows the colon in FILE:PART, such as a sheet


def read_file(path: Path, request: Request) -> Grid:
    start, name = signature(path), str(path)
    if start.startswith(anndata.SIGNATURE):
        return anndata.read_h5ad(path, request.named, request.with_values, request.part)
    if start.startswith(workbooks.SIGNATURES):
        text = workbooks.sheet_text(path, request.part, request.named)
        return _from_text(text, path, Request(request.named, request.with_values), "\t")
    if start.startswith(b"PAR1"):
        return read_in_memory(parquet_frame(path), name, request)
    if r_data.is_r_data(path, start):
        frame, notes = r_data.r_frame(path, request.named, request.part)
        grid = read_in_memory(frame, name, Request(request.named))
        grid.notes += notes
        return grid
    with opened(path) as text:
        return _from_text(text, path, request)


def read_in_memory(source: Any, name: str, request: Request) -> Grid:
    """A DataFrame, Series, array, list or AnnData."""
    if anndata.is_anndata(source):
        return anndata.read_anndata(source, name, request.named, request.with_values)
    grid = read_frame(source, name, request.named, _selector(name, request))
    return _interpreted(grid, request.named, "")


def _from_text(text: Text, path: Path, request: Request, delimiter: str = "") -> Grid:
    head = text.head()
    first_line = next((line for line in head if line.strip()), "").strip().lstrip('"')
    if geo.is_series_matrix(first_line):
        return geo.read_series_matrix(text, request.named, request.with_values)
    if soft.is_soft(first_line):
        return soft.read_soft(text, request.named, request.with_values, request.part)
    if gct.is_gct(first_line):
        return gct.read_gct(text, request.named)
    if ".cls" in map(str.lower, path.suffixes):
        return gct.read_cls(text)
    grid = read_text(text, request.named, delimiter, select=_selector(text.name, request))
    if maf.is_maf(grid.header_keys):
        grid = maf.mutation_matrix(maf.mutation_list(grid), grid.name, maf.sequenced_samples(head))
        grid.samples = _samples_beside(path) if path.name.startswith("data_") else None
        return grid
    if path.name.startswith("data_") and cbioportal.is_matrix(grid.header_keys):
        return cbioportal.state_matrix(grid, _samples_beside(path))
    return _interpreted(grid, request.named, path.name)


def _selector(name: str, request: Request) -> Selector:
    def select(header: Row, first_rows: list[Row]) -> Selection | None:
        selection = select_measurement(header, first_rows, name, request.named, request.part)
        if request.part and not selection:
            raise InputError(f"{name} holds one table, so give it without ':{request.part}'.")
        return (
            gdc.select_biotab(header, first_rows)
            or maf.select_maf(header, first_rows)
            or counts.select_featurecounts(header, first_rows)
            or selection
        )

    return select


def _interpreted(grid: Grid, named: frozenset[str], file_name: str) -> Grid:
    """The grid as its format means it, for the formats that a header tells."""
    if maf.is_maf(grid.header_keys):
        return maf.mutation_matrix(maf.mutation_list(grid), grid.name)
    if gdc.is_clinical(grid):
        return gdc.read_clinical(grid, named)
    if gdc.is_sample_sheet(grid):
        return gdc.read_sample_sheet(grid, named)
    if gdc.is_biotab(grid):
        return gdc.state_biotab(grid)
    if xena.is_xena(grid):
        return xena.state_xena(grid)
    if cbioportal.is_download(grid):
        return cbioportal.state_download(grid)
    if cbioportal.is_clinical(grid, file_name):
        return cbioportal.state_clinical(grid)
    return counts.with_sample_names(counts.without_counters(grid))


def clinical_file(folder: Path, level: str) -> Path | None:
    """A cBioPortal study's file of patients or of samples. Older studies have one for both."""
    files = [*sorted(folder.glob(f"data_clinical_{level}*")), *folder.glob("data_clinical.txt*")]
    return files[0] if files else None


def _samples_beside(matrix: Path) -> Grid | None:
    """The study's list of samples and their patients, if it lies beside a matrix."""
    listing = (file := clinical_file(matrix.parent, "sample")) and read_file(file, Request())
    return listing if listing and listing.stated.sample else None
