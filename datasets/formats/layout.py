"""Where the table starts in a text file, and how it is written, from the file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import Mark, decimal_mark, is_number, number

Row = list[str]
LOOKED_AT = 40  # columns of each line


@dataclass(frozen=True)
class Layout:
    delimiter: str  # " " stands for any run of blanks
    mark: Mark
    header: Row | None
    skip: int  # lines before the first row of values
    titles: int  # how many of them are titles or comments
    margin: int  # empty columns on the left
    width: int  # margin included


def records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of lines read so far."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def is_comment(row: Row) -> bool:
    return row[0].lstrip().startswith(("#", "!", "```"))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _used(row: Row) -> int:
    """The row's length without its trailing empty cells."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def _rows(lines: list[str], delimiter: str) -> list[tuple[int, Row]]:
    try:
        return [(end, row) for end, row in records(lines, delimiter) if any(map(str.strip, row))]
    except csv.Error:  # a line too long to be one cell
        return []


def _width(rows: list[Row]) -> int:
    """The commonest length, or the longest of several."""
    sizes = Counter(len(row) for row in rows[len(rows) // 3 :] if not is_comment(row))
    return max(sizes, key=lambda size: (sizes[size], size), default=len(rows[-1]))


def _delimiter(lines: list[str]) -> str:
    """The one that cuts the most lines into the same number of cells."""
    if stated := re.match(r'"?sep=(.)"?\s*$', lines[0]):
        return stated[1]
    lines = [line for line in lines if line.strip() and line[0] not in "#!"][:60] or lines
    best, most = "\t", len(lines) / 3
    for delimiter in "\t;,| ":
        if sum(delimiter in line for line in lines) <= most and delimiter != " ":
            continue
        if delimiter == " " and sum(" " in line.strip() for line in lines) < most:
            continue
        rows = [row for _, row in _rows(lines, delimiter)]
        if not rows or (width := _width(rows)) == 1:
            continue
        first = next(i for i, row in enumerate(rows) if len(row) == width)
        fitting = len(lines) - len(rows) + sum(len(row) == width for row in rows)
        fitting += first > 0 and len(rows[first - 1]) == width - 1 > 1  # R's header
        last = [cell for row in rows[len(rows) // 2 :][-10:] for cell in row[:LOOKED_AT]]
        with_commas = [cell for cell in last if "," in cell]
        decimals = sum(map(is_number, with_commas)) > len(with_commas) / 2
        if delimiter == " ":
            if best == "," and decimals:
                return " "
            named_rows = len({row[0] for row in rows}) > len(rows) / 2
            if most > len(lines) / 3 or not (named_rows or any(map(is_number, last))):
                continue
        if fitting > most:
            best, most = delimiter, fitting
            if delimiter in "\t;" and decimals:
                break
    return best


def _is_header(row: Row, body: list[Row], named: frozenset[str]) -> bool:
    """Whether a first row holds names. Numbers can be names too, as sample and Entrez IDs are."""
    keys = names.keys(row)
    if not body:
        return not any(map(is_number, row))
    if any(key in named and not is_number(key) for key in keys[len(row) > 1 :]):
        return True
    if keys[0] and names.matches(keys[:1], f"{names.IDENTIFIER}|{names.FEATURE_AXIS}")[0]:
        return True
    evidence = []  # of each column: does its first cell belong with the others?
    for j in {*range(min(len(row), LOOKED_AT)), len(row) - 1}:
        below = [other[j].strip() for other in body[:60] if j < len(other)]
        below = [cell for cell in below if (value := number(cell)) is None or value == value]
        if below and sum(map(is_number, below)) > len(below) / 2:
            if number(row[j]) is None and not is_number(row[j]):
                evidence.append(False)
            elif is_number(row[j]):
                evidence.append(True)
        elif row[j].strip() in below:
            evidence.append(True)
    if evidence.count(False) * 4 > len(evidence) or not evidence:
        return True
    rest = [cell.strip() for cell in row[1:]]
    if len(set(rest)) < len(rest) or not all(rest):
        return False
    if not keys[0] and all(other[0].strip() for other in body):
        return True
    if not all(map(is_number, rest)):
        return False in evidence
    if False in evidence:
        return True
    fractions = [bool(re.search(r"[.,]\d*[1-9]", c)) for r in body[:20] for c in r[1:LOOKED_AT]]
    return len(rest) > 4 and all(map(str.isdigit, rest)) and sum(fractions) > 0.9 * len(fractions)


def _is_title(row: Row, below: list[Row], width: int, used: int) -> bool:
    filled = _filled(row)
    if _used(row) > width or len(row) < min(width - 1, used):
        return True
    if filled == 1 < used:
        return not (len(row) == 1 and width == 2 and " " not in row[0] and _is_data(below))
    if filled < used and below and _filled(below[0]) > filled and not _is_data(below):
        return filled * 2 <= used or filled <= 2
    return len(row) < used and not _is_data(below)


def _is_data(rows: list[Row]) -> bool:
    return bool(rows) and _filled(rows[0]) > 1 and not _is_header(rows[0], rows[1:], frozenset())


def sniff(lines: list[str], name: str, named: frozenset[str], delimiter: str = "") -> Layout:
    """`named` holds the keys of names that are expected in the header or the first column."""
    delimiter = delimiter or (_delimiter(lines) if lines else ",")
    found = _rows(lines, delimiter)
    if not found:
        raise InputError(f"{name} holds no table. Give a file with one row of values per line.")
    ends, rows = [end for end, _ in found], [row for _, row in found]
    width = _width(rows)
    late = [row for row in rows[len(rows) // 2 :] if len(row) == width] or rows[-1:]
    margin = min(next(j for j, cell in enumerate(row) if cell.strip()) for row in rows)
    used = max(map(_used, late)) - margin
    rows = [row[margin:] for row in rows]
    width -= margin

    start = 0
    while start < len(rows) - 1:
        row, below = rows[start], rows[start + 1 :]
        if is_comment(row):
            # "#sample" may head the columns, and "#1" may be a sample.
            fits = (
                len(row) == width > 1
                and _filled(row) >= used
                and row[0].strip() != "#" * (delimiter == " ")
            )
            sibling = sum(map(is_comment, below)) > 0.8 * len(below)
            if fits and (sibling or (not is_comment(below[0]) and _is_data(below))):
                break
        elif not _is_title(row, below, width, used):
            break
        elif _filled(row) > 2 and all(is_number(cell) for cell in row[1:] if cell.strip()):
            break  # values, though of the wrong length: the reader will say so
        elif len(row) == width and _is_data(below) and any(map(is_number, row)):
            break  # values, mostly missing
        elif len(row) > 2 and _is_data(below) and _filled(row) * 2 > used and delimiter != " ":
            raise InputError(
                f"{name}, line {ends[start]}: the header has {len(row)} names, but the rows have "
                f"{width} cells. Give each column one name, and quote cells that hold "
                f"{delimiter!r}."
            )
        start += 1
    first, body = [cell.strip() for cell in rows[start]], rows[start + 1 :]
    header: Row | None = None
    if len(first) == width - 1 and body:
        trailing = used <= len(first)
        header = [*first, ""] if trailing else ["", *first]
    elif _is_header(first, body, named):
        header = (first + [""] * width)[:width]
    if header is None:
        skip = ends[start - 1] if start else 0
    else:
        # GDC's biotab files follow the header with a second one and a row of CDE_ID:s.
        extra = next((i + 1 for i, row in enumerate(body[:2]) if row[0].startswith("CDE_ID:")), 0)
        skip = ends[start + extra]
    values = rows[start + (header is not None) :]
    cells = (cell.strip() for row in values for cell in row[:: max(1, width // LOOKED_AT)])
    mark = decimal_mark(islice(cells, 2000), delimiter)
    return Layout(delimiter, mark, header, skip, start, margin, width + margin)
