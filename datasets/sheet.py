"""A grid turned so that rows are samples, with its IDs found and its columns named."""

from collections import Counter, defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Cells, Grid, RowsHold
from oncozoo.datasets.id_columns import id_column, patient_columns
from oncozoo.datasets.ids import Ids, same_sample, strings
from oncozoo.datasets.words import counted, listed


@dataclass(eq=False)
class Sheet:
    """Named columns over samples. It points into the grid's cells and copies none."""

    grid: Grid
    cells: Cells
    rows: np.ndarray  # each sample's row in `cells`
    columns: np.ndarray  # each name's column in `cells`
    titles: list[str]
    ids: Ids
    has_ids: bool
    headed: bool  # the file names the columns
    aside: set[int] = field(default_factory=set)  # columns that are not features unless asked
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.grid.name

    @cached_property
    def keys(self) -> list[str]:
        return names.keys(self.titles)

    @cached_property
    def word_counts(self) -> np.ndarray:
        return self.cells.word_counts(self.rows)[self.columns]

    def find(self, title: str) -> int | None:
        """A column by its exact name or, failing that, by its only loose match."""
        if title in self.titles:
            return self.titles.index(title)
        key = names.key(title)
        found = [i for i, other in enumerate(self.keys) if other == key]
        if len(found) > 1:
            raise InputError(
                f"{title!r} could be any of {listed(self.titles[i] for i in found)} in "
                f"{self.name}. Spell it exactly."
            )
        return found[0] if found else None

    def text(self, column: int) -> np.ndarray:
        return self.cells.text(self.columns[column])[self.rows]

    def words(self, column: int) -> np.ndarray:
        return self.cells.words(self.columns[column])[self.rows]

    def numbers(self, column: int) -> np.ndarray:
        return self.cells.numbers[self.rows, self.columns[column]]

    def gather(self, samples: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A new samples-by-columns array, copied in cache-sized strips. Sample -1 is all NaN."""
        rows, columns, source = self.rows[samples], self.columns[columns], self.cells.numbers
        values = np.empty((len(rows), len(columns)), np.float32)
        down = source.flags.c_contiguous
        step = max(1, 2**17 // source.shape[1]) if down else max(64, 2**17 // len(source))

        def copy(start: int) -> None:
            part = slice(start, start + step)
            if down:
                values[part] = source[rows[part]].take(columns, axis=1)
            else:
                values[:, part] = source.T[columns[part]].T[rows]

        starts = range(0, len(rows) if down else len(columns), step)
        with ThreadPoolExecutor(2) as pool:
            list((pool.map if values.size > 2**22 else map)(copy, starts))
        values[samples < 0] = np.nan
        return values

    def account(self) -> str:
        """How the file was read, for the summary."""
        how = "; ".join([*self.notes, *self.grid.notes])
        return f"Read {counted(len(self.rows), 'sample')} from {self.name}: {how}."

    def place(self, sample: int, column: int) -> str:
        """Where a cell is, for a message."""
        row = self.rows[sample] if self.cells is self.grid.cells else self.columns[column]
        line = f", line {self.grid.lines[row]}" if self.grid.lines is not None else ""
        return (
            f"{self.name}{line.removesuffix(', line 0')}, column {self.titles[column]!r}, "
            f"sample {self.ids.samples[sample]}"
        )


def make_sheet(
    grid: Grid,
    rows_hold: RowsHold,
    features: Collection[str] = (),
    samples: Collection[str] = (),
    repeats: bool = False,
) -> Sheet:
    """`features` holds keys of columns that cannot be the ID; `samples`, keys of IDs elsewhere.

    With `repeats`, as in a labels file, an ID may stand on several rows.
    """
    sheet = _across(grid) if rows_hold == "features" else _down(grid, features, samples)
    if not len(sheet.rows):
        raise InputError(f"{grid.name} holds no samples. Give a table with rows and columns.")
    stated = patient_columns(sheet.keys, sheet.text)
    patients = sheet.text(stated[0]) if stated else None
    sheet.ids = Ids.of(sheet.ids.samples, patients)
    if "sample_type" in sheet.keys:
        kinds = sheet.text(sheet.keys.index("sample_type"))
        sheet.ids.normal[names.matches(kinds, r"(?i)(.*[ _-])?normal([ _].*)?")] = True
    if grid.samples:
        listing = make_sheet(grid.samples, "samples", repeats=True).ids
        sheet.ids = sheet.ids.informed_by(listing, same_sample(sheet.ids, listing))
    if not repeats:
        if sheet.has_ids and patients is not None and (patients == sheet.ids.samples).all():
            _merge_repeats(sheet)
        _check_ids(sheet)
    return sheet


def _numbered(count: int) -> Ids:
    return Ids.of(strings([str(i + 1) for i in range(count)]))


def _titled(titles: list[str], notes: list[str]) -> list[str]:
    if len(set(titles)) == len(titles):
        return titles
    repeated = [name for name, n in Counter(titles).items() if n > 1]
    notes.append(f"repeated names get .1, .2 and so on: {listed(repeated, 4)}")
    return names.unique(titles)


def _ends_with_total(grid: Grid) -> bool:
    return len(grid.stubs) > 2 and grid.stub_keys[-1] in ("total", "totals", "grand_total", "sum")


def _across(grid: Grid) -> Sheet:
    """Features in rows."""
    cells, (height, width) = grid.cells.transposed(), grid.cells.numbers.shape
    notes = ["features in rows"]
    words = grid.cells.word_counts(np.setdiff1d(np.arange(height), grid.aside)) / height
    describes = np.zeros(width, bool)
    describes[list(grid.annotations)] = True
    if np.median(words) < 0.1 or grid.rows_hold:
        describes |= words > 0.5
    describes[0] |= words[0] > 0.5
    stub = grid.stub_column
    if grid.header:
        describes |= names.matches(grid.header_keys, names.ANNOTATION)
        describes[0] |= names.matches(grid.header_keys[:1], names.IDENTIFIER)[0]
        for j in np.flatnonzero(strings(grid.header) == ""):
            describes[j] |= np.isnan(grid.cells.numbers[:, j]).all()
        if extra := [
            grid.header[j] for j in np.flatnonzero(describes) if grid.header[j] and j != stub
        ]:
            notes.append(f"not samples: {listed(extra)}")
    rows = np.flatnonzero(~describes)
    titles = [f"f{i}" for i in range(height)]
    if describes[stub]:
        titles = list(grid.stubs)
        if _ends_with_total(grid):
            titles.pop()
            notes.append("skipped the last row, a total")
        unnamed = [i for i, title in enumerate(titles) if title in ("", "NA")]
        if (
            unnamed and not stub and width > 1 and describes[1]
        ):  # cBioPortal may give only an Entrez ID
            others = grid.cells.text(1)
            for i in unnamed:
                titles[i] = others[i]
    columns = np.flatnonzero([bool(title) and title[0] != "!" for title in titles])
    if nameless := titles.count(""):
        notes.append(f"left out {counted(nameless, 'row')} without a name")
    ids = Ids.of(strings(grid.header)[rows]) if grid.header else _numbered(len(rows))
    titles = _titled([titles[j] for j in columns], notes)
    aside = set(np.flatnonzero(np.isin(columns, grid.aside)).tolist())
    return Sheet(
        grid,
        cells,
        rows,
        columns,
        titles,
        ids,
        bool(grid.header),
        bool(describes[stub]),
        aside,
        notes,
    )


def _down(grid: Grid, features: Collection[str], samples: Collection[str]) -> Sheet:
    """Samples in rows."""
    height, width = grid.cells.numbers.shape
    notes = ["samples in rows"]
    found = id_column(grid, features, samples)
    columns = np.arange(width)
    if grid.header:
        titles = [title or f"Unnamed: {j}" for j, title in enumerate(grid.header)]
    else:
        columns = columns[columns != found]
        titles = [f"f{i}" for i in range(len(columns))]
        notes.append("no header, so columns are f0, f1 and so on")
    rows = np.arange(height)
    if _ends_with_total(grid):
        rows = rows[:-1]
        notes.append("skipped the last row, a total")
    ids = None if found is None else grid.cells.verbatim(found)
    if ids is not None and height > 2 and not ids[0] and np.isnan(grid.cells.numbers[0]).all():
        rows = rows[1:]
        notes.append("skipped the row under the header, which has no ID and no number")
    sheet = Sheet(
        grid,
        grid.cells,
        rows,
        columns,
        _titled(titles, notes),
        _numbered(len(rows)) if ids is None else Ids.of(ids[rows]),
        found is not None,
        bool(grid.header),
        notes=notes,
    )
    if grid.header and found is not None:
        sheet.aside.add(found)
        notes.append(f"IDs from {grid.header[found] or 'the first column'}")
    return sheet


def _merge_repeats(sheet: Sheet) -> None:
    """Of a patient's several rows, equal ones are one sample, and others are numbered."""
    own: dict[str, list[int]] = defaultdict(list)
    for i, sample in enumerate(sheet.ids.samples):
        own[sample].append(i)
    if len(own) == len(sheet.rows) or "" in own:
        return
    compared = ~names.matches(sheet.keys, names.IDENTIFIER)
    if any(key.endswith("submitter_id") for key in sheet.keys):
        # GDC's clinical.tsv has a row for each of a case's treatments.
        treatments = names.matches(sheet.keys, r"treatments?_.*|.*_treatment(_.*)?")
        sheet.aside.update(np.flatnonzero(treatments).tolist())
        compared &= ~treatments
    columns = np.flatnonzero(compared)
    texts = [sheet.text(j) for j in columns.tolist() if sheet.word_counts[j]]
    kept: list[int] = []
    for rows in own.values():
        values = sheet.gather(np.array(rows), columns) if len(rows) > 1 else np.empty((1, 0))
        firsts: dict[tuple[object, ...], int] = {}
        for i, numbers in zip(rows, values, strict=True):
            firsts.setdefault((numbers.tobytes(), *(text[i] for text in texts)), i)
        kept += firsts.values()
    index = np.sort(kept)
    if merged := len(sheet.rows) - len(index):
        sheet.notes.append(f"merged {counted(merged, 'row')} that repeat their patient's values")
    ids = sheet.ids.take(index)
    counts, seen = Counter(ids.samples), Counter[str]()
    for i, sample in enumerate(ids.samples):
        if counts[sample] > 1:
            seen[sample] += 1
            ids.samples[i] = f"{sample} (row {seen[sample]})"
    sheet.rows, sheet.ids = sheet.rows[index], ids
    del sheet.word_counts


def _check_ids(sheet: Sheet) -> None:
    samples = sheet.ids.samples
    if (samples == "").any():
        row = sheet.rows[np.flatnonzero(samples == "")[0]]
        down = sheet.cells is sheet.grid.cells
        lines = sheet.grid.lines
        where = (
            f"line {lines[row]}"
            if down and lines is not None
            else f"{'row' if down else 'column'} {row + 1}"
        )
        raise InputError(f"{sheet.name}, {where}: the sample has no ID. Give it one, or remove it.")
    if repeated := [sample for sample, n in Counter(samples).items() if n > 1]:
        raise InputError(
            f"{sheet.name} has duplicate sample IDs: {listed(repeated)}. Give each sample its own "
            "ID, and put the patient in a column named patient_id."
        )
