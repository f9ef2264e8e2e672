"""A download from the GDC: a file for each sample, named by a sample sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.frames import string_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known import gdc, maf
from oncozoo.datasets.formats.sample_tables import SampleMatrix, read_sample_table
from oncozoo.datasets.formats.single_files import Request, read_file
from oncozoo.datasets.opening.text import opened
from oncozoo.datasets.words import counted, listed

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHEET_NAMES = "*sample_sheet*"  # the GDC adds the day to gdc_sample_sheet
# Data types with one value for each feature. Others, such as segments and slides, are skipped.
_TABLE_TYPES = (
    *("Gene Expression Quantification", "miRNA Expression Quantification"),
    *("Protein Expression Quantification", "Gene Level Copy Number", "Methylation Beta Value"),
)


def is_download(folder: Path) -> bool:
    """The GDC puts each file in a folder named by its UUID."""
    return any(_UUID.fullmatch(entry.name) and entry.is_dir() for entry in folder.iterdir())


def find_sample_sheet(
    places: Sequence[Path], files: Sequence[Path], labels: Grid | None, named: frozenset[str]
) -> Grid | None:
    """The sheet that lists the most of these files: the labels, or one in these folders."""
    present = {file.name for file in files}

    def count_listed(sheet: Grid) -> int:
        is_sheet = gdc.is_sample_sheet(sheet)
        return len(present.intersection(sheet.column(gdc.FILE_NAME))) if is_sheet else 0

    if labels and count_listed(labels):
        return labels
    paths = [path for place in places for path in sorted(place.glob(_SHEET_NAMES))]
    sheets = [read_file(path, Request(named)) for path in paths if path.suffix == ".tsv"]
    return max(filter(count_listed, sheets), key=count_listed, default=None)


def _mutations(name: str, rows: pd.DataFrame, fields: dict[str, list[str]]) -> Grid:
    lists = []
    for sample, path in zip(rows[gdc.SAMPLE], rows["path"], strict=True):
        with opened(path) as text:
            if sum(not line.startswith("#") for line in text.head()) > 1:  # else no mutation
                grid = read_text(text, frozenset(), "\t", select=maf.select_maf)
                if not maf.is_maf(grid.header_keys):
                    raise InputError(f"{path} is not a list of mutations. Fetch it again.")
                lists.append(maf.mutation_list(grid).assign(sample=sample))
    if not lists:
        raise InputError(f"The files in {name} list no mutation. Fetch them again.")
    return maf.mutation_matrix(pd.concat(lists), name, list(rows[gdc.SAMPLE]), fields)


def _matrix(name: str, rows: pd.DataFrame, fields: dict[str, list[str]]) -> Grid:
    matrix = SampleMatrix(name)
    for sample, path in zip(rows[gdc.SAMPLE], rows["path"], strict=True):
        with opened(path) as text:
            matrix.add(sample, read_sample_table(text, "\t"))
    return matrix.grid(fields)


def read_download(folder: Path, files: Sequence[Path], sheet: Grid) -> dict[str, Grid]:
    """A matrix for each data type, under the sheet's description of the samples."""
    paths = {file.name: file for file in files}
    rows = string_frame(sheet)
    described = [t for t in rows.columns if t not in (*gdc.FILE_FIELDS, gdc.SAMPLE)]
    rows["path"] = rows[gdc.FILE_NAME].map(paths)
    rows["kind"] = rows.get(gdc.DATA_TYPE, _TABLE_TYPES[0])
    absent, rows = rows["path"].isna().sum(), rows.dropna(subset="path")
    is_maf = rows[gdc.FILE_NAME].str.contains(r"\.maf(?:\.gz)?$")
    rows = rows[is_maf | rows["kind"].isin(_TABLE_TYPES)]
    # Two aliquots of one sample have a file each. The choice must not depend on the sheet's order.
    firsts = rows.sort_values(gdc.FILE_NAME).drop_duplicates(["kind", gdc.SAMPLE]).sort_index()
    grids = {}
    for kind, chosen in firsts.groupby("kind", sort=False):
        fields = {title: list(chosen[title]) for title in described}
        grid = (_mutations if is_maf[chosen.index].all() else _matrix)(str(folder), chosen, fields)
        grid.stated = replace(grid.stated, patient=gdc.CASE)
        grid.notes.insert(0, f"{kind} files from the GDC, named by {Path(sheet.name).name}")
        grids[names.key(str(kind)).removesuffix("_quantification")] = grid
    if not grids:
        raise InputError(
            f"{folder} holds no file that can be read as a table. These data types can: "
            f"{listed(_TABLE_TYPES)}, and lists of mutations."
        )
    notes, used = next(iter(grids.values())).notes, {*rows["path"], Path(sheet.name)}
    if absent:
        notes.append(f"the folder lacks {counted(absent, 'file')} of the sample sheet")
    if repeats := len(rows) - len(firsts):
        notes.append(f"skipped {counted(repeats, 'further file')} of samples that have one")
    if others := [file.name for file in files if file not in used]:
        notes.append(f"skipped {counted(len(others), 'other file')}: {listed(others, 3)}")
    return grids if len(grids) > 1 else {"": grids.popitem()[1]}
