"""Which cells are numbers, which are missing and which are words."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# The file's decimal mark. "" means that nothing shows it, so "1,234" is not read as a number.
Mark = Literal[".", ",", ""]

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "#n/a", "missing", "--", "'--"}
    | {"---", "not available", "not applicable", "not reported", "not evaluated"}
    | {f"[not {what}]" for what in ("available", "applicable", "evaluated", "reported")}
    | {"[unknown]", "[discrepancy]", "[pending]", "[completed]"}
)
# Missing among numbers, but a value among words: "-" is also a receptor status.
MISSING_NUMBER = frozenset({"-", "\u2013", "\u2014", ".", "?", "none", "unknown", "nd", "n.d."})

FLOAT32_WHOLE = 2**24  # float32 holds every whole number up to this one

_PLAIN = r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_NAME = r"^[A-Za-z][^0-9]*[0-9]"  # no number or missing value starts with a letter and has a digit
_NUMBER = re.compile(rf"\+?{_PLAIN}|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_SPACED = re.compile(r"[-+]?[1-9]\d{0,2}([ '\u2019]\d{3})+(\.\d+)?")
_SWAP = str.maketrans(",.", ".,")
_SWAP_BYTES = bytes.maketrans(b",.", b".,")


def is_missing(cell: str) -> bool:
    """NaT is pandas' missing date, but NAT is normal adjacent tissue."""
    return cell.lower() in MISSING or cell == "NaT"


def number(cell: str, mark: Mark = ".") -> float | None:
    """The cell's value: NaN if it is missing, None if it is a word."""
    cell = cell.strip()
    if is_missing(cell):
        return np.nan
    if cell[0].isalpha() and cell[0] not in "iI":
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if mark == ",":
        cell = cell.translate(_SWAP)
    if _NUMBER.fullmatch(cell):
        return float(cell)
    grouped = _GROUPED.fullmatch(cell) and (mark == "." or "." in cell or cell.count(",") > 1)
    return float(re.sub("[, '\u2019]", "", cell)) if grouped or _SPACED.fullmatch(cell) else None


def is_number(cell: str) -> bool:
    """Whether it is a number under either decimal mark."""
    value = number(cell)
    value = number(cell, ",") if value is None else value
    return value is not None and value == value


def decimal_mark(cells: Iterable[str], delimiter: str) -> Mark:
    """The mark that most of these cells use. Semicolons go with decimal commas."""
    points = commas = 0
    for cell in cells:
        if "." in cell and number(cell, ".") is not None:
            points += cell.lower() not in MISSING and not (
                delimiter == ";" and _GROUPED.fullmatch(cell.translate(_SWAP))
            )
        elif "," in cell and number(cell, ",") is not None:
            commas += delimiter == ";" or not _GROUPED.fullmatch(cell)
    return "," if commas > points else "." if points else ""


def _offsets(cells: pa.Array) -> np.ndarray:
    """Where each cell starts among the array's bytes, and where the last one ends."""
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _parse_distinct(cells: pa.Array, mark: Mark) -> tuple[np.ndarray, np.ndarray]:
    """The values of cells, and which are words. Most are names, which Python need not see."""
    is_name = pc.match_substring_regex(cells, _NAME).to_numpy(zero_copy_only=False)
    others = np.flatnonzero(~is_name)
    parsed = [number(cell, mark) for cell in cells.take(others).to_pylist()]
    values, is_word = np.full(len(cells), np.nan), is_name.copy()
    values[others], is_word[others] = np.array(parsed, np.float64), [x is None for x in parsed]
    return values, is_word


def parse(cells: pa.Array, mark: Mark, slow: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells as float32, and which of them are words.

    Arrow converts whatever starts like a number, in one call. Python sees each distinct
    other cell once, and those at the positions `slow`, which are likely to be names.
    """
    offsets, data = _offsets(cells), cells.buffers()[2]
    filled = offsets[1:] > offsets[:-1]
    words = np.zeros(len(cells), bool)
    if not filled.any():
        return np.full(len(cells), np.nan, np.float32), words
    if mark == ",":
        data = pa.py_buffer(data.to_pybytes().translate(_SWAP_BYTES))
    raw = np.frombuffer(data, np.uint8)
    letters = raw[: offsets[-1]] > ord("9")
    doubtful: slice | np.ndarray = slice(None)
    if np.count_nonzero(letters) < len(cells) // 16:  # then only cells with one need a look
        doubtful = offsets.searchsorted(np.flatnonzero(letters).astype(np.int32), "right") - 1
    first = raw.take(offsets[:-1][doubtful], mode="clip")
    plain = filled
    plain[doubtful] &= (first >= ord("-")) & (first <= ord("9"))
    plain[slow] = False

    def only(valid: np.ndarray) -> pa.Array:
        bits = pa.py_buffer(np.packbits(valid, bitorder="little"))
        return pa.Array.from_buffers(pa.string(), len(cells), [bits, pa.py_buffer(offsets), data])

    try:
        converted = only(plain).cast(pa.float64())
    except pa.ArrowInvalid:
        fits = pc.match_substring_regex(only(plain), f"^{_PLAIN}$").fill_null(False)
        plain = fits.to_numpy(zero_copy_only=False)
        converted = only(plain).cast(pa.float64())
    rest = np.flatnonzero(~plain)
    coded = cells.take(rest).dictionary_encode()
    rest_values, rest_words = _parse_distinct(coded.dictionary, mark)
    codes = coded.indices.to_numpy()
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.frombuffer(converted.buffers()[1], np.float64, len(cells)).astype(np.float32)
        values[rest] = rest_values[codes]
    words[rest] = rest_words[codes]
    return values, words


def codes_among(cells: pa.Array, values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The places of numbers that may be codes, and that float32 does not give back as written.

    Such are 007, 1E5 and a nine-digit record number. `values` are the cells' parsed values.
    """
    chosen = values[places]
    places = places[chosen == np.rint(chosen)]
    if not len(places):
        return places
    offsets, raw = _offsets(cells), np.frombuffer(cells.buffers()[2], np.uint8)
    starts, ends = offsets[places], offsets[places + 1]
    # Three cheap tests leave the regular expression few cells to see.
    first, second = raw[starts], raw.take(starts + 1, mode="clip")
    is_padded = (first <= ord("0")) & (second >= ord("0")) & (first != ord("-"))
    has_exponent = raw[np.maximum(ends - 2, starts)] > ord("9")
    is_long = np.abs(values[places]) >= FLOAT32_WHOLE
    places = places[((is_padded | has_exponent) & (ends - starts > 1)) | is_long]
    is_code = pc.match_substring_regex(cells.take(places), r"^\s*(0\d+|\d{8,}|\d+[eE]\d+)\s*$")
    return places[is_code.to_numpy(zero_copy_only=False)]


def spelled(value: float | np.floating) -> str:
    """A number as people write it: 1, not 1.0."""
    return "" if value != value else np.format_float_positional(value, trim="-")
