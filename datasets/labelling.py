"""Find the label, time and group columns, and give every part's rows their values."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from oncozoo.datasets import labels as label_text
from oncozoo.datasets import names
from oncozoo.datasets.columns import one_spelling
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.ids import candidates, same_sample
from oncozoo.datasets.join import look_up, name_pictures, unshared, without_suffixes
from oncozoo.datasets.sheet import Sheet
from oncozoo.datasets.sources import Part
from oncozoo.datasets.words import listed

# Stand-ins for labels, which travel through the join so that the summary can count them.
CENSORED, NORMAL = "<censored early>", "<normal tissue>"


@dataclass
class Labelling:
    title: str = ""  # of the label column
    used: list[str] = field(default_factory=list)  # columns that must not be features
    notes: list[str] = field(default_factory=list)


def sheets_of(parts: Sequence[Part]) -> list[tuple[Part, Sheet]]:
    return [(part, part.data) for part in parts if isinstance(part.data, Sheet)]


def _classlike(sheet: Sheet) -> list[str]:
    """Columns that could be labels."""
    likely = sorted({*np.flatnonzero(sheet.word_counts), *range(min(len(sheet.titles), 200))})
    most = min(10, max(2, len(sheet.rows) // 2))
    return [sheet.titles[j] for j in likely[:400] if 2 <= len(set(sheet.text(j)) - {""}) <= most]


def find_column(parts: Sequence[Part], title: str, option: str) -> tuple[Part, Sheet, int]:
    """The first table that has this column."""
    sheets = sheets_of(parts)
    for part, sheet in sheets:
        if (column := sheet.find(title)) is not None:
            return part, sheet, column
    if not sheets:
        raise InputError(f"{option} {title} names a column, but no table was given. Add --labels.")
    titles = {t.casefold(): t for _, sheet in sheets for t in sheet.titles[:2000]}
    near = [titles[t] for t in difflib.get_close_matches(title.casefold(), titles)]
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    raise InputError(
        f"{option}: there is no column {title!r} in {listed(s.name for _, s in sheets)}. {hint}"
        f"The columns are {listed(titles.values(), 15)}."
    )


def _default_label(parts: Sequence[Part], source: Part | None) -> str | None:
    """A column called label or class, or a labels file's only other column."""
    sheets = sheets_of([source] if source else parts)
    if source is None and any(part.labels is not None for part in parts):
        return None
    for _, sheet in sheets:
        called = np.flatnonzero(names.matches(sheet.keys, "label|class|target"))
        if source and not len(called):
            called = np.flatnonzero(~names.matches(sheet.keys, names.IDENTIFIER))
            called = np.setdiff1d(called, list(sheet.aside))
        if len(called) == 1:
            return sheet.titles[called[0]]
    if source and any(part.labels is not None for part in parts) and not _classlike(sheets[0][1]):
        return None  # the file gives only patients
    choices = [title for _, sheet in sheets for title in _classlike(sheet)]
    if choices:
        raise InputError(
            f"Say which column of {listed(s.name for _, s in sheets)} holds the classes, with "
            f"--label. It may be one of: {listed(choices, 15)}."
        )
    raise InputError(
        f"{listed(part.name for part in parts)} has no labels. Give --labels FILE with --label "
        "COLUMN, or put images in one sub-folder per class."
    )


def time_columns(time: str) -> list[tuple[str, str]]:
    """ "a:days,b" as [("a", "days"), ("b", "days")]."""
    items = [item.strip().rpartition(":") for item in time.split(",")]
    unit = next((unit for title, _, unit in reversed(items) if title), "")
    return [(title, own) if title else (own, unit) for title, _, own in items]


def _without_normals(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    """Xena copies a patient's stage and survival onto the rows of normal tissue."""
    normal = sheet.ids.normal & (sheet.ids.specimens != "") & (values != "")
    tumours = set(values[~sheet.ids.normal])
    copied = normal.any() and np.mean([value in tumours for value in values[normal]]) > 0.5
    return np.where(normal & copied, NORMAL, values)


def _check_repeats(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    """A labels file may repeat an ID, but not with another label."""
    given: dict[str, str] = {}
    for sample, value in zip(sheet.ids.samples, values, strict=True):
        if sample and value and given.setdefault(sample, value).casefold() != value.casefold():
            raise InputError(
                f"{sheet.name} has the duplicate sample ID {sample} with different labels, "
                f"{given[sample]!r} and {value!r}. Keep one row for it."
            )
    return np.array([given.get(sample, "") for sample in sheet.ids.samples], object)


def _share_patients(parts: Sequence[Part], source: Part) -> None:
    source.ids = without_suffixes(source.ids, parts)
    for part in parts:
        if part is not source and part.has_ids and source.has_ids:
            part.ids = part.ids.informed_by(source.ids, same_sample(part.ids, source.ids))
            name_pictures(part, source.ids)


def apply(
    parts: list[Part],
    source: Part | None,
    label: str | None,
    group: str | None,
    time: str | None,
    years: float | None,
) -> Labelling:
    """Set each part's `labels` and `groups`. `source` is the labels file."""
    tables, result = [source, *parts] if source else parts, Labelling()
    for part, _ in sheets_of(tables):
        _share_patients(parts, part)
    by_id = all(part.has_ids for part in tables)
    if source and by_id and not any(any(candidates(part.ids, source.ids)) for part in parts):
        raise unshared(parts[0], source)
    if label := label or _default_label(parts, source):
        event = ""
        if time and not any(sheet.find(label) is not None for _, sheet in sheets_of(tables)):
            label, _, event = label.partition("=")
        holder, sheet, column = find_column(tables, label, "--label")
        result.title = sheet.titles[column]
        result.used.append(result.title)
        if time and years:
            times = [(find_column([holder], t, "--time")[2], u) for t, u in time_columns(time)]
            values, early = label_text.survival_labels(sheet, column, event, times, years)
            values[early] = CENSORED
            result.used += [sheet.titles[j] for j, _ in times]
        else:
            values = label_text.read_labels(sheet, column)
        values = _without_normals(sheet, _check_repeats(sheet, values))
        for part in parts:
            found, own = look_up(part, holder, values), part.data
            if (
                isinstance(own, Sheet)
                and not (source or time)
                and (j := own.find(label)) is not None
            ):
                stated = _without_normals(own, label_text.read_labels(own, j))
                found = np.where(stated == "", found, stated)  # each table may carry the column
            part.labels = np.where((found == "") & part.ids.normal, NORMAL, found)
        named = f"{listed(result.used)} of " if sheet.headed else ""
        if holder is source and not sheet.headed:
            result.used.clear()  # its f0 is not the data's f0
        result.notes.append(f"Labels: {named}{sheet.name}.")
    if group:
        holder, sheet, column = find_column(tables, group, "--group")
        result.used.append(sheet.titles[column])
        for part in parts:
            part.groups = look_up(part, holder, one_spelling(sheet.text(column)))
    return result
