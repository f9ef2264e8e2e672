"""Find the columns that the user named, and the label column where none was named."""

import difflib

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.part import Part, sheets_of
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import listed

DEFAULT_LABELS = ("label", "class", "target")


def find_column(parts: list[Part], title: str, flag: str) -> tuple[Part, Sheet, int]:
    """The first table that has this column, and the column's position."""
    sheets = sheets_of(parts)
    for part, sheet in sheets:
        if (column := sheet.find(title)) is not None:
            return part, sheet, column
    if not sheets:
        raise InputError(f"{flag} {title} names a column, but no table was given. Add --labels.")
    titles = {t.casefold(): t for _, sheet in sheets for t in sheet.titles[:2000]}
    near = [titles[t] for t in difflib.get_close_matches(title.casefold(), titles)]
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    raise InputError(
        f"{flag}: there is no column {title!r} in {listed(s.name for _, s in sheets)}. {hint}"
        f"The columns are {listed(titles.values(), 15)}."
    )


def default_label(parts: list[Part], labels: Part | None) -> str | None:
    """A column called label or class, or a labels file's only column besides its IDs.

    It is None where the parts bring their own labels, as a folder per class does.
    """
    sheets = [sheet for _, sheet in sheets_of([labels] if labels else parts)]
    have_labels = any(part.labels is not None for part in parts)
    if have_labels and not labels:
        return None
    for sheet in sheets:
        columns = [j for j, key in enumerate(sheet.keys) if key in DEFAULT_LABELS]
        if labels and not columns:
            serials = {c.position for c in labels.id_columns if c.counts_rows and c.is_distinct}
            others = np.flatnonzero(~names.matches(sheet.keys, names.IDENTIFIER)).tolist()
            others = [j for j in others if j not in sheet.aside]
            columns = [j for j in others if j not in serials] or others
        if len(columns) == 1:
            return sheet.titles[columns[0]]
    choices = [title for sheet in sheets for title in _possible_classes(sheet)]
    if have_labels and not choices:
        return None  # the file gives only patients
    if choices:
        raise InputError(
            f"Say which column of {listed(sheet.name for sheet in sheets)} holds the classes, with "
            f"--label. It may be one of: {listed(choices, 15)}."
        )
    if question := next((part.label_question for part in parts if part.label_question), ""):
        raise InputError(question)
    raise InputError(
        f"{listed(part.name for part in parts)} has no labels. Give --label COLUMN, with --labels "
        "FILE if it is in another file, or put images in one sub-folder per class."
    )


def _possible_classes(sheet: Sheet) -> list[str]:
    most = min(10, max(2, len(sheet.rows) // 2))
    return [
        sheet.titles[j]
        for j in sorted({*sheet.code_columns, *sheet.whole_columns})
        if 2 <= len(set(sheet.text(j)) - {""}) <= most
    ]
