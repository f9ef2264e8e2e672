"""A folder, or an unpacked archive, as tables: a study, a download, or plain files."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats import gdc_downloads, studies
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.sample_tables import SampleMatrix, read_sample_table
from oncozoo.datasets.formats.single_files import Request, read_file
from oncozoo.datasets.opening.streams import signature
from oncozoo.datasets.opening.text import opened
from oncozoo.datasets.words import counted, listed

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.IGNORECASE)
_TABLE_SUFFIXES = {
    *("csv", "tsv", "txt", "tab", "dat", "data", "counts", "count", "results", "sf", "maf"),
    *("gct", "cls", "soft", "parquet", "h5ad", "rds", "rda", "rdata"),
    *("xlsx", "xlsm", "xlsb", "xls", "ods"),
}
_DOCUMENT = re.compile(
    r"(readme|licen[cs]e|manifest|annotations\.txt|(md5|sha\d*)sums|thumbs\.db|desktop\.ini).*"
    r"|.*\.(md|pdf|html?|docx?|json|xml|log|parcel|names|r|py|ipynb|sh)",
    re.IGNORECASE,
)
MOST_TABLES = 20  # a folder of more files than this is not a cohort's modalities
# The GDC's clinical archive has further tables with several rows for a case.
_GDC_CLINICAL, _GDC_BESIDE = "clinical.tsv", {"exposure.tsv", "follow_up.tsv", "family_history.tsv"}


def _files(folder: Path) -> Iterator[Path]:
    """All files but hidden ones, such as those that macOS adds to an archive."""
    for path in folder.rglob("*"):
        parts = path.relative_to(folder).parts
        if not any(part.startswith((".", "__MACOSX", "~$")) for part in parts) and path.is_file():
            yield path


def _is_table(file: Path) -> bool:
    if _DOCUMENT.fullmatch(file.name):
        return False
    if suffix := Path(_COMPRESSED.sub("", file.name)).suffix:
        return suffix[1:].lower() in _TABLE_SUFFIXES
    return b"\0" not in signature(file)  # Xena's tables have no suffix, and nor has DICOM


def innermost(folder: Path) -> Path:
    """The folder itself or, while it holds nothing but one folder, that one."""
    entries = [e for e in folder.iterdir() if not e.name.startswith((".", "__MACOSX"))]
    is_wrapper = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
    return innermost(entries[0]) if is_wrapper and not gdc_downloads.is_download(folder) else folder


def folder_holds_tables(folder: Path) -> bool:
    """Whether it is a study, or all its files are tables or documents. One image says no."""
    if studies.is_study(innermost(folder)):
        return True
    has_table = False
    for file in _files(folder):
        if _is_table(file):
            has_table = True
        elif not _DOCUMENT.fullmatch(file.name):
            return False
    return has_table


def _stem(file: Path) -> str:
    return file.name.partition(".")[0]


def _one_file_per_sample(folder: Path, files: Sequence[Path]) -> Grid | None:
    """A matrix, if each file lists the same features with one value each, as HTSeq's do."""
    try:
        firsts = []
        for file in files[:2]:
            with opened(file) as text:
                firsts.append(read_sample_table(text))
    except InputError:
        return None
    if firsts[0].features != firsts[1].features:
        return None
    # GEO starts each name with the sample's accession. Salmon gives each sample a folder.
    samples = [re.sub(r"^(GSM\d+)_.*", r"\1", _stem(file)) for file in files]
    if len(set(samples)) < len(samples):
        samples = [file.parent.name for file in files]
    if len(set(samples)) < len(samples):
        samples = [file.name for file in files]
    matrix = SampleMatrix(str(folder))
    for sample, file in zip(samples, files, strict=True):
        with opened(file) as text:
            matrix.add(sample, read_sample_table(text))
    grid = matrix.grid()
    grid.notes.insert(0, "one file for each sample")
    return grid


def _plain_tables(folder: Path, tables: list[Path], request: Request) -> dict[str, Grid]:
    if len(tables) == 1:
        return {"": read_file(tables[0], request)}
    # Two files of two columns are as likely a measurement and its labels.
    if request.with_values and len(tables) > 2 and (grid := _one_file_per_sample(folder, tables)):
        return {"": grid}
    stems = {_stem(file) for file in tables}
    if not request.with_values or len(tables) > MOST_TABLES or len(stems) < len(tables):
        choices = listed(file.relative_to(folder) for file in tables)
        raise InputError(
            f"{folder} holds {counted(len(tables), 'table')}. Give one by its own path or, in an "
            f"archive, as ARCHIVE:FILE. They are: {choices}."
        )
    return {_stem(file): read_file(file, request) for file in tables}


def _is_source_of(labels: Grid, file: Path) -> bool:
    """Whether the labels were read from this file, by its path or as ARCHIVE:FILE."""
    member = labels.name.rpartition(":")[2]
    is_member = member != labels.name and file.as_posix().endswith(f"/{member}")
    return is_member or file.resolve() == Path(labels.name).resolve()


def read_folder(
    folder: Path, request: Request, labels: Grid | None, beside: Path
) -> dict[str, Grid]:
    """The folder's tables by modality. `beside` is the folder that holds it, or its archive."""
    root = innermost(folder)
    files = sorted(_files(root))
    if request.part:
        if not (members := [f for f in files if f.as_posix().endswith(f"/{request.part}")]):
            choices = listed(file.relative_to(root) for file in files)
            raise InputError(f"{folder} holds no file {request.part!r}. Its files: {choices}.")
        return _plain_tables(root, members, Request(request.named, request.with_values))
    if studies.is_study(root):
        if request.with_values:
            return studies.read_study(root, request.named)
        return {"": studies.read_clinical(root, request.named)}
    if request.with_values:
        sheet = gdc_downloads.find_sample_sheet([root, beside], files, labels, request.named)
        if sheet:
            return gdc_downloads.read_download(root, files, sheet)
    tables = list(filter(_is_table, files))
    if len(tables) > 1 and gdc_downloads.is_download(root):
        raise InputError(
            f"{folder} is a download from the GDC, whose files only its sample sheet names. Fetch "
            "that from the same cart, and put it beside the download or give it to --labels."
        )
    if _GDC_BESIDE.intersection(file.name for file in tables):
        tables = [file for file in tables if file.name == _GDC_CLINICAL] or tables
    if labels and len(tables) > 1:  # the labels file may lie among the tables, and is no modality
        tables = [file for file in tables if not _is_source_of(labels, file)]
    if not tables:
        raise InputError(f"{folder} holds no table. Give a table, a study or a GDC download.")
    grids = _plain_tables(root, tables, request)
    if others := sorted(file.name for file in set(files).difference(tables)):
        next(iter(grids.values())).notes.append(
            f"skipped {counted(len(others), 'other file')}: {listed(others)}"
        )
    return grids
