"""Turn each grid into a sheet, and settle which of its columns name samples and patients."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.joining.ids import Ids, same_sample
from oncozoo.datasets.joining.links import KeyedColumn, Link, best_link
from oncozoo.datasets.joining.part import Part, sheets_of
from oncozoo.datasets.joining.pictures import as_picture_ids
from oncozoo.datasets.joining.regions import keep_first_rows
from oncozoo.datasets.joining.repeats import resolve_repeats
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.id_columns import Basis, IdColumn, id_columns
from oncozoo.datasets.roles.layout import make_sheet, numbered_titles
from oncozoo.datasets.roles.orientation import UnclearOrientationError, find_orientation
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import listed


@dataclass(frozen=True)
class Hints:
    """What the user said about the tables. Columns are given by their keys."""

    fields: frozenset[str]  # every column that was named
    reserved: frozenset[str]  # those that cannot be IDs, such as the label
    ids: frozenset[str] = frozenset()  # those given to --ids
    orientation: RowsHold | None = None


def identify(parts: list[Part], labels: Part | None, hints: Hints) -> None:
    """Give each part, and the labels file, its sheet and its IDs."""
    # Slides go first, so that a labels file with a row for each is linked by them.
    first, *rest = sorted(parts, key=lambda part: not part.is_per_slide)
    sources = [first, *filter(None, [labels]), *rest]
    for part in sources:
        if not isinstance(part.data, Grid):
            part.id_columns = [IdColumn(None, "", part.ids.samples, Basis.DECLARED)]
            if any(part.ids.patients):
                part.id_columns.append(IdColumn(None, "", part.ids.patients, Basis.PATIENT_TITLE))
    _orient(parts, labels, hints)
    if unknown := hints.ids.difference(*(sheet.keys for _, sheet in sheets_of(sources))):
        raise InputError(f"--ids: no table has a column {listed(sorted(unknown))}. Check its name.")
    _choose_ids(sources)
    for part, sheet in sheets_of(sources):
        if part is not labels:
            part.ids = resolve_repeats(sheet, part.ids)


def _orient(parts: list[Part], labels: Part | None, hints: Hints) -> None:
    """Tables that are clear go first, so that their IDs can settle the others."""

    def turn(part: Part, grid: Grid, rows_hold: RowsHold) -> None:
        part.data = sheet = make_sheet(grid, rows_hold)
        part.id_columns = [
            replace(column, values=as_picture_ids(column.values, parts))
            for column in id_columns(sheet, hints.reserved, hints.ids)
        ]
        if part.is_regions:
            keep_first_rows(part, sheet, hints.reserved, hints.ids)

    sample_count = None
    if labels and isinstance(grid := labels.data, Grid):
        turn(labels, grid, _labels_orientation(grid, hints.reserved))
        if not _likely_ids(labels):
            sample_count = len(sheets_of([labels])[0][1].rows)
    for is_last_round in (False, True):
        for part in parts:
            if not isinstance(grid := part.data, Grid):
                continue
            if part.is_regions:
                turn(part, grid, "samples")
                continue
            known = {key for other in (*parts, labels) if other for key in _likely_ids(other)}
            try:
                rows_hold = find_orientation(
                    grid, hints.fields, known, sample_count, hints.orientation
                )
            except UnclearOrientationError:
                if is_last_round:
                    raise
            else:
                turn(part, grid, rows_hold)


def _labels_orientation(grid: Grid, reserved: Collection[str]) -> RowsHold:
    """A labels file has its samples in rows, unless the label is a row's name or its only row."""
    in_header, in_stubs = (
        any(k in reserved for k in keys) for keys in (grid.header_keys, grid.stub_keys)
    )
    across = (in_stubs and not in_header) or (grid.header is None and len(grid.stubs) == 1)
    return grid.rows_hold or ("features" if across else "samples")


def _likely_ids(part: Part) -> list[str]:
    columns = [
        column
        for column in part.id_columns
        if column.basis < Basis.VALUES_ONLY or (column.is_distinct and not column.counts_rows)
    ]
    return [key for column in columns for key in names.id_keys(column.values) if key]


def _choose_ids(sources: list[Part]) -> None:
    """Each source in turn takes the column that matches those before it, or else those after."""
    columns = [
        [KeyedColumn(part, column) for column in part.id_columns] if len(sources) > 1 else []
        for part in sources
    ]
    chosen: dict[Part, IdColumn | None] = {}
    for i, part in enumerate(sources):
        if part.cohort and all(other.cohort is part.cohort for other in sources):
            continue
        link = best_link(columns[i], [each for earlier in columns[:i] for each in earlier])
        link = link or best_link(columns[i], [each for later in columns[i + 1 :] for each in later])
        chosen[part] = part.id_columns[0] if part.id_columns else None
        if isinstance(part.data, Sheet):
            chosen[part] = _name_rows(part, part.data, link.here.column if link else None)
        if link and link.there.part in chosen and link.there.column is not chosen[link.there.part]:
            _bridge(link)


