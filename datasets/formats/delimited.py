"""Delimited text, read in blocks on two threads while a third unzips."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip, igzip_lib

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Cells, Grid, block, stacked, wanted
from oncozoo.datasets.formats.layout import Layout, Row, is_comment, records, sniff
from oncozoo.datasets.words import counted

BLOCK = 3 * 2**18  # characters
HEAD_LINES = 200
THREADS = 2
_GZIP_ERRORS: Any = (EOFError, igzip_lib.IsalError, igzip.BadGzipFile)  # isal's stubs mistype one
_PROSE = re.compile(r"^[^\t,;]*[A-Za-z:] [A-Za-z]")


class Text:
    """A text stream that can be looked into before it is read."""

    def __init__(self, stream: TextIO, name: str, done: Callable[[], float] = lambda: 1.0):
        self.stream, self.name = stream, name
        self.done = done  # the share of the file that has been read
        self.ahead: deque[str] = deque()
        self.line = 0  # how many lines have been taken
        self.tail = ""  # the last chunk

    def _readline(self) -> str:
        line = self.stream.readline(limits.MAX_LINE_BYTES)
        if len(line) == limits.MAX_LINE_BYTES:
            raise InputError(
                f"{self.name} has a line of more than {limits.MAX_LINE_BYTES:,} characters, which "
                "is the limit. Check that it is a table, or save it with features in rows."
            )
        return line

    def head(self) -> list[str]:
        """The next lines, left unread."""
        size = sum(map(len, self.ahead))
        while len(self.ahead) < HEAD_LINES and (size < BLOCK // 8 or len(self.ahead) < 12):
            if not (line := self._readline()):
                break
            self.ahead.append(line)
            size += len(line)
        return list(self.ahead)

    def __iter__(self) -> "Text":
        return self

    def __next__(self) -> str:
        if not (line := self.ahead.popleft() if self.ahead else self._readline()):
            raise StopIteration
        self.line += 1
        return line

    def chunk(self) -> str:
        """About a block of whole lines."""
        text = "".join([*self.ahead, self.stream.read(BLOCK), self._readline()])
        self.ahead.clear()
        self.line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
        self.tail = text or self.tail
        return text


@contextmanager
def opened(path: Path) -> Iterator[Text]:
    """A UTF-8 file, gzipped or not, with any line ends."""
    try:
        with path.open("rb") as raw:
            size = max(path.stat().st_size, 1)
            binary = igzip.open(raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            stream = io.TextIOWrapper(binary, encoding="utf-8-sig")
            yield Text(stream, str(path), lambda: raw.tell() / size if raw.seekable() else 1.0)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', xlsx or Parquet; unpack it first "
            "if it is an archive."
        ) from error
    except _GZIP_ERRORS as error:
        raise InputError(f"{path} is a damaged or unfinished gzip file. Fetch it again.") from error
    except csv.Error as error:
        raise InputError(f"{path} has a quote that is never closed. Close or remove it.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def _unquoted(chunk: str, delimiter: str) -> str | None:
    """The chunk without its quotes, if they protect nothing."""
    if '"' not in chunk:
        return chunk
    parts = chunk.split('"')
    inside = "".join(parts[1::2])
    if len(parts) % 2 == 0 or delimiter in inside or "\n" in inside or '""' in chunk:
        return None
    return "".join(parts)


def _fitted(rows: Sequence[Row], lines: np.ndarray, layout: Layout, name: str) -> list[int]:
    """The positions of the rows that hold values. Any of another length is an error."""
    kept = []
    for i, row in enumerate(rows):
        if not any(map(str.strip, row)):
            continue
        if len(row) >= layout.width and not any(map(str.strip, row[layout.width :])):
            kept.append(i)
        elif not is_comment(row) and not (len(row) == 1 and _PROSE.search(row[0])):  # a footnote
            raise InputError(
                f"{name}, line {lines[i]}: {counted(len(row), 'cell')} where other rows have "
                f"{layout.width}. Give every row one cell per column, empty or NA if missing; "
                "quote cells that hold the separator; and check that the file is whole."
            )
    return kept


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


def _cells(
    piece: str | list[Row], lines: np.ndarray, layout: Layout, name: str
) -> tuple[pa.Array, np.ndarray]:
    """The cells of a piece's rows, end to end, and the rows' line numbers."""
    if isinstance(piece, str):
        simple = layout.delimiter != " " and not layout.margin
        if simple and (flat := _regular(piece, layout)) is not None:
            return flat, lines[0] + np.arange(len(flat) // layout.width)
        text = pc.split_pattern(pa.array([piece.removesuffix("\n")]), "\n").flatten()
        if layout.delimiter == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(text))
        else:
            rows = pc.split_pattern(text, layout.delimiter)
        lines = lines[0] + np.arange(len(rows))
        whole = pc.list_value_length(rows).to_numpy() == layout.width
        whole &= pc.match_substring_regex(text, r"[^\s,;|]").to_numpy(zero_copy_only=False)
        odd = np.flatnonzero(~whole)
        whole[odd[_fitted(rows.take(odd).to_pylist(), lines[odd], layout, name)]] = True
        kept = np.flatnonzero(whole)
    else:
        rows = pa.array(piece, pa.list_(pa.string()))
        kept = np.array(_fitted(piece, lines, layout, name), int)
    return pc.list_slice(rows.take(kept), layout.margin, layout.width).flatten(), lines[kept]


def _pieces(text: Text, layout: Layout) -> Iterator[tuple[str | list[Row], np.ndarray]]:
    """Chunks of text with their first line's number or, where quotes matter, rows with theirs."""
    characters = 0
    while True:
        before = text.line
        if not (chunk := text.chunk()):
            return
        characters += len(chunk)
        if characters > BLOCK:
            limits.check_text(text.name, characters, text.line * layout.width, text.done())
        if (plain := _unquoted(chunk, layout.delimiter)) is not None:
            yield plain, np.array([before + 1])
            continue
        lines, rows, ends = io.StringIO(chunk).readlines(), [], [before]
        for end, row in records(chain(lines, text), layout.delimiter):
            rows.append(row)
            ends.append(before + end)
            if end >= len(lines):
                break
        yield rows, np.array(ends[:-1]) + 1


