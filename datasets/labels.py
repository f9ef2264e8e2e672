"""From a column of text to classes, and from a time and a status to survival classes."""

import re
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets import limits
from oncozoo.datasets.columns import numbers_of
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import number, spelled
from oncozoo.datasets.ids import strings
from oncozoo.datasets.sheet import Sheet
from oncozoo.datasets.words import listed

_NO_LABEL = {"unknown", "?", ".", "not evaluable", "indeterminate", "stage x"}
_RESPONSES = {"yes", "no", "cr", "pr", "sd", "pd"}  # beside these, NE means not evaluable
_NEGATIVE = re.compile(
    r"\b(non?|not|never|without|free|normal|benign|healthy|control|ctrl|adjacent|alive|living"
    r"|censored|false|neg(ative)?|absent|wt|wild ?type|low|early)\b|^non|-$|diseasefree"
)
_POSITIVE = re.compile(
    r"tumou?r|malignan|cancer|carcinoma|abnormal|dead|decease|died|death|event|recur|relapse"
    r"|progress|metasta|mutant|mutated|\b(yes|true|pos(itive)?|present|case|high|late)\b|\+$"
)
_EVENT = re.compile(r"1\b|yes|true|dead|deceased|died|death|event|progress|recur|relapse")
_CENSORED = re.compile(r"0\b|no\b|not\b|false|alive|living|censored|disease ?free")
_ROMAN = {"0": 0, "i": 1, "ii": 2, "iii": 3, "iv": 4, "v": 5}
_STAGE = re.compile(r"((?:stage)?\s*(?:iv|i{1,3}|[0-4]))\s?(?:[abcs]\d?)?", re.IGNORECASE)
_LEVELS = {"low": 0, "intermediate": 1, "medium": 1, "moderate": 1, "high": 2}
_LEVELS |= {"normal": 0, "benign": 1, "malignant": 2}
_PER_YEAR = {"days": 365.25, "weeks": 365.25 / 7, "months": 12.0, "years": 1.0}


def read_labels(sheet: Sheet, column: int) -> np.ndarray:
    """Each row's label, or ""."""
    text = sheet.text(column)
    found = {value.lower() for value in text} - {""}
    absent = _NO_LABEL | ({"ne"} if found - _NO_LABEL - {"ne"} <= _RESPONSES else set())
    absent |= set() if "+" in found else {"-"}
    text = strings(["" if value.lower() in absent else value for value in text])
    if not (sheet.words(column) & (text != "")).any():  # so that 1 and 1.0 are one class
        text = strings([spelled(value) for value in sheet.numbers(column)])
    return text


def fold_stages(labels: np.ndarray) -> np.ndarray:
    """Stage IIIC becomes Stage III."""
    return strings([found[1] if (found := _STAGE.fullmatch(x)) else x for x in labels])


def _natural(name: str) -> tuple[object, ...]:
    """Numbers by value, stages by numeral, low before high, then the alphabet."""
    text = name.casefold()
    if (value := number(text)) is not None and value == value:
        return (0, value)
    if text in _LEVELS:
        return (1, _LEVELS[text])
    text = re.sub(r"\b(iv|i{1,3}|v)(?=[abcs]?\d?\b)", lambda m: str(_ROMAN[m[1]]), text)
    return (2, [int(x) if i % 2 else x for i, x in enumerate(re.split(r"(\d{1,18})", text))])


def ordered(classes: Sequence[str]) -> tuple[str, ...]:
    """Natural order; of two classes, the positive one second."""

    def sign(name: str) -> int:
        text = name.casefold().replace("_", " ")
        return -1 if _NEGATIVE.search(text) else 1 if _POSITIVE.search(text) else 0

    natural = sorted(classes, key=_natural)
    numeric = all(number(name) is not None or _STAGE.fullmatch(name) for name in natural)
    return tuple(sorted(natural, key=sign) if len(natural) == 2 and not numeric else natural)


