"""Which columns become features: not identifiers, outcomes or restatements of the label."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.columns import DATE, is_text, make_table, one_spelling
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import Table
from oncozoo.datasets.sheet import Sheet
from oncozoo.datasets.words import counted, listed

ENOUGH = 12  # with fewer samples, a column matches the label by chance
AGREEMENT = 0.98  # a copy of the label may have a few slips
_FILLER = {"status", "type", "class", "group", "label", "score", "of", "at", "is", "to"}


@dataclass(frozen=True)
class Choice:
    """The user's word on one sheet's columns."""

    used: Collection[int]  # as label, time or group
    drop: Collection[int]
    keep: Collection[int]
    label: str  # the label column's name


def _determines(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether, for every value of `effect`, nearly all its samples are told by `cause`."""
    (causes, row), (effects, column) = (np.unique(x, return_inverse=True) for x in (cause, effect))
    if len(cause) < max(ENOUGH, 4 * len(causes)) or len(effects) < 2:
        return False
    counts = np.zeros((len(causes), len(effects)))
    np.add.at(counts, (row, column), 1)
    right = counts.argmax(axis=1)[row] == column
    return bool((np.bincount(column, right) >= AGREEMENT * np.bincount(column)).all())


def _text_restates(text: np.ndarray, labels: np.ndarray) -> bool:
    filled = text != ""
    if _determines(text, labels):
        return True
    if filled.mean() < 0.2:
        return False
    text, labels = text[filled], labels[filled]
    return _determines(text, labels) or _determines(labels, text)


