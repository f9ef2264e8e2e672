"""A file's bytes, decompressed if it is gzip, bzip2, xz or Zstandard."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xopen import xopen

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError

SIGNATURE_BYTES = 512  # a tar header, which is the longest signature that we look for
COPY_BYTES = 2**20  # large enough that Python's loop costs nothing


@dataclass(frozen=True)
class Stream:
    """An open file. Errors in reading it are InputErrors."""

    read: Callable[[int], bytes]
    share_read: Callable[[], float]  # of the file on disk, from 0 to 1
    is_compressed: bool


@contextmanager
def opened_bytes(path: Path) -> Iterator[Stream]:
    """The content tells the compression, since browsers unzip files and keep their names."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    with os.fdopen(descriptor, "rb") as file, xopen(file, "rb", threads=0) as content:
        size = max(os.fstat(descriptor).st_size, 1)

        def read(count: int) -> bytes:
            try:
                return content.read(count)
            except Exception as error:  # each decompressor has its own kinds of error
                kind = "file" if content is file else "gzip, bzip2 or xz file"
                raise InputError(
                    f"{path} is a damaged or unfinished {kind}. Fetch it again."
                ) from error

        yield Stream(
            read, lambda: file.tell() / size if file.seekable() else 1.0, content is not file
        )


def signature(path: Path) -> bytes:
    """The first bytes, which tell a binary format. A pipe can be read only once, so has none."""
    if not path.is_file():
        return b""
    with opened_bytes(path) as stream:
        return stream.read(SIGNATURE_BYTES)


@contextmanager
def seekable_file(path: Path) -> Iterator[IO[bytes]]:
    """The file itself or, if it is compressed, a temporary plain copy."""
    with opened_bytes(path) as stream:
        if not stream.is_compressed:
            with path.open("rb") as file:
                yield file
            return
        room = room_to_unpack()
        with tempfile.TemporaryFile() as copy:
            while block := stream.read(COPY_BYTES):
                copy.write(block)
                check_unpacked_size(path, copy.tell(), 1, room)
            copy.seek(0)
            yield copy


def room_to_unpack() -> int:
    """The bytes that may be written to the temporary folder."""
    return min(limits.MAX_UNPACKED_BYTES, shutil.disk_usage(tempfile.gettempdir()).free)


def check_unpacked_size(path: Path, size: int, files: int, room: int) -> None:
    if size > room or files > limits.MAX_ARCHIVE_FILES:
        raise InputError(
            f"{path} unpacks to more than {room / 2**30:.1f} GiB (the limit, or the free space in "
            f"{tempfile.gettempdir()}) or {limits.MAX_ARCHIVE_FILES:,} files. Unpack it yourself, "
            "or set TMPDIR to a folder with more room."
        )
