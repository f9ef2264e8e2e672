"""A table in which an ID stands on several rows."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import counted, listed

# Where this share of the rows repeat an ID, it names patients. Fewer repeats are slips.
PATIENT_REPEATS = 0.25
ROW_SUFFIX = " (row {})"


def resolve_repeats(sheet: Sheet, ids: Ids) -> Ids:
    """One ID for each row. Of a patient's rows, equal ones are one sample and others are numbered.

    Raises:
        InputError: A row has no ID, or a few sample IDs stand twice.
    """
    _check_filled(sheet)
    rows_by_id: dict[str, list[int]] = defaultdict(list)
    for row, sample in enumerate(ids.samples):
        rows_by_id[sample].append(row)
    repeated = [sample for sample, rows in rows_by_id.items() if len(rows) > 1]
    if not repeated:
        return ids
    if not (sheet.ids_may_repeat or len(rows_by_id) <= (1 - PATIENT_REPEATS) * len(ids)):
        raise InputError(
            f"{sheet.name} has duplicate sample IDs: {listed(repeated)}. Give each sample its own "
            "ID, and put the patient in a column named patient_id. If the rows are tiles, "
            "give --bags the table's name."
        )
    kept = _different_rows(sheet, list(rows_by_id.values()))
    if merged := len(ids) - len(kept):
        sheet.notes.append(f"merged {counted(merged, 'row')} that repeat their patient's values")
    ids = replace(ids, patients=ids.owners).take(kept)
    counts, seen = Counter(ids.samples), Counter[str]()
    for row, sample in enumerate(ids.samples):
        if counts[sample] > 1:
            seen[sample] += 1
            ids.samples[row] = sample + ROW_SUFFIX.format(seen[sample])
    sheet.keep_rows(kept)
    sheet.samples, sheet.has_numbered_rows = ids.samples, bool(seen)
    return ids


def _different_rows(sheet: Sheet, row_sets: list[list[int]]) -> np.ndarray:
    """The rows that differ from every earlier one of their set in something besides an ID."""
    columns = np.flatnonzero(~names.matches(sheet.keys, names.IDENTIFIER))
    texts = [sheet.text(j) for j in columns.tolist() if sheet.word_counts[j]]
    kept: list[int] = []
    for rows in row_sets:
        values = sheet.gather(np.array(rows), columns) if len(rows) > 1 else np.empty((1, 0))
        firsts: dict[tuple[object, ...], int] = {}
        for row, numbers in zip(rows, values, strict=True):
            firsts.setdefault((numbers.tobytes(), *(text[row] for text in texts)), row)
        kept += firsts.values()
    return np.sort(kept)


def _check_filled(sheet: Sheet) -> None:
    if not len(nameless := np.flatnonzero(sheet.samples == "")):
        return
    row, lines = sheet.rows[nameless[0]], sheet.grid.lines
    if not sheet.samples_in_rows:
        where = f"column {row + 1}"
    else:
        where = f"row {row + 1}" if lines is None else f"line {lines[row]}"
    raise InputError(f"{sheet.name}, {where}: the sample has no ID. Give it one, or remove it.")
