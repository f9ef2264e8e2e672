"""Line up the parts' rows as samples, by ID."""

import shlex

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.identify import adopt_patients
from oncozoo.datasets.joining.ids import Ids, candidates, match
from oncozoo.datasets.joining.part import Part, sheets_of
from oncozoo.datasets.joining.pictures import gather_pictures
from oncozoo.datasets.modalities import Images
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.id_columns import Basis, IdColumn
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import listed


def no_shared_ids(first: Part, second: Part) -> InputError:
    return InputError(
        f"{first.name} and {second.name} share no sample or patient ID. The first has "
        f"{listed(first.ids.samples, 3)}; the second has {listed(second.ids.samples, 3)}. "
        "Use the same IDs in both, or name their columns with --ids."
    )


def by_order(first: Part, second: Part) -> np.ndarray:
    """Row for row: allowed where the format says so, or nothing in either tells rows apart."""
    if not (isinstance(second.data, Sheet) and second.data.grid.by_position):
        if first.has_ids != second.has_ids:
            named, bare = (first, second) if first.has_ids else (second, first)
            raise InputError(
                f"{bare.name} has no sample IDs that match those of {named.name}, and row order "
                "is not trusted. Add a column named sample, or name the IDs' column with --ids."
            )
        _check_same_order(first, second)
    if len(first.ids) != len(second.ids):
        raise InputError(
            f"{first.name} has {len(first.ids)} samples and {second.name} has {len(second.ids)}, "
            "with no IDs to join them by. Add a column named sample to each."
        )
    return np.arange(len(first.ids))


def _check_same_order(first: Part, second: Part) -> None:
    """Refuse if a column that numbers one table's rows shows that they were moved or differ."""
    for part, other in ((first, second), (second, first)):
        for column in part.id_columns:
            if _shows_another_order(column, other.id_columns):
                raise InputError(
                    f"{part.name} and {other.name} have no sample IDs in common, and the column "
                    f"{column.title!r} shows that their rows are not in one order. If it holds "
                    f"sample IDs, give --ids {shlex.quote(column.title)}, and the same for the "
                    "other table's column. Otherwise add a column named sample to each."
                )


def _shows_another_order(column: IdColumn, others: list[IdColumn]) -> bool:
    if column.position is None or len(set(column.values)) < len(column.values):
        return False
    if any(np.array_equal(column.values, other.values) for other in others):
        return False
    numbers = column.numbers
    if numbers is not None and (np.diff(numbers) == 1).all() and numbers[0] <= 1:
        return False  # 1, 2, 3 says no more than the order does
    titles = {names.key(other.title) for other in others if other.is_distinct}
    is_serial = numbers is not None and len(numbers) >= 8 and np.ptp(numbers) < 1.5 * len(numbers)
    has_namesake = bool(column.title) and names.key(column.title) in titles
    return bool(column.basis == Basis.ROW_NUMBERS or is_serial or has_namesake)


def look_up(part: Part, source: Part, values: np.ndarray) -> np.ndarray:
    """The value that `source` gives each of the part's rows; "" if none, or several."""
    if part is source:
        return values
    if not (part.has_ids and source.has_ids):
        return values[by_order(part, source)]
    offered = [set(values[rows]) - {""} for rows in candidates(part.ids, source.ids)]
    return strings([choices.pop() if len(choices) == 1 else "" for choices in offered])


def join(parts: list[Part], may_be_separate: bool) -> tuple[Ids, list[np.ndarray]]:
    """The samples, and each part's row for each of them, or -1.

    Samples come from the most finely named source; a patient's row serves all of that patient's
    tumour samples. With `may_be_separate`, sources may have no patient in common.
    """
    first, *rest = parts
    if (cohort := first.cohort) is not None and all(part.cohort is cohort for part in rest):
        # They are in line already, and two samples of one patient must stay two.
        place = {sample: i for i, sample in enumerate(cohort.samples)}
        rows = [np.full(len(cohort), -1) for _ in parts]
        for part, part_rows in zip(parts, rows, strict=True):
            part_rows[[place[sample] for sample in part.ids.samples]] = np.arange(len(part.ids))
        return Ids.of(cohort.samples, cohort.groups), rows
    if not rest or not all(part.has_ids for part in parts):
        return first.ids, [np.arange(len(first.ids)), *(by_order(first, part) for part in rest)]
    _check_one_numbered(parts)
    others = {part: [other for other in parts if other is not part] for part in parts}
    for part in parts:
        for other in others[part]:
            adopt_patients(part, other.ids)
    for part in parts:
        if isinstance(part.data, Images) and not part.is_per_slide:
            gather_pictures(part, others[part])
    samples, rows = _outer_join(parts)
    present = np.array(rows) >= 0
    for part, has_row in zip(parts, present, strict=True):
        if not may_be_separate and (present[:, has_row].sum(axis=0) == 1).all():
            raise no_shared_ids(part, others[part][0])
    return samples, rows


def _check_one_numbered(parts: list[Part]) -> None:
    numbered = [sheet.name for _, sheet in sheets_of(parts) if sheet.has_numbered_rows]
    if len(numbered) > 1:
        raise InputError(
            f"{numbered[0]} and {numbered[1]} both have several rows for one patient, and nothing "
            "says which belong together. Add a column named sample to each."
        )


def _coarseness(part: Part) -> tuple[bool, bool]:
    return bool(part.ids.whole_patient.mean() > 0.5), not part.is_per_slide


def _outer_join(parts: list[Part]) -> tuple[Ids, list[np.ndarray]]:
    finest, *coarser = sorted(parts, key=_coarseness)
    samples, rows = finest.ids, {finest: np.arange(len(finest.ids))}
    for part in coarser:
        matched = match(samples, part.ids)
        new = np.setdiff1d(np.arange(len(part.ids)), matched)
        # A second aliquot of a specimen that is already a sample adds nothing.
        if used := set(part.ids.specimens[matched[matched >= 0]]) - {""}:
            new = new[np.array([s not in used for s in part.ids.specimens[new]], bool)]
        samples, rows[part] = samples.plus(part.ids.take(new)), np.concatenate([matched, new])
    padding = {part: (0, len(samples) - len(rows[part])) for part in parts}
    return samples, [np.pad(rows[part], padding[part], constant_values=-1) for part in parts]