def read_text(
    text: Text, named: frozenset[str], delimiter: str = "", above: Sequence[Row] = ()
) -> Grid:
    """The table that starts at or below the stream's position. `above` goes before its rows."""
    head = text.head()
    if any("\0" in line for line in head):
        raise InputError(
            f"{text.name} holds NUL bytes, so it is not UTF-8 text. Save it as 'CSV UTF-8'."
        )
    layout = sniff(head, text.name, named, delimiter)
    for _ in range(layout.skip):
        next(text)
    width = layout.width - layout.margin
    verbatim = wanted(layout.header, named) if layout.header else np.zeros(width, bool)
    verbatim[0] = True
    line_numbers = [np.empty(0, int)]
    # Once glibc has freed an array this large, it keeps the blocks' scratch memory for reuse.
    # Otherwise it returns it after every block, and page faults take a third of the time.
    np.empty(16 * BLOCK, np.uint8)

    def work(piece: str | list[Row], lines: np.ndarray) -> tuple[Cells, np.ndarray]:
        flat, lines = _cells(piece, lines, layout, text.name)
        return block(flat, verbatim, layout.mark, named), lines

    def blocks() -> Iterator[Cells]:
        waiting: deque[Future[tuple[Cells, np.ndarray]]] = deque()
        first = [(list(above), np.zeros(len(above), int))] if above else []
        with ThreadPoolExecutor(THREADS) as pool:
            for piece in chain(first, _pieces(text, layout), [None]):
                if piece:
                    waiting.append(pool.submit(work, *piece))
                while len(waiting) > (THREADS if piece else 0):
                    cells, lines = waiting.popleft().result()
                    line_numbers.append(lines)
                    yield cells

    cells = stacked(blocks(), width, text.name)
    grid = Grid(text.name, layout.header, cells, np.concatenate(line_numbers))
    if layout.titles:
        grid.notes.append(f"skipped {counted(layout.titles, 'title or comment line')}")
    if layout.mark == ",":
        grid.notes.append("decimal commas")
    return grid