def check_classes(labels: np.ndarray, where: str) -> None:
    """Refuse measurements and IDs given as labels."""
    found = set(labels) - {""}
    values = [number(label) for label in found]
    numeric = None not in values
    fractional = numeric and any(value % 1 for value in values if value is not None)
    count = int((labels != "").sum())
    if numeric and len(found) > (5 if fractional else 20):
        raise InputError(
            f"{where} holds {len(found)} different numbers, so it is a measurement, not classes. "
            "Cut it into classes or, for survival, give it to --time with --years and a status "
            "column as --label."
        )
    if len(found) > limits.MAX_CLASSES or len(found) > max(count / 2, 4):
        raise InputError(
            f"{where} holds {len(found)} different values ({listed(sorted(found), 3)}) for "
            f"{count} samples. Give --label a column of classes, {limits.MAX_CLASSES} at most."
        )


def _events(sheet: Sheet, column: int, event: str) -> np.ndarray:
    """1 for an event, 0 for a censored patient, NaN for neither."""
    text, title = read_labels(sheet, column), sheet.titles[column]
    found = sorted(set(text) - {""})
    if event:
        meaning = {value: value.casefold() == event.casefold() for value in found}
        clear = any(meaning.values())
    else:
        meaning = {value: not _CENSORED.match(value.lower()) for value in found}
        clear = all(_EVENT.match(v.lower()) or _CENSORED.match(v.lower()) for v in found)
        # Under names such as these, 1 is the event in some studies and its absence in others.
        flags = all(value.lower() in ("0", "1", "yes", "no", "true", "false") for value in found)
        clear &= not (flags and re.search("cens|alive|living|surviv(ed|or)", sheet.keys[column]))
    if not clear:
        raise InputError(
            f"{sheet.name}, column {title!r}: cannot tell which of {listed(found)} is the event. "
            f"Name it, as in --label '{title}={found[-1] if found else 1}'."
        )
    return np.array([meaning.get(value, np.nan) for value in text], float)


def _years(sheet: Sheet, column: int, unit: str) -> np.ndarray:
    key, title = sheet.keys[column], sheet.titles[column]
    stem = key.removesuffix("_time")
    if not unit and f"{stem}_unit" in sheet.keys:  # Xena
        unit = max(sheet.text(sheet.keys.index(f"{stem}_unit")))
    elif not unit and key != stem and "_PATIENT" in sheet.titles:  # Xena's survival tables
        unit = "days"
    stated = re.search(r"(?:^|_)(day|week|month|year)s?(?:_|$)", unit.lower() or key)
    if not stated:
        raise InputError(
            f"{sheet.name}, column {title!r}: the unit of time is not stated. Give it as in "
            f"--time '{title}:months' (days, weeks, months or years)."
        )
    return numbers_of(sheet, column).astype(float) / _PER_YEAR[f"{stated[1]}s"]


def survival_classes(years: float) -> tuple[str, str]:
    span = f"within {years:g} year{'' if years == 1 else 's'}"
    return f"no event {span}", f"event {span}"


def survival_labels(
    sheet: Sheet, status: int, event: str, times: Sequence[tuple[int, str]], years: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, and which rows were censored too early to have one.

    `times` holds (column, unit) pairs: a row takes the first that it has a value in.
    """
    happened = _events(sheet, status, event)
    time = np.full(len(happened), np.nan)
    for column, unit in times:
        time = np.where(np.isnan(time), _years(sheet, column, unit), time)
    time[time < 0] = np.nan
    for value, who in ((0, "censored patients"), (1, "patients with an event")):
        own = time[happened == value]
        if np.isnan(own).sum() > len(own) / 2:
            raise InputError(
                f"{sheet.name}: {np.isnan(own).sum()} of the {len(own)} {who} have no time in "
                f"{listed(sheet.titles[j] for j, _ in times)}. Give both columns, as in "
                "--time days_to_death,days_to_last_followup."
            )
    no_event, within = survival_classes(years)
    labels = strings([""] * len(time))
    labels[(time >= years) & ~np.isnan(happened)] = no_event
    labels[(time <= years) & (happened == 1)] = within
    return labels, (time < years) & (happened == 0)
