"""Delimited text, parsed in blocks on two threads while a third reads and unzips.

Arrow's own CSV reader builds an array for each column of each block, which is slow for tens of
thousands of columns. Here a block's cells are one Arrow array, converted in one call.
"""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.cells import EDGE, Cells, keeps_spelling, parse_block, stacked
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.layout import Layout, is_comment, records, sniff
from oncozoo.datasets.formats.selection import Row, Selector
from oncozoo.datasets.opening.text import BLOCK, Text
from oncozoo.datasets.words import counted

THREADS = 2  # more gain little, because reading and unzipping take one thread


@dataclass(frozen=True)
class _Piece:
    """A run of whole rows: as text or, where quotes matter, as cells."""

    content: str | list[Row]
    lines: np.ndarray  # the first line's number or, for cells, each row's
    line_count: int


class _Cutter:
    """Cuts pieces into cells, and refuses rows of the wrong length."""

    def __init__(self, layout: Layout, name: str):
        self.layout, self.name = layout, name
        self.remarks: list[int] = []  # lines of words without a separator

    def wrong_length(self, line: int, count: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: {counted(count, 'cell')} where other rows have "
            f"{self.layout.width}. Give every row one cell per column, empty or NA if missing; "
            "quote cells that hold the separator; and check that the file is whole."
        )

    def _with_values(self, rows: Sequence[Row], lines: np.ndarray) -> list[int]:
        """The positions of the rows that are not empty, comments or remarks."""
        kept, width = [], self.layout.width
        for i, row in enumerate(rows):
            if not any(map(str.strip, row)):
                continue
            if len(row) >= width and not any(map(str.strip, row[width:])):
                kept.append(i)
            elif is_comment(row):
                continue
            elif len(row) == 1 and " " in row[0].strip() and "\n" not in row[0]:
                self.remarks.append(int(lines[i]))
            else:
                raise self.wrong_length(lines[i], len(row))
        return kept

    def cut(self, piece: _Piece) -> tuple[pa.Array, np.ndarray]:
        """The cells of a piece's rows, end to end, and the rows' line numbers."""
        content, lines, layout = piece.content, piece.lines, self.layout
        if isinstance(content, str):
            is_simple = layout.delimiter != " " and not layout.margin
            if is_simple and (flat := _regular(content, layout)) is not None:
                return flat, lines[0] + np.arange(len(flat) // layout.width)
            text = pc.split_pattern(pa.array([content.removesuffix("\n")]), "\n").flatten()
            if layout.delimiter == " ":
                rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
            else:
                rows = pc.split_pattern(text, layout.delimiter)
            lines = lines[0] + np.arange(len(rows))
            whole = pc.list_value_length(rows).to_numpy() == layout.width
            whole &= pc.match_substring_regex(text, r"[^\s,;|]").to_numpy(zero_copy_only=False)
            odd = np.flatnonzero(~whole)
            whole[odd[self._with_values(rows.take(odd).to_pylist(), lines[odd])]] = True
            kept = np.flatnonzero(whole)
        else:
            rows = pa.array(content, pa.list_(pa.string()))
            kept = np.array(self._with_values(content, lines), int)
        return pc.list_slice(rows.take(kept), layout.margin, layout.width).flatten(), lines[kept]


def _unquoted(chunk: str, delimiter: str) -> str | None:
    """The chunk without its quotes, if they protect nothing."""
    if '"' not in chunk:
        return chunk
    parts = chunk.split('"')
    inside = "".join(parts[1::2])
    if len(parts) % 2 == 0 or delimiter in inside or "\n" in inside or '""' in chunk:
        return None
    return "".join(parts)


def _regular(chunk: str, layout: Layout) -> pa.Array | None:
    """The cells of a chunk whose lines are all whole rows, cut in a few array operations."""
    raw = np.frombuffer((chunk if chunk[-1:] == "\n" else chunk + "\n").encode(), np.uint8)
    newlines = raw == ord("\n")
    cuts = newlines | (raw == ord(layout.delimiter))
    ends = np.flatnonzero(cuts)
    last = ends[layout.width - 1 :: layout.width]
    if len(ends) != np.count_nonzero(newlines) * layout.width or not newlines[last].all():
        return None
    starts = np.append(0, last[:-1] + 1)
    if (cuts[starts] | (raw[starts] == ord(" "))).any():  # perhaps an empty row
        return None
    offsets = np.arange(1, -len(ends), -1, dtype=np.int32)
    offsets[0] = 0
    np.add(offsets[1:], ends, out=offsets[1:], dtype=np.int32, casting="unsafe")
    kept = pa.py_buffer(np.packbits(~cuts, bitorder="little"))
    mask = pa.Array.from_buffers(pa.bool_(), len(raw), [None, kept])
    data = pa.array(raw).filter(mask)
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), data.buffers()[1])


