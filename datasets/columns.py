"""Whether a column holds numbers or categories, and a Table made of chosen columns."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import MISSING_NUMBER, is_number
from oncozoo.datasets.ids import strings
from oncozoo.datasets.modalities import Table
from oncozoo.datasets.sheet import Sheet

_TRUTH = {"true": 1.0, "false": 0.0}
_QUANTITY = re.compile(r"[<>~=$\u20ac\u00a3( -]*\d[\d., ]*(%|\)|-| ?[^\W\d_]{1,6}(/\w+)?)?")
DATE = re.compile(
    r"\d{1,4}[-/. ](\d{1,2}|[A-Za-z]{3,9})[-/. ]\d{1,4}([T ].*)?|[A-Za-z]{3,9} \d\d?,? \d{4}"
)
FEW = 12  # whole numbers with no more values than this may be the names of categories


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
    if not sheet.word_counts[column]:
        return False
    if not len(strays := _strays(sheet, column)):
        return False
    text, numbers = sheet.text(column), sheet.numbers(column)
    words, numbers = text[strays], numbers[~np.isnan(numbers)]
    kinds = set(words)
    if len(words) > len(numbers) and all(map(DATE.fullmatch, kinds)):
        return True
    if all(map(is_number, kinds)):  # written with the other decimal mark
        return False
    if len(kinds) > FEW and np.mean([bool(_QUANTITY.fullmatch(kind)) for kind in kinds]) > 0.9:
        return not any(re.search(r"\d[., ]|%", kind) for kind in kinds)  # "12 mm" but not "3P"
    if any(re.fullmatch(r"0\d+", value) for value in text):
        return True
    if len(np.unique(numbers)) > FEW:
        return len(words) > 4 * len(numbers)
    if len(words) >= len(numbers):
        return True
    codes = (numbers % 1 == 0).all() and (numbers >= 0).all()
    return bool(
        codes and (len(words) > 2 or all(re.fullmatch(r"\d+[a-zA-Z]|[xX]", w) for w in kinds))
    )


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
        if len(found := np.flatnonzero(np.isinf(extreme.reduce(values, axis=0, initial=0)))):
            i = np.flatnonzero(np.isinf(values[:, found[0]]))[0]
            raise InputError(
                f"{sheet.place(samples[i], columns[found[0]])}: the value is infinite or beyond "
                "3e38. If it is the log of zero, take log(x + 1); otherwise leave the cell empty."
            )
    text = np.empty((len(samples), len(textual)), object)
    for j, column in enumerate(textual):
        text[:, j] = np.append(one_spelling(sheet.text(column)), "")[samples]
    titles = strings(sheet.titles)
    return Table(values, tuple(titles[columns]), text, tuple(titles[list(textual)]))
