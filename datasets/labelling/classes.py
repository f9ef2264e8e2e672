"""From a column of text to classes in order."""

import re
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import number, spelled
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import one_spelling
from oncozoo.datasets.words import left_out, listed

_NO_LABEL = {"unknown", "?", ".", "not evaluable", "indeterminate", "stage x"}
_RESPONSES = {"yes", "no", "cr", "pr", "sd", "pd"}  # beside these, NE means not evaluable
NEGATION = re.compile(r"\b(non?|not|never|without|w/o|free|ned)\b|^non|(?<=[a-z]{4})free\b")
# Of two classes, the one with the later match is positive. A class with no match ranks between
# the negative and the positive ones.
_NEGATIVE = (
    NEGATION,
    re.compile(r"\b(normal|healthy|control|ctrl|adjacent|nat|false|neg(ative)?|absent)\b|-(ve)?$"),
    re.compile(
        r"\b(benign|na?evus|na?evi|adenoma|alive|living|censored|wt|wild ?type|low|early|rd)\b"
    ),
)
_POSITIVE = re.compile(
    r"tumou?r|malignan|cancer|oma\b|abnormal|dead|decease|died|death|event|recur|relapse|progress"
    r"|metasta|mutant|mutated|\b(yes|true|pos(itive)?|present|case|high|late|pcr)\b|\+(ve)?$"
)
_ROMAN = {"0": 0, "i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_STAGE = re.compile(r"((?:stage)?\s*(?:iv|i{1,3}|[0-4]))\s?(?:[abcs]\d?)?", re.IGNORECASE)
_LEVELS = {"low": 0, "intermediate": 1, "medium": 1, "moderate": 1, "high": 2}
_LEVELS |= {"normal": 0, "benign": 1, "malignant": 2}


def read_labels(sheet: Sheet, column: int) -> np.ndarray:
    """Each row's label, or ""."""
    text = sheet.text(column)
    values = {value.lower() for value in text} - {""}
    absent = _NO_LABEL | ({"ne"} if values - _NO_LABEL - {"ne"} <= _RESPONSES else set())
    absent |= set() if "+" in values else {"-"}
    text = strings(["" if value.lower() in absent else value for value in text])
    if not (sheet.words(column) & (text != "")).any():  # so that 1 and 1.0 are one class
        text = strings([spelled(value) for value in sheet.numbers(column)])
    return text


def _natural_rank(name: str) -> tuple[object, ...]:
    """Numbers by value, stages by numeral, low before high, then the alphabet."""
    text = name.casefold()
    if (value := number(text)) is not None and value == value:
        return (0, value)
    if text in _LEVELS:
        return (1, _LEVELS[text])
    text = re.sub(r"\b(iv|i{1,3}|v)(?=[abcs]?\d?\b)", lambda m: str(_ROMAN[m[1]]), text)
    return (2, [int(x) if i % 2 else x for i, x in enumerate(re.split(r"(\d{1,18})", text))])


def _positivity(name: str, other: str) -> int:
    text, other = (x.casefold().replace("_", " ") for x in (name, other))
    if re.fullmatch(rf"(un|in)[- ]?{re.escape(other)}", text):  # untreated, beside treated
        return -len(_NEGATIVE)
    for rank, pattern in enumerate(_NEGATIVE, -len(_NEGATIVE)):
        if pattern.search(text):
            return rank
    return int(bool(_POSITIVE.search(text)))


def ordered(classes: Sequence[str]) -> tuple[str, ...]:
    """Natural order; of two classes, the positive one second."""
    natural = tuple(sorted(classes, key=_natural_rank))
    if len(natural) != 2 or all(number(x) is not None or _STAGE.fullmatch(x) for x in natural):
        return natural
    first, second = natural
    return natural[::-1] if _positivity(first, second) > _positivity(second, first) else natural


def choose_classes(
    labels: np.ndarray, patients: np.ndarray, chosen: Sequence[str], fold_stages: bool, where: str
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """The labels with "" for samples to leave out, the classes in order, and notes on the rest."""
    if fold_stages:
        labels = strings([stage[1] if (stage := _STAGE.fullmatch(x)) else x for x in labels])
    labels = one_spelling(labels)
    present = {name.casefold(): name for name in sorted(set(labels) - {""})}
    if chosen:
        if unknown := [name for name in chosen if name.casefold() not in present]:
            raise InputError(
                f"{where} has no class {listed(unknown)}. Its classes: {listed(present.values())}."
            )
        classes = tuple(dict.fromkeys(present[name.casefold()] for name in chosen))
        why = "of other classes"
    else:
        _check_count(labels, where)
        # A class of one patient cannot be both learned and tested.
        usable = [name for name in present.values() if len(set(patients[labels == name])) > 1]
        classes = ordered(usable if len(usable) > 1 else list(present.values()))
        why = "of classes with a single patient"
    others = [name for name in present.values() if name not in classes]
    outside = np.isin(labels, others)
    notes = left_out(int(outside.sum()), f"{why}: {listed(others)}")
    return np.where(outside, "", labels), classes, notes


def _check_count(labels: np.ndarray, where: str) -> None:
    """Refuse IDs and free text given as labels."""
    values, samples = set(labels) - {""}, int((labels != "").sum())
    if len(values) > limits.MAX_CLASSES or len(values) > max(samples / 2, 4):
        numeric = all(number(value) is not None for value in values)
        raise InputError(
            f"{where} holds {len(values)} different values ({listed(sorted(values), 3)}) for "
            f"{samples} samples. Give --label a column of classes, {limits.MAX_CLASSES} at most."
            + (" If it is a measurement, give --outcome quantity." if numeric else "")
        )
