"""The columns that may name a sheet's samples or patients, and how well each is attested."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.roles.sheet import EDGE, Sheet
from oncozoo.datasets.roles.values import DATE

# With more different values than this share, a column's few repeats are faults, not categories.
DISTINCT_SHARE = 0.7
WIDEST_SPACING = 20  # of row numbers, as when one row in twenty was kept
FEWEST_RECORDS, RECORD_DIGITS = 12, 6  # an age in days has five digits


class Basis(IntEnum):
    """Why a column may hold IDs, from the best reason to the worst."""

    DECLARED = 0  # by the user or the format, or it is the header above the samples
    SAMPLE_TITLE = 1
    ID_TITLE = 2
    FIRST_TEXT = 3  # the first column of text, such as R's row names
    PATIENT_TITLE = 4
    OTHER_ID_TITLE = 5  # such as slide_id
    VALUES_ONLY = 6
    ROW_NUMBERS = 7


@dataclass(frozen=True, eq=False)
class IdColumn:
    """A possible source of IDs. `position` is None where they are not in a column."""

    position: int | None
    title: str
    values: np.ndarray
    basis: Basis

    @cached_property
    def is_distinct(self) -> bool:
        return len(set(self.values) - {""}) > DISTINCT_SHARE * len(self.values)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The values, if all are plain whole numbers."""
        return whole_numbers(self.values)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether these could be row numbers, of rows that were perhaps shuffled or filtered."""
        return self.numbers is not None and bool(self.numbers.max() <= 2 * len(self.numbers))

    @property
    def is_titled(self) -> bool:
        """Whether its title, the format or the user says that it holds IDs."""
        return self.basis < Basis.VALUES_ONLY and self.basis != Basis.FIRST_TEXT


def whole_numbers(values: np.ndarray) -> np.ndarray | None:
    """Text such as "0" and "17" as integers; None if any is otherwise, as "007" is."""
    plain = len(values) and names.matches(values, r"(0|[1-9][0-9]{0,17})(\.0+)?").all()
    return np.array([int(value.partition(".")[0]) for value in values]) if plain else None


def are_row_numbers(values: np.ndarray) -> bool:
    """Whether a column without a title numbers rows from 0 or 1, perhaps filtered ones."""
    if (numbers := whole_numbers(values)) is None:
        return False
    spacing = numbers.max() / len(numbers)
    return bool(spacing <= WIDEST_SPACING and numbers.min() <= 1 + 10 * spacing)


def are_record_numbers(sheet: Sheet, values: np.ndarray) -> bool:
    """Whether these are different numbers of one great length, in a table that is not of counts."""
    if (~sheet.has_fractions).sum() > EDGE * 2 or len(values) < FEWEST_RECORDS:
        return False
    lengths = set(map(len, values))
    numbers = whole_numbers(values)
    if len(lengths) > 1 or lengths.pop() < RECORD_DIGITS or numbers is None:
        return False
    # Large measurements are rounded, as counts of platelets are.
    return bool(np.gcd.reduce(numbers) < 10 and len(set(numbers)) == len(numbers))


def id_columns(
    sheet: Sheet, reserved: Collection[str], declared: Collection[str]
) -> list[IdColumn]:
    """A sheet's possible IDs, the best attested first.

    Args:
        sheet: The table.
        reserved: The keys of columns that have another use, such as the label.
        declared: The keys of the columns that the user gave to --ids.
    """
    columns = [IdColumn(None, "", sheet.samples, Basis.DECLARED)] if sheet.has_ids else []
    if not sheet.headed:
        return columns or _unheaded_ids(sheet)
    stated = sheet.grid.stated
    positions = sheet.code_columns
    if not sheet.samples_in_rows:  # genes are not searched for IDs
        titled = names.matches(sheet.keys, f"{names.SAMPLE}|{names.PATIENT}")
        positions = [j for j in positions if titled[j] or j in sheet.aside or sheet.word_counts[j]]
    if chosen := [j for j, key in enumerate(sheet.keys) if key in declared]:
        positions, columns = sorted({*positions, *chosen}), []
    bases = _bases_by_title([sheet.keys[j] for j in positions])
    leading = True  # nothing but row numbers has come before
    for j, basis in zip(positions, bases, strict=True):
        if sheet.keys[j] in reserved:
            continue
        title = sheet.titles[j]
        column = IdColumn(j, title, sheet.verbatim(j), basis)
        if j in chosen or (title == stated.sample and not chosen):
            basis = Basis.DECLARED
        elif title == stated.patient:
            basis = Basis.PATIENT_TITLE
        elif (
            basis == Basis.ROW_NUMBERS and column.is_distinct and not are_row_numbers(column.values)
        ):
            basis = Basis.FIRST_TEXT if column.numbers is None else Basis.OTHER_ID_TITLE
        elif basis == Basis.VALUES_ONLY and leading and j <= 1 and _is_names(sheet, column):
            basis = Basis.FIRST_TEXT
        elif basis == Basis.PATIENT_TITLE and _is_yes_or_no(column):
            continue
        leading &= column.counts_rows
        if any(column.values) and (not chosen or basis in (Basis.DECLARED, Basis.PATIENT_TITLE)):
            columns.append(IdColumn(j, title, column.values, basis))
    return sorted(columns, key=lambda column: (column.basis, column.title != stated.patient))


def _bases_by_title(keys: list[str]) -> list[Basis]:
    patterns = {
        Basis.SAMPLE_TITLE: names.SAMPLE,
        Basis.ID_TITLE: names.ANY_ID,
        Basis.PATIENT_TITLE: names.PATIENT,
        Basis.ROW_NUMBERS: names.ROW_NUMBER,
        Basis.OTHER_ID_TITLE: names.IDENTIFIER,
    }
    fitting = [names.matches(keys, pattern) for pattern in patterns.values()]
    return [Basis(basis) for basis in np.select(fitting, list(patterns), Basis.VALUES_ONLY)]


def _is_names(sheet: Sheet, column: IdColumn) -> bool:
    assert column.position is not None
    coded = sheet.words(column.position) | names.matches(column.values, r"0\d+")
    dated = all(map(DATE.fullmatch, column.values))
    is_text = coded.mean() > 0.5 and column.is_distinct and not dated
    return bool(is_text or are_record_numbers(sheet, column.values))


def _is_yes_or_no(column: IdColumn) -> bool:
    """A column called "case" or "donor" may say whether the sample is one."""
    return len(set(column.values)) <= 2 < len(column.values) / 2


def _unheaded_ids(sheet: Sheet) -> list[IdColumn]:
    """The first column, if it holds names, or whole numbers before columns of measurements."""
    if not sheet.samples_in_rows or len(sheet.titles) < 2:
        return []
    first = IdColumn(0, "", sheet.verbatim(0), Basis.FIRST_TEXT)
    if _is_names(sheet, first):
        return [first]
    if first.numbers is None or not len(set(first.values)) == len(first.values) > 20:
        return []
    rest = sheet.cells.numbers[:50, 1:]
    before_measurements = np.mean(rest != np.round(rest)) > 0.8
    return [
        IdColumn(0, "", first.values, Basis.ID_TITLE if before_measurements else Basis.VALUES_ONLY)
    ]