def _recodes(sheet: Sheet, rows: np.ndarray, labels: np.ndarray, columns: np.ndarray) -> list[int]:
    """Number columns that hold one value per class, like the label's code or its dummies."""
    # A few samples of each class rule out nearly every gene: a copy is all but constant in each
    # class, and not the same in all.
    varied, middles = np.zeros(len(columns), bool), []
    for label in np.unique(labels):
        values = np.sort(sheet.gather(rows[labels == label][:16], columns), axis=0)
        filled = (values == values).sum(axis=0)
        middles.append(np.take_along_axis(values, (filled // 2)[None], axis=0)[0])
        varied |= (values == middles[-1]).sum(axis=0) < filled - 1
    differs = np.fmax.reduce(middles) > np.fmin.reduce(middles)
    found = []
    for j in columns[differs & ~varied]:
        numbers = sheet.numbers(j)[rows]
        filled = ~np.isnan(numbers)
        if filled.mean() >= 0.2 and _determines(labels[filled], numbers[filled]):
            found.append(j)
    return found


def _cuts(numbers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes are ranges of this column."""
    filled = ~np.isnan(numbers)
    ranked = labels[filled][np.lexsort((labels[filled], numbers[filled]))]
    classes = len(set(ranked))
    if filled.sum() < ENOUGH or classes < 2 or len(np.unique(numbers[filled])) < classes:
        return False
    return int((ranked[1:] != ranked[:-1]).sum()) == classes - 1


def _counts_up(numbers: np.ndarray) -> bool:
    """A serial number, which gives the label away in a file sorted by class."""
    return len(numbers) >= ENOUGH and bool(
        (np.diff(numbers) > 0).all() & (numbers == np.round(numbers)).all()
    )


def _text_reason(text: np.ndarray, labels: np.ndarray) -> str:
    filled = text[text != ""]
    kinds = set(filled)
    if kinds and all(map(DATE.fullmatch, kinds)):
        return "dates"
    if len(filled) >= 6 and len(kinds) > (0.9 if len(filled) < 100 else 0.5) * len(filled):
        return "identifiers or free text"
    return "restating the label" if _text_restates(text, labels) else ""


def choose(
    sheet: Sheet, samples: np.ndarray, labels: np.ndarray, choice: Choice
) -> tuple[Table, list[str]]:
    """The sheet's features for these samples (-1 for one it lacks), and what was left out."""
    rows, labels = samples[samples >= 0], labels[samples >= 0]
    reasons = np.full(len(sheet.titles), "", object)

    def leave(columns: np.ndarray | list[int], why: str) -> None:
        chosen = np.zeros(len(reasons), bool)
        chosen[columns] = True
        if why != "empty":
            chosen[list(choice.keep)] = False
        reasons[chosen & (reasons == "")] = why

    reasons[list(choice.drop)] = "by --drop"
    reasons[list(choice.used)] = "-"
    leave(list(sheet.aside), "-")
    empty = _empty(sheet, rows)
    leave(empty & names.matches(sheet.keys, names.ROW_NUMBER), "-")
    if sheet.headed:
        leave(names.matches(sheet.keys, names.IDENTIFIER), "identifiers")
        leave(names.matches(sheet.keys, names.OUTCOME), "outcomes or follow-up")
        if {"efs_time", "efs_months", "efs_days"}.intersection(sheet.keys):
            leave(names.matches(sheet.keys, "efs"), "outcomes or follow-up")
        leave(names.matches(sheet.keys, names.BOOKKEEPING), "bookkeeping")
        leave(empty, "empty")
        label = names.key(choice.label)
        if "stage" in label.split("_"):
            tnm = "|[tnm]" if {"t", "n", "m"} <= set(sheet.keys) else ""  # T is also a gene
            leave(names.matches(sheet.keys, names.STAGING + tnm), "restating the label")
        if stems := [re.escape(w) for w in label.split("_") if w and w not in _FILLER]:
            namesakes = names.matches(sheet.keys, rf"(.*_)?({'|'.join(stems)})(_.*)?")
            for j in np.flatnonzero(namesakes & (reasons == "")).tolist():
                # A gene such as ESR1 may well split ESR1_status: then the label was cut from it.
                if _cuts(sheet.numbers(j)[rows], labels):
                    leave([j], "restating the label")
    if not sheet.has_ids and sheet.columns[0] == 0 and _counts_up(sheet.numbers(0)):
        leave([0], "identifiers")
    textual = np.zeros(len(reasons), bool)
    for j in np.flatnonzero((sheet.word_counts > 0) & (reasons == "")).tolist():
        text = one_spelling(sheet.text(j))[rows]
        textual[j] = is_text(sheet, j)
        if textual[j] and (why := _text_reason(text, labels)):
            leave([j], why)
        elif (
            not textual[j]
            and set(map(str.lower, text)) <= {"true", "false", ""}
            and _determines(text, labels)
        ):
            leave([j], "restating the label")
    leave(
        _recodes(sheet, rows, labels, np.flatnonzero((reasons == "") & ~textual)),
        "restating the label",
    )

    notes = []
    for why in dict.fromkeys(reasons.tolist()):
        if why not in ("", "-"):
            titles = [sheet.titles[j] for j in np.flatnonzero(reasons == why)]
            notes.append(
                f"left out {counted(len(titles), 'column')} ({why}): {listed(titles, 12)}."
            )
    if (reasons != "").all():
        raise InputError(
            f"{sheet.name} has no feature left; {' '.join(notes) or 'it has only IDs and labels.'}"
            " Give it to --labels, or bring a column back with --keep."
        )
    numeric, words = (np.flatnonzero((reasons == "") & own) for own in (~textual, textual))
    return make_table(sheet, samples, numeric.tolist(), words.tolist()), notes


def _empty(sheet: Sheet, rows: np.ndarray) -> np.ndarray:
    """Columns with no value in these rows."""
    columns = np.flatnonzero(sheet.cells.word_counts(sheet.rows[rows])[sheet.columns] == 0)
    for start in range(0, len(rows), 64):
        if not len(columns):
            break
        columns = columns[np.isnan(sheet.gather(rows[start : start + 64], columns)).all(axis=0)]
    empty = np.zeros(len(sheet.titles), bool)
    empty[columns] = True
    return empty