def _pieces(text: Text, layout: Layout) -> Iterator[_Piece]:
    characters = 0
    while True:
        before = text.line
        if not (chunk := text.chunk()):
            return
        characters += len(chunk)
        if characters > 2 * BLOCK:  # by now the share read says enough about the whole
            limits.check_text(text.name, characters, text.line * layout.width, text.share_read())
        if (plain := _unquoted(chunk, layout.delimiter)) is not None:
            yield _Piece(plain, np.array([before + 1]), text.line - before)
            continue
        lines, rows, ends = io.StringIO(chunk).readlines(), [], [before]
        for end, row in records(chain(lines, text), layout.delimiter):
            rows.append(row)
            ends.append(before + end)
            if end >= len(lines):
                break
        yield _Piece(rows, np.array(ends[:-1]) + 1, len(rows))


def _with_edges(pieces: Iterable[_Piece]) -> Iterator[tuple[_Piece, bool]]:
    """Each piece, and whether it may hold some of the table's first or last rows."""
    held: deque[_Piece] = deque()
    lines_before = lines_held = 0
    for piece in pieces:
        held.append(piece)
        lines_held += piece.line_count
        while lines_held - held[0].line_count >= EDGE:
            first = held.popleft()
            yield first, lines_before < EDGE
            lines_before += first.line_count
            lines_held -= first.line_count
    yield from ((piece, True) for piece in held)


def _read_rows(
    text: Text, layout: Layout, columns: Sequence[int], named: frozenset[str], above: Sequence[Row]
) -> Grid:
    """These columns of the rows from the text's position on."""
    header, width = layout.header, layout.width - layout.margin
    verbatim = (keeps_spelling(header, named) if header else np.zeros(width, bool))[columns]
    verbatim[0] = True
    is_whole = np.array_equal(columns, np.arange(width))
    cutter, line_numbers = _Cutter(layout, text.name), [np.empty(0, int)]
    # Once glibc has freed an array this large, it keeps the blocks' scratch memory for reuse.
    # Otherwise it returns it after every block, and page faults take a third of the time.
    np.empty(16 * BLOCK, np.uint8)

    def parse(piece: _Piece, at_edge: bool) -> tuple[Cells, np.ndarray]:
        flat, lines = cutter.cut(piece)
        if not is_whole:
            flat = flat.take((np.arange(0, len(flat), width)[:, None] + columns).ravel())
        return parse_block(flat, verbatim, layout.mark, named, at_edge), lines

    def blocks() -> Iterator[Cells]:
        waiting: deque[Future[tuple[Cells, np.ndarray]]] = deque()
        first = [_Piece(list(above), np.zeros(len(above), int), 0)] if above else []
        with ThreadPoolExecutor(THREADS) as pool:
            for task in chain(_with_edges(chain(first, _pieces(text, layout))), [None]):
                if task:
                    waiting.append(pool.submit(parse, *task))
                while len(waiting) > (THREADS if task else 0):
                    cells, lines = waiting.popleft().result()
                    line_numbers.append(lines)
                    yield cells

    cells = stacked(blocks(), len(columns), text.name)
    lines = np.concatenate(line_numbers)
    grid = Grid(text.name, header, cells, lines, notes=list(text.notes))
    if cutter.remarks:
        if min(cutter.remarks) < lines[-1]:  # a remark among the rows may be a damaged row
            raise cutter.wrong_length(min(cutter.remarks), 1)
        grid.notes.append(f"skipped {counted(len(cutter.remarks), 'line')} under the table")
    return grid


def read_text(
    text: Text,
    named: frozenset[str],
    delimiter: str = "",
    above: Sequence[Row] = (),
    select: Selector | None = None,
) -> Grid:
    """The table that starts at or below the text's position. `above` goes before its rows."""
    head = text.head()
    if any("\0" in line for line in head):
        raise InputError(f"{text.name} holds NUL bytes. Remove them, or save it as 'CSV UTF-8'.")
    layout = sniff(head, text.name, named, delimiter)
    selection = select(layout.header, layout.first_rows) if select and layout.header else None
    for _ in range(layout.starts[selection.header_rows if selection else 0]):
        next(text)
    columns = selection.columns if selection else range(layout.width - layout.margin)
    try:
        grid = _read_rows(text, layout, columns, named, above)
    except csv.Error as error:
        raise InputError(
            f"{text.name} has a quote that is never closed. Close or remove it."
        ) from error
    if layout.titles:
        grid.notes.append(f"skipped {counted(layout.titles, 'title or comment line')}")
    if layout.mark == ",":
        grid.notes.append("decimal commas")
    return selection.stamped(grid) if selection else grid
