"""Read counts, as featureCounts, HTSeq and STAR write them."""

import re
from dataclasses import replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.formats.cells import stacked, text_cells
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.numbers import is_number
from oncozoo.datasets.formats.selection import Row, Selection
from oncozoo.datasets.words import counted, listed

_FEATURECOUNTS_START = ["geneid", "chr", "start", "end", "strand", "length"]
# Reads that went to no gene. R puts an X before the underscores, and old HTSeq wrote none.
_COUNTERS = (
    r"(X?__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_ALIGNMENT_SUFFIX = re.compile(
    r"([._-]?Aligned(\.sortedByCoord|\.toTranscriptome)?\.out|[._](sorted|sort|dedup|markdup))*"
    r"\.(bam|sam|cram)$",
    re.IGNORECASE,
)
_FILE_FIELD = "alignment_file"


def select_featurecounts(header: Row, first_rows: list[Row]) -> Selection | None:
    """The counts without the columns that say where each gene lies."""
    start = len(_FEATURECOUNTS_START)
    if names.keys(header[:start]) != _FEATURECOUNTS_START or len(header) == start:
        return None
    # --extraAttributes puts further columns, such as gene_name, before the samples.
    rest = range(start, len(header))
    columns = [0, *(j for j in rest if header[j] and any(is_number(row[j]) for row in first_rows))]
    return Selection(columns, [header[j] for j in columns], is_matrix=True, note="featureCounts")


def without_counters(grid: Grid) -> Grid:
    """The grid without its rows or columns of read counters."""
    for titles, in_rows in ((grid.stubs, True), (grid.header or [], False)):
        is_counter = names.matches(titles, _COUNTERS)
        if not is_counter.any():
            continue
        is_counter |= np.array(titles, object) == "ambiguous"
        counters, kept = (
            [titles[i] for i in np.flatnonzero(is_counter)],
            np.flatnonzero(~is_counter),
        )
        grid = grid.take_rows(kept) if in_rows else grid.take_columns(kept)
        grid.rows_hold = "features" if in_rows else "samples"
        grid.notes.append(f"skipped {counted(len(counters), 'read counter')}: {listed(counters)}")
        return grid
    return grid


def _sample_names(paths: list[str]) -> list[str]:
    """The files' stems or, where those repeat, the last folders that tell the samples apart."""
    parts = [re.split(r"[/\\]", _ALIGNMENT_SUFFIX.sub("", path)) for path in paths]
    for depth in range(1, min(map(len, parts)) + 1):
        if len(set(samples := [part[-depth] for part in parts])) == len(parts):
            return samples
    return paths


def with_sample_names(grid: Grid) -> Grid:
    """Where the columns are named after alignment files, aligned/S01.bam becomes S01.

    The paths stay as other names of the samples, for a labels file that uses them.
    """
    header = grid.header or []
    files = np.flatnonzero(names.matches(header, r"(?i).+\.(bam|sam|cram)")).tolist()
    # One such column, of words, is a sample sheet's column of files.
    if not files or grid.stub_column in files or grid.cells.words(files[0]).all():
        return grid
    titles, paths = list(header), [""] * len(header)
    for j, sample in zip(files, _sample_names([header[j] for j in files]), strict=True):
        titles[j], paths[j] = sample, header[j]
    paths[grid.stub_column] = _FILE_FIELD
    return replace(
        grid,
        header=titles,
        cells=stacked([text_cells([paths]), grid.cells], len(header), grid.name),
        lines=None if grid.lines is None else np.append(0, grid.lines),
        rows_hold="features",
        aside=[0],
        name_column=grid.stub_column,
        annotations=sorted(set(range(len(header))) - {*files, grid.stub_column}),
        stated=replace(grid.stated, other_names=(_FILE_FIELD,), clinical=False),
        notes=[*grid.notes, "samples are named after their alignment files"],
    )
