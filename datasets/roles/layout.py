"""Make a sheet of a grid: find the rows that are samples, and name the columns."""

from collections import Counter

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import counted, listed

_TOTALS = ("total", "totals", "grand_total", "sum")


def make_sheet(grid: Grid, rows_hold: RowsHold) -> Sheet:
    """The grid with its samples in rows. If they were there already, its IDs are not yet chosen."""
    sheet = _features_in_rows(grid) if rows_hold == "features" else _samples_in_rows(grid)
    if not len(sheet.rows):
        raise InputError(f"{grid.name} holds no samples. Give a table with rows and columns.")
    return sheet


def numbered_titles(count: int) -> list[str]:
    """The names of columns that the file does not name."""
    return [f"f{i}" for i in range(count)]


def _numbered_samples(count: int) -> np.ndarray:
    return strings([str(i + 1) for i in range(count)])


def _distinct_titles(titles: list[str], notes: list[str]) -> list[str]:
    if len(set(titles)) == len(titles):
        return titles
    repeated = [title for title, count in Counter(titles).items() if count > 1]
    notes.append(f"repeated names get .1, .2 and so on: {listed(repeated, 4)}")
    return names.unique(titles)


def _rows_before_total(grid: Grid, notes: list[str]) -> int:
    height = len(grid.cells.numbers)
    if height <= 2 or grid.stub_keys[-1] not in _TOTALS:
        return height
    notes.append("skipped the last row, a total")
    return height - 1


def _annotation_columns(grid: Grid) -> np.ndarray:
    """With features in rows: which columns describe the features, and are not samples."""
    height, width = grid.cells.numbers.shape
    annotates = np.zeros(width, bool)
    annotates[list(grid.annotations)] = True
    if grid.name_column is not None:  # the format has named them all
        annotates[grid.name_column] = True
        return annotates
    word_share = grid.cells.word_counts(np.setdiff1d(np.arange(height), grid.aside)) / height
    if np.median(word_share) < 0.1 or grid.rows_hold:
        annotates |= word_share > 0.5
    annotates[0] |= word_share[0] > 0.5
    if grid.header:
        annotates |= names.matches(grid.header_keys, names.ANNOTATION)
        annotates[0] |= names.matches(grid.header_keys[:1], names.IDENTIFIER)[0]
        for column in np.flatnonzero(strings(grid.header) == ""):
            annotates[column] |= np.isnan(grid.cells.numbers[:, column]).all()
    return annotates


def _features_in_rows(grid: Grid) -> Sheet:
    notes = ["features in rows"]
    annotates, name_column = _annotation_columns(grid), grid.stub_column
    if grid.header:
        extra = [grid.header[j] for j in np.flatnonzero(annotates) if j != name_column]
        notes += [f"not samples: {listed(filter(None, extra))}"] if any(extra) else []
    titles = numbered_titles(len(grid.cells.numbers))
    if annotates[name_column]:
        titles = grid.stubs[: _rows_before_total(grid, notes)]
        unnamed = [i for i, title in enumerate(titles) if title in ("", "NA")]
        if unnamed and name_column == 0 and annotates[1:2].any():
            second_names = grid.cells.text(1)  # such as an Entrez ID beside a missing symbol
            for i in unnamed:
                titles[i] = second_names[i]
    if nameless := titles.count(""):
        notes.append(f"left out {counted(nameless, 'row')} without a name")
    rows = np.flatnonzero(~annotates)
    columns = np.flatnonzero([bool(title) and title[0] != "!" for title in titles])
    return Sheet(
        grid,
        grid.cells.transposed(),
        rows,
        columns,
        titles=_distinct_titles([titles[j] for j in columns], notes),
        samples=strings(grid.header)[rows] if grid.header else _numbered_samples(len(rows)),
        has_ids=bool(grid.header),
        headed=bool(annotates[name_column]),
        aside=set(np.flatnonzero(np.isin(columns, grid.aside)).tolist()),
        notes=notes,
    )


def _samples_in_rows(grid: Grid) -> Sheet:
    notes = ["samples in rows"]
    width = grid.cells.numbers.shape[1]
    if grid.header:
        titles = [title or f"Unnamed: {j}" for j, title in enumerate(grid.header)]
    else:
        titles = numbered_titles(width)
        notes.append("no header, so columns are f0, f1 and so on")
    rows = np.arange(_rows_before_total(grid, notes))
    if len(rows) > 2 and _starts_with_units(grid):
        rows = rows[1:]
        notes.append("skipped the row under the header, which has no ID and no number")
    return Sheet(
        grid,
        grid.cells,
        rows,
        np.arange(width),
        titles=_distinct_titles(titles, notes),
        samples=_numbered_samples(len(rows)),
        has_ids=False,
        headed=bool(grid.header),
        aside=set(grid.aside),
        notes=notes,
    )


def _starts_with_units(grid: Grid) -> bool:
    """Whether the first row has no number, and is the only one with a gap in a column of IDs."""
    if not grid.header or not np.isnan(grid.cells.numbers[0]).all():
        return False
    for column in {0, *np.flatnonzero(names.matches(grid.header_keys, names.IDENTIFIER))}:
        first, *rest = grid.cells.verbatim(column)
        if not first and all(rest) and len(set(rest)) > len(rest) / 2:
            return True
    return False
