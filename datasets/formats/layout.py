"""Where the table starts in a text file, and how it is written, from the file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import Mark, decimal_mark, is_missing, is_number
from oncozoo.datasets.formats.selection import Row

# The first cells say as much about a table's layout as all of them would.
COLUMNS_SEEN, ROWS_SEEN = 40, 60
FIRST_ROWS = 4  # a format's header has at most three rows, and one row of values follows


@dataclass(frozen=True)
class Layout:
    delimiter: str  # " " stands for any run of blanks
    mark: Mark
    header: Row | None
    first_rows: list[Row]  # under the header
    starts: list[int]  # how many lines stand before each of them, and before the next
    titles: int  # lines of titles or comments above the table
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
    numbered = records(lines, delimiter)
    if delimiter != " " and not any('"' in line for line in lines):  # much faster on long lines
        numbered = enumerate((line.rstrip("\n").split(delimiter) for line in lines), start=1)
    try:
        return [(end, row) for end, row in numbered if any(map(str.strip, row))]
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
    lines = [line for line in lines if line.strip() and line[0] not in "#!"][:ROWS_SEEN] or lines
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
        last = [cell for row in rows[len(rows) // 2 :][-10:] for cell in row[:COLUMNS_SEEN]]
        with_commas = [cell for cell in last if "," in cell.rstrip(",")]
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


def _fits_columns(row: Row, body: list[Row]) -> list[bool]:
    """For each column that shows it, whether the row's cell is of the kind of those below."""
    fits = []
    for j in {*range(min(len(row), COLUMNS_SEEN)), len(row) - 1}:
        below = [other[j].strip() for other in body[:ROWS_SEEN] if j < len(other)]
        below = [cell for cell in below if not is_missing(cell)]
        if sum(map(is_number, below)) > len(below) / 2:
            if not is_missing(row[j].strip()):
                fits.append(is_number(row[j]))
        elif row[j].strip() in below:
            fits.append(True)
        elif below and not is_missing(row[j].strip()) and row.count(row[j]) > 2:
            fits.append(False)  # a title such as "call", which each sample has
    return fits


def _are_numbered_names(cells: Row, body: list[Row]) -> bool:
    """Whether these are whole numbers, such as Entrez IDs, above rows of fractions.

    Five whole numbers by chance, where nine values in ten are fractions, happen once in 100,000.
    """
    below = [cell for row in body[:20] for cell in row[1:COLUMNS_SEEN]]
    fractions = sum(bool(re.search(r"[.,]\d*[1-9]", cell)) for cell in below)
    return len(cells) >= 5 and all(map(str.isdigit, cells)) and fractions > 0.9 * len(below)


def _names_an_axis(cell: str) -> bool:
    """Whether it is a title such as "sample" or "gene"."""
    key = names.key(cell)
    return bool(key and names.matches([key], f"{names.IDENTIFIER}|{names.FEATURE_AXIS}")[0])


def _is_header(row: Row, body: list[Row], named: frozenset[str]) -> bool:
    """Whether a row names the columns: it has a name that we expect, or is unlike the rest."""
    if not body:
        return not any(map(is_number, row))
    corner, *keys = names.keys(row)
    if any(key in named and not is_number(key) for key in keys or [corner]):
        return True
    if _names_an_axis(row[0]):
        return True
    fits = _fits_columns(row, body)
    # One misfit among many may be a typing mistake in a row of values.
    if not fits or fits.count(False) > len(fits) / 4:
        return True
    rest = [cell.strip() for cell in row[1:]]
    if len(set(rest)) < len(rest) or not all(rest):  # names are all there, and all different
        return False
    is_only_empty_corner = not corner and all(other[0].strip() for other in body)
    return is_only_empty_corner or not all(fits) or _are_numbered_names(rest, body)


def _starts_with_values(rows: list[Row]) -> bool:
    return bool(rows) and _filled(rows[0]) > 1 and not _is_header(rows[0], rows[1:], frozenset())


