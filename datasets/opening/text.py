"""A file as text, in any common encoding and with any line ends."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.opening.streams import opened_bytes

BLOCK = 3 * 2**18  # bytes; the arrays that parse one block then fit in a core's cache
LONG_LINE = 2000  # characters, from which a search for each line's end beats a look at each byte
HEAD_LINES = 200  # enough to see past a long preamble
FEWEST_HEAD_LINES = 12  # however long they are: a title, a header and some rows
# A table has too few words to tell rarer code pages from these.
_ENCODINGS: tuple[str, ...] = ("cp1252", "gb18030", "cp932", "cp1251", "mac_roman")
# Tables are full of signs, so they look messier than charset-normalizer's default of 0.2 allows.
_MOST_MESS = 0.5
# Only these hold NUL bytes.
_WIDE_ENCODINGS: tuple[str, ...] = ("utf_16", "utf_32", "utf_16_le", "utf_16_be")


def _count_lines(text: str) -> int:
    """Either way is several times as fast as str.count."""
    if (end := text.find("\n")) < LONG_LINE:
        return int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))
    count = 0
    while end >= 0:
        count, end = count + 1, text.find("\n", end + 1)
    return count


class Text:
    """Lines of text that can be looked at before they are taken."""

    def __init__(
        self, blocks: Iterable[str], name: str, share_read: Callable[[], float] = lambda: 1.0
    ):
        self.name, self.share_read = name, share_read
        self.notes: list[str] = []
        self.line = 0  # how many lines have been taken
        self.last_chunk = ""
        self._blocks = iter(blocks)
        self._buffer, self._start = "", 0  # what is not yet taken is _buffer[_start:]

    def _read_block(self) -> bool:
        if (block := next(self._blocks, None)) is None:
            return False
        self._buffer, self._start = self._buffer[self._start :] + block, 0
        return True

    def _line_at(self, offset: int) -> str:
        """The line that starts so far into what is not yet taken, or "" at the end."""
        while True:
            start = self._start + offset
            end = self._buffer.find("\n", start) + 1
            if (end or len(self._buffer)) - start >= limits.MAX_LINE_BYTES:
                raise InputError(
                    f"{self.name} has a line of more than {limits.MAX_LINE_BYTES:,} characters, "
                    "which is the limit. Check that it is a table, or save it with features in "
                    "rows."
                )
            if end or not self._read_block():
                return self._buffer[start : end or None]

    def _take(self, size: int) -> str:
        taken = self._buffer[self._start : self._start + size]
        self._start += size
        self.line += _count_lines(taken)
        return taken

    def head(self) -> list[str]:
        """The next lines, left untaken."""
        lines: list[str] = []
        size = 0
        while len(lines) < HEAD_LINES and (size < BLOCK // 8 or len(lines) < FEWEST_HEAD_LINES):
            if not (line := self._line_at(size)):
                break
            lines.append(line)
            size += len(line)
        return lines

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (line := self._line_at(0)):
            raise StopIteration
        self._start += len(line)
        self.line += 1
        return line

    def chunk(self, stop: str = "") -> str:
        """About a block of whole lines. It ends before a line that starts with `stop`."""
        first_line = self._line_at(0)
        if stop and first_line.startswith(stop):
            return ""
        end = self._buffer.find("\n" + stop, self._start) + 1 if stop else 0
        end = end or self._buffer.rfind("\n") + 1
        chunk = self._take(max(end - self._start, len(first_line)))
        self.last_chunk = chunk if chunk.strip() else self.last_chunk
        return chunk


def _is_wide(block: bytes) -> bool:
    """In UTF-16 every digit and separator has a NUL byte. A stray NUL in UTF-8 is not enough."""
    return block.startswith((codecs.BOM_LE, codecs.BOM_BE)) or block.count(0) > len(block) / 8


def _encoding_of(block: bytes, name: str) -> str:
    """The encoding of bytes that are not UTF-8."""
    from charset_normalizer import from_bytes

    if _is_wide(block):
        candidates, sample, most_mess = _WIDE_ENCODINGS, block, np.inf
    else:  # lines of plain ASCII say nothing, and would hide the few that do
        sample = b"\n".join(line for line in block.splitlines() if not line.isascii())
        candidates, most_mess = _ENCODINGS, _MOST_MESS
    matches = from_bytes(sample, cp_isolation=list(candidates), threshold=most_mess)
    if (best := matches.best()) is None:
        raise InputError(
            f"{name} is neither a known format nor text in a common encoding. Save it as "
            "'CSV UTF-8', xlsx or Parquet."
        )
    # A few accented letters fit many code pages, and Excel's Western one is by far the commonest.
    fits_western = any("cp1252" in match.could_be_from_charset for match in matches)
    return "cp1252" if fits_western else best.encoding


def _decoded(read: Callable[[int], bytes], name: str, notes: list[str]) -> Iterator[str]:
    """Blocks of text. Valid UTF-8 is always read as that; a file may show only late that it is
    something else."""
    decoder: codecs.IncrementalDecoder = codecs.getincrementaldecoder("utf-8")()
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    is_first = only_ascii = True
    while True:
        block = read(BLOCK)
        try:
            if is_first and _is_wide(block):
                raise UnicodeDecodeError("utf-8", block, 0, 1, "too many NUL bytes")
            text = decoder.decode(block, final=not block)
        except UnicodeError as error:
            if not only_ascii or not isinstance(error, UnicodeDecodeError):
                raise InputError(
                    f"{name} mixes encodings, or is cut short. Save it as 'CSV UTF-8'."
                ) from error
            encoding = _encoding_of(error.object, name)
            notes.append(f"encoding {encoding.replace('_', '-')}")
            decoder, only_ascii = codecs.getincrementaldecoder(encoding)(), False
            text = decoder.decode(error.object)
        only_ascii = only_ascii and text.isascii()
        yield line_ends.decode(text.removeprefix("\ufeff") if is_first else text, final=not block)
        if not block:
            return
        is_first = False


@contextmanager
def opened(path: Path) -> Iterator[Text]:
    """The text of a file, which may be compressed. Every line ends in a line feed."""
    with opened_bytes(path) as stream:
        notes: list[str] = []
        text = Text(_decoded(stream.read, str(path), notes), str(path), stream.share_read)
        text.notes = notes
        yield text
