"""A table with a row for each tile or region, in which a sample's ID repeats.

It is joined, labelled and screened through each sample's first row, as any other table is. Its bags
are made last, from all rows.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.modalities import FeatureBags, HeldVectors
from oncozoo.datasets.roles.id_columns import Basis, IdColumn, id_columns
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import make_table, one_spelling
from oncozoo.datasets.words import counted, listed

_BAG = r"(slide|wsi|bag)(_?(id|name))?"
_TILE_NUMBER = r"(tile|patch|region|instance|roi)(_?(id|name|number|no|index|idx))?"
_POSITION = r"((tile|patch|region|coords?|pos|position)_?)?{0}|{0}_?(coord|pos|position|px|um)"


def keep_first_rows(
    part: Part, sheet: Sheet, reserved: Collection[str], declared: Collection[str]
) -> None:
    """Leaves the sheet one row for each sample, and notes all of them in `part.region_rows`."""
    column = _bag_column(part, sheet)
    if (column.values == "").any():
        raise InputError(
            f"{sheet.name} has a row with no {column.title or 'ID'}. Fill or remove it."
        )
    bags = pd.factorize(column.values)[0]
    by_bag = np.split(np.argsort(bags, kind="stable"), np.cumsum(np.bincount(bags))[:-1])
    part.region_rows = [sheet.rows[rows] for rows in by_bag]
    sheet.keep_rows(np.array([rows[0] for rows in by_bag]))
    sheet.notes.append(f"bags of {counted(len(bags), 'row')} in all")
    numbering = np.flatnonzero(names.matches(sheet.keys, _TILE_NUMBER)).tolist()
    if others := [j for j in (*_position_columns(sheet), *numbering) if j != column.position]:
        sheet.aside.update(others)
        sheet.notes.append(f"not features: {listed(sheet.titles[j] for j in others)}")
    if column.position is not None:
        declared = [sheet.keys[column.position]]
    part.id_columns = id_columns(sheet, reserved, declared)


def _bag_column(part: Part, sheet: Sheet) -> IdColumn:
    """The column that the user named or, failing that, one of slides, samples or patients."""
    if not sheet.headed:
        raise InputError(f"{sheet.name} has no header. Add one, with sample_id over the bags' IDs.")

    def names_bags(column: IdColumn) -> bool:
        return bool(names.matches([names.key(column.title)], _BAG)[0])

    def repeats(column: IdColumn) -> bool:
        return len(set(column.values)) < len(column.values)

    def rank(column: IdColumn) -> tuple[bool, bool, bool, Basis]:
        is_declared = column.basis == Basis.DECLARED and column.position is not None
        return not is_declared, not names_bags(column), not repeats(column), column.basis

    columns = [
        column
        for column in part.id_columns
        if names_bags(column)
        or (column.is_titled and column.basis <= Basis.PATIENT_TITLE)
        or (column.basis == Basis.FIRST_TEXT and repeats(column))
    ]
    if not columns:
        raise InputError(
            f"Nothing in {sheet.name} says which rows belong to one sample. Call that column "
            "sample_id, or name it with --ids."
        )
    return min(columns, key=rank)


def _position_columns(sheet: Sheet) -> list[int]:
    """The columns of x and y, if there are both."""
    pair = [np.flatnonzero(names.matches(sheet.keys, _POSITION.format(axis))) for axis in "xy"]
    return [int(columns[0]) for columns in pair] if all(map(len, pair)) else []


def _all_rows(part: Part) -> tuple[Sheet, np.ndarray]:
    """The part's sheet with every region, and each one's bag."""
    assert isinstance(part.data, Sheet) and part.region_rows is not None
    bags = np.repeat(np.arange(len(part.region_rows)), list(map(len, part.region_rows)))
    rows = np.concatenate(part.region_rows)
    return replace(part.data, rows=rows, samples=part.data.samples[bags]), bags


def check_one_value(part: Part, titles: Sequence[str]) -> None:
    """Refuses a label, time or patient that differs between the rows of a bag."""
    sheet, bags = _all_rows(part)
    for column in (j for title in titles if (j := sheet.find(title)) is not None):
        values = one_spelling(sheet.text(column))
        if len(odd := np.flatnonzero(values != values[np.searchsorted(bags, bags)])):
            raise InputError(
                f"{sheet.name}: the rows of {sheet.samples[odd[0]]} differ in "
                f"{sheet.titles[column]!r}. A bag has one value: repeat it on each of its rows."
            )


def region_bags(part: Part, columns: Sequence[int]) -> FeatureBags:
    """The bag of each of the part's rows, with these columns. An empty region is left out."""
    sheet, bags = _all_rows(part)
    if not columns:
        raise InputError(f"{sheet.name} has no column of numbers left, so its bags are empty.")
    table = make_table(sheet, np.arange(len(bags)), columns, [])
    positions = np.zeros((len(bags), 2))
    if position_columns := _position_columns(sheet):
        positions = np.nan_to_num(sheet.gather(np.arange(len(bags)), np.array(position_columns)))
    filled = np.flatnonzero(table.present)
    by_bag = np.split(filled, np.searchsorted(bags[filled], np.arange(1, len(part.ids))))
    pictures = tuple(
        (HeldVectors(sample, table.values[rows], positions[rows].astype(int)),) if len(rows) else ()
        for sample, rows in zip(part.ids.samples, by_bag, strict=True)
    )
    return FeatureBags(pictures, features=table.features)
