"""Whether a column holds numbers or categories, and a Table made of chosen columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import MISSING_NUMBER, is_number
from oncozoo.datasets.modalities import Table
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.sheet import Sheet

_TRUTH = {"true": 1.0, "false": 0.0}
_WITH_UNIT = re.compile(r"[<>~=$\u20ac\u00a3( -]*\d[\d., ]*(%|\)|-| ?[^\W\d_]{1,6}(/\w+)?)?")
DATE = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}([T ].*)?|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
MOST_CODES = 12  # whole numbers with no more values than this may be the names of categories


def _plain(value: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split()).rstrip(".") or value


def one_spelling(text: np.ndarray) -> np.ndarray:
    """Values that differ only in letter case, blanks or a full stop take the usual spelling."""
    counts = Counter(text)
    usual: dict[str, str] = {}
    chosen = {
        value: usual.setdefault(_plain(value), value)
        for value in sorted(counts, key=lambda value: (-counts[value], value))
    }
    return strings([chosen[value] for value in text])


def _strays(sheet: Sheet, column: int) -> np.ndarray:
    """The samples whose cell cannot stand among numbers."""
    text = sheet.text(column)
    rows = np.flatnonzero(sheet.words(column))
    allowed = MISSING_NUMBER.union(_TRUTH)
    return np.array([i for i in rows if text[i].lower() not in allowed], int)


def is_text(sheet: Sheet, column: int) -> bool:
    """Whether a column holds categories. If not, any word in it is a mistake."""
    if not sheet.word_counts[column] or not len(strays := _strays(sheet, column)):
        return False
    text, numbers = sheet.text(column), sheet.numbers(column)
    words, numbers = text[strays], numbers[~np.isnan(numbers)]
    if len(words) > len(numbers) and all(map(DATE.fullmatch, set(words))):
        return True
    if _are_miswritten_numbers(set(words)):
        return False
    if any(re.fullmatch(r"0\d+", value) for value in text):  # only codes have leading zeros
        return True
    have_one_length = len({len(value) for value in text if value}) == 1
    if have_one_length and len(set(words)) > 2 and all(map(str.isalnum, words)):
        return True  # codes such as 18, 66, J1 and NC
    if len(np.unique(numbers)) > MOST_CODES:  # measurements, unless they are a small minority
        return len(words) > 4 * len(numbers)
    if len(words) >= len(numbers):
        return True
    are_codes = (numbers % 1 == 0).all() and (numbers >= 0).all()
    are_subgrades = all(re.fullmatch(r"\d+[a-zA-Z]|[xX]", word) for word in words)  # 3a, X
    return bool(are_codes and (len(words) > 2 or are_subgrades))


def _are_miswritten_numbers(words: set[str]) -> bool:
    """Whether the words are numbers with the other decimal mark, or with a unit, as "12 mm"."""
    if all(map(is_number, words)):
        return True
    with_units = np.mean([bool(_WITH_UNIT.fullmatch(word)) for word in words]) > 0.9
    # A code such as 3P has no decimal mark, blank or per cent sign.
    measured = any(re.search(r"\d[., ]|%", word) for word in words)
    return bool(len(words) > MOST_CODES and with_units and measured)


def numbers_of(sheet: Sheet, column: int) -> np.ndarray:
    """A column that must hold numbers."""
    numbers, text = sheet.numbers(column), sheet.text(column)
    if len(strays := _strays(sheet, column)):
        value = text[strays[0]]
        fix = "Write a plain number, or leave the cell empty or NA"
        if is_number(value):
            fix = "Use one decimal mark throughout and no thousands separator"
        raise InputError(
            f"{sheet.place(strays[0], column)}: {value[:60]!r} is text in a number column. {fix}."
        )
    for i in np.flatnonzero(sheet.words(column)):
        numbers[i] = _TRUTH.get(text[i].lower(), np.nan)
    return numbers


def make_table(
    sheet: Sheet, samples: np.ndarray, numeric: Sequence[int], textual: Sequence[int]
) -> Table:
    """These columns for these samples. Sample -1 is one that the sheet lacks."""
    columns = np.array(numeric, int)
    values = sheet.gather(samples, columns)
    for j in np.flatnonzero(sheet.word_counts[columns]).tolist():
        values[:, j] = np.append(numbers_of(sheet, columns[j]), np.nan)[samples]
    for extreme in (np.fmax, np.fmin):
        if len(infinite := np.flatnonzero(np.isinf(extreme.reduce(values, axis=0, initial=0)))):
            i = np.flatnonzero(np.isinf(values[:, infinite[0]]))[0]
            raise InputError(
                f"{sheet.place(samples[i], columns[infinite[0]])}: the value is infinite or beyond "
                "3e38. If it is the log of zero, take log(x + 1); otherwise leave the cell empty."
            )
    text = np.empty((len(samples), len(textual)), object)
    for j, column in enumerate(textual):
        text[:, j] = np.append(one_spelling(sheet.text(column)), "")[samples]
    titles = strings(sheet.titles)
    return Table(values, tuple(titles[columns]), text, tuple(titles[list(textual)]))