def _name_rows(part: Part, sheet: Sheet, linking: IdColumn | None) -> IdColumn | None:
    """Set the part's IDs, and return the column that they came from."""
    usable = [
        column
        for column in part.id_columns
        if column.basis <= Basis.PATIENT_TITLE
        or (column.basis == Basis.OTHER_ID_TITLE and column.is_distinct)
    ]
    samples = usable[0] if usable else None
    patients = _patient_column(part.id_columns)
    if linking and linking is not samples:
        names_patients = linking.basis == Basis.PATIENT_TITLE or not linking.is_distinct
        if names_patients:
            patients = linking
        if not names_patients or samples is None or samples.basis >= Basis.PATIENT_TITLE:
            samples = linking
    row_numbers = next((c for c in part.id_columns if c.basis == Basis.ROW_NUMBERS), None)
    if samples:
        sheet.samples, sheet.has_ids = samples.values, True
        sheet.ids_may_repeat = samples.basis >= Basis.FIRST_TEXT
    elif row_numbers and len(set(row_numbers.values) - {""}) == len(sheet.rows):
        sheet.samples = row_numbers.values  # they name the rows in results, but join nothing
    part.ids = Ids.of(sheet.samples, _patients_in(sheet, patients))
    _mark_normal_tissue(sheet, part.ids)
    if sheet.grid.samples:
        part.ids = _with_listed_patients(part.ids, sheet.grid.samples)
    if samples and samples.position is not None:
        _set_aside(sheet, samples)
    if patients and patients.position is not None and patients is not samples:
        sheet.aside.add(patients.position)
        sheet.notes.append(f"patients from {patients.title}")
    return samples


def _patient_column(columns: list[IdColumn]) -> IdColumn | None:
    return next((column for column in columns if column.basis == Basis.PATIENT_TITLE), None)


def _patients_in(sheet: Sheet, column: IdColumn | None) -> np.ndarray | None:
    if column is None or column.position is None:
        return None
    return sheet.text(column.position)


def _set_aside(sheet: Sheet, column: IdColumn) -> None:
    assert column.position is not None
    sheet.notes.append(f"IDs from {column.title or 'the first column'}")
    if sheet.headed:
        sheet.aside.add(column.position)
    else:  # the features are numbered as in a file without IDs
        sheet.drop_first_column(numbered_titles(len(sheet.titles) - 1))


def _mark_normal_tissue(sheet: Sheet, ids: Ids) -> None:
    if "sample_type" in sheet.keys:
        kinds = sheet.text(sheet.keys.index("sample_type"))
        ids.normal[names.matches(kinds, r"(?i)(.*[ _-])?normal([ _].*)?")] = True


def _with_listed_patients(ids: Ids, listing: Grid) -> Ids:
    """The IDs with the patients that a study's list of samples gives them."""
    sheet = make_sheet(listing, "samples")
    part = Part("", listing.name, sheet, id_columns=id_columns(sheet, (), ()))
    _name_rows(part, sheet, None)
    return ids.informed_by(part.ids, same_sample(ids, part.ids))


def _bridge(link: Link) -> None:
    """Join through a further column of a source that already has its IDs."""
    part, other, column = link.here.part, link.there.part, link.there.column
    if column.position is None or (column.basis == Basis.PATIENT_TITLE and any(other.ids.patients)):
        return  # samples find their patients' rows anyway
    if isinstance(other.data, Sheet):
        other.data.aside.add(column.position)
    if not column.is_distinct:
        other.ids = other.ids.informed_by(
            Ids.of(other.ids.samples, column.values), np.arange(len(other.ids))
        )
        return
    rows = same_sample(part.ids, Ids.of(column.values))
    samples = np.where(rows >= 0, other.ids.samples[rows], part.ids.samples)
    part.ids = Ids.of(samples, part.ids.patients)
    if isinstance(part.data, Sheet):
        part.data.samples = samples
        part.data.notes.append(f"joined through {column.title} of {other.name}")


def adopt_patients(part: Part, other: Ids) -> None:
    """Give the part's rows the patients that `other` knows for their IDs, or for their start.

    So the image P1_a and the sample P1T belong to the patient P1 of another table.
    """
    ids = part.ids.informed_by(other, same_sample(part.ids, other))
    owners = dict(zip(other.patient_keys, other.owners, strict=True))
    owners |= dict(zip(other.sample_keys, other.owners, strict=True))
    patients, normal = ids.patients.copy(), ids.normal.copy()
    for i, key in enumerate(ids.sample_keys):
        if patients[i] or key in owners:
            continue
        starts = [key[: gap.start()] for gap in re.finditer("_", key)]
        if start := next((start for start in reversed(starts) if start in owners), ""):
            patients[i] = owners[start]
            normal[i] = not part.is_image_files and key[len(start) + 1 :] in ("n", "normal")
    # Among a table's IDs, a few that start like others are chance.
    if part.is_image_files or (patients != ids.patients).mean() > 0.5:
        ids = replace(ids, patients=strings(patients), normal=normal)
    part.ids = ids