def _is_title(row: Row, below: list[Row], width: int, used: int) -> bool:
    """Whether a row has another shape than the table, whose rows fill `used` of `width` cells."""
    filled = _filled(row)
    if _used(row) > width or len(row) < min(width - 1, used):
        return True
    if filled == 1 < used:
        # Above row names and one column, R writes no corner and pandas an empty one.
        if width == 2 and not row[0].strip():
            return _names_an_axis(below[0][0])
        is_r_header = len(row) == 1 and width == 2 and " " not in row[0]
        return not (is_r_header and _starts_with_values(below))
    # A shorter row is a title only if the header is still to come.
    if filled < used and below and _filled(below[0]) > filled and not _starts_with_values(below):
        return filled * 2 <= used or filled <= 2
    return len(row) < used and not _starts_with_values(below)


def _starts_table(row: Row, below: list[Row], width: int, used: int, delimiter: str) -> bool:
    """Whether a row is the header or the first row of values, and not a title or a comment."""
    if is_comment(row):  # "#sample" may head the columns, and "#1" may be a sample
        is_bare_mark = delimiter == " " and row[0].strip() == "#"
        if not (len(row) == width > 1 and _filled(row) >= used) or is_bare_mark:
            return False
        is_usual = sum(map(is_comment, below)) > 0.8 * len(below)
        return is_usual or (not is_comment(below[0]) and _starts_with_values(below))
    if not _is_title(row, below, width, used):
        return True
    # Values are never skipped as a title, though many are missing or their row's length is wrong.
    if _filled(row) > 2 and all(is_number(cell) for cell in row[1:] if cell.strip()):
        return True
    return len(row) == width and _starts_with_values(below) and any(map(is_number, row))


def sniff(lines: list[str], name: str, named: frozenset[str], delimiter: str = "") -> Layout:
    """`named` holds the keys of names that are expected in the header or the first column."""
    delimiter = delimiter or (_delimiter(lines) if lines else ",")
    if not (numbered := _rows(lines, delimiter)):
        raise InputError(f"{name} holds no table. Give a file with one row of values per line.")
    ends, rows = [end for end, _ in numbered], [row for _, row in numbered]
    width = _width(rows)
    late = [row for row in rows[len(rows) // 2 :] if len(row) == width] or rows[-1:]
    margin = min(next(j for j, cell in enumerate(row) if cell.strip()) for row in rows)
    used = max(map(_used, late)) - margin
    rows = [row[margin:] for row in rows]
    width -= margin

    start = 0
    while start < len(rows) - 1:
        row, below = rows[start], rows[start + 1 :]
        if _starts_table(row, below, width, used, delimiter):
            break
        is_like_header = len(row) > 2 and _filled(row) * 2 > used and not is_comment(row)
        if is_like_header and delimiter != " " and _starts_with_values(below):
            raise InputError(
                f"{name}, line {ends[start]}: the header has {len(row)} names, but the rows have "
                f"{width} cells. Give each column one name, and quote cells that hold "
                f"{delimiter!r}."
            )
        start += 1
    first, body = [cell.strip() for cell in rows[start]], rows[start + 1 :]
    header: Row | None = None
    if len(first) == width - 1 and body:  # the rows end in a separator, or R wrote no corner
        header = [*first, ""] if used <= len(first) else ["", *first]
    elif _is_header(first, body, named):
        header = (first + [""] * width)[:width]
    top = start + (header is not None)
    first_rows = [
        list(map(str.strip, row[:width])) + [""] * (width - len(row))
        for row in rows[top : top + FIRST_ROWS]
    ]
    step = max(1, width // COLUMNS_SEEN)
    cells = (cell.strip() for row in rows[top:] for cell in row[::step])
    mark = decimal_mark(islice(cells, COLUMNS_SEEN * ROWS_SEEN), delimiter)
    return Layout(
        delimiter, mark, header, first_rows, [0, *ends][top:], start, margin, width + margin
    )
