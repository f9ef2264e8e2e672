"""From a status column and a time column to events and years of follow-up."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.labelling.classes import NEGATION, read_labels
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.roles.values import numbers_of, one_spelling
from oncozoo.datasets.words import listed

STATUSES = ("censored", "event")
_PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12.0, "year": 1.0}
_FLAGS = {"1": True, "yes": True, "y": True, "true": True}
_FLAGS |= {"0": False, "no": False, "n": False, "false": False}
_DEATH = re.compile(r"dead|deceased|died|death")
_EVENT = re.compile(rf"\b({_DEATH.pattern}|event|progress|recur|relaps|metasta)")
_CENSORED = re.compile(rf"\b(alive|living|censor)|{NEGATION.pattern}")
# Under such titles, 1 is the event in some studies and its absence in others.
_TWO_WAY_TITLE = re.compile(r"cens|alive|living|surviv(ed|or)|survival$|free(_status)?$")


def time_columns(time: str | None) -> list[tuple[str, str]]:
    """The titles and units in --time: "a:days,b" is [("a", "days"), ("b", "days")]."""
    items = [item.strip().rpartition(":") for item in time.split(",")] if time else []
    last_unit = next((unit for title, _, unit in reversed(items) if title), "")
    return [(title, rest) if title else (rest, last_unit) for title, _, rest in items]


def read_events(sheet: Sheet, column: int, named: str) -> tuple[np.ndarray, str]:
    """Each row's status, as one of STATUSES or "", and a sentence on which values are which.

    `named` is what the user wrote after "STATUS=": a value, or several with commas between.
    """
    status, title = one_spelling(read_labels(sheet, column)), sheet.titles[column]
    values = sorted(set(status) - {""})
    events = _named_events(values, named or sheet.grid.stated.events.get(title, ""))
    if not events and not named:
        events = _evident_events(values, title)
    if not events:
        problem = f"no value is {named!r}; they are" if named else "cannot tell which of"
        raise InputError(
            f"{sheet.name}, column {title!r}: {problem} {listed(values)}"
            f"{'' if named else ' is the event'}. Name the event, as in "
            f"--label {shlex.quote(f'{title}=VALUE')}; put commas between several."
        )
    censored = [value for value in values if value not in events]
    meaning = {value: STATUSES[value in events] for value in values}
    sentence = f"The event is {listed(events)}; censored is {listed(censored) or 'no value'}."
    return names.strings([meaning.get(value, "") for value in status]), sentence


def _named_events(values: list[str], named: str) -> list[str]:
    by_spelling = {value.casefold(): value for value in values}
    for wanted in ([named], named.split(",")):
        if all(value.strip().casefold() in by_spelling for value in wanted):
            return [by_spelling[value.strip().casefold()] for value in wanted]
    return []


def _evident_events(values: list[str], title: str) -> list[str]:
    """The values that are events, if their words leave no doubt about any value."""
    if all(value.lower() in _FLAGS for value in values):
        two_way = _TWO_WAY_TITLE.search(names.phrases([title])[0])
        return [] if two_way else [value for value in values if _FLAGS[value.lower()]]
    events = []
    for value in values:
        words = " ".join(names.words(value))  # these outrank a number, as in 0:Dead
        is_event, is_censored = _EVENT.search(words), _CENSORED.search(words)
        if is_event and is_censored and not re.search(r"^\W*\d|^no[nt]?\b|free$", words):
            return []  # such as "alive with recurrence"
        if is_event and is_censored and _DEATH.match(words.lstrip("0123456789 ")):
            return []  # such as "died, tumour free"
        if not (is_event or is_censored):
            return []
        events += [] if is_censored else [value]
    # "Died of disease" and "Died of other causes" may or may not both be the event.
    synonyms = all(_DEATH.fullmatch(value.lower()) for value in events)
    return events if len(events) == 1 or synonyms else []


def read_years(sheet: Sheet, columns: Sequence[tuple[int, str]], status: np.ndarray) -> np.ndarray:
    """Each row's follow-up in years, from the first (column, unit) in which it has a value."""
    years = np.full(len(status), np.nan)
    for column, unit in columns:
        per_year = _PER_YEAR[_unit(sheet, column, unit)]
        years = np.where(np.isnan(years), numbers_of(sheet, column).astype(float) / per_year, years)
    years[(years < 0) | np.isinf(years)] = np.nan
    for value, who in zip(STATUSES, ("censored patients", "patients with an event"), strict=True):
        lacking = np.isnan(years[status == value])
        if lacking.sum() > len(lacking) / 2:
            raise InputError(
                f"{sheet.name}: {lacking.sum()} of the {len(lacking)} {who} have no time in "
                f"{listed(sheet.titles[j] for j, _ in columns)}. Give both columns, as in "
                "--time days_to_death,days_to_last_followup."
            )
    return years


def _unit(sheet: Sheet, column: int, given: str) -> str:
    """The unit that the user, the format or the column's title states."""
    title = sheet.titles[column]
    words = names.words(given or sheet.grid.stated.time_units.get(title, title))
    units = {word.removesuffix("s") for word in words}.intersection(_PER_YEAR)
    if len(units) != 1:
        raise InputError(
            f"{sheet.name}, column {title!r}: the unit of time is not stated. Give it as in "
            f"--time {shlex.quote(f'{title}:UNIT')}, where UNIT is days, weeks, months or years."
        )
    return units.pop()
