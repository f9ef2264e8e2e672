"""Unpack a zip or tar archive, inside its folder and inside the limits."""

import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO

from oncozoo.datasets import limits
from oncozoo.datasets.errors import InputError


def unpack(archive: Path, folder: Path) -> None:
    """Make `folder` from the archive's files. It appears whole or not at all."""
    room = min(limits.MAX_UNPACKED_BYTES, shutil.disk_usage(folder.parent).free)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        staged = Path(scratch) / "files"
        staged.mkdir()
        try:
            for name, content in _files(archive, room):
                (staged / name).parent.mkdir(parents=True, exist_ok=True)
                with content, (staged / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(
                f"{archive} is not a whole zip or tar archive. Download it again."
            ) from error
        staged.replace(folder)


def _files(archive: Path, room: int) -> Iterator[tuple[str, IO[bytes]]]:
    """Each regular file, checked from its header before any of it is written."""
    count = size = 0

    def check(name: str, length: int, link: bool = False) -> None:
        nonlocal count, size
        count, size = count + 1, size + length
        path = PureWindowsPath(name)  # knows both kinds of slash, and drives
        if link or path.anchor or ".." in path.parts:
            raise InputError(
                f"{archive} holds {name!r}, which is a link or lies outside the archive's folder. "
                "Download it again from its owner."
            )
        if size > room or count > limits.MAX_ARCHIVE_FILES:
            raise InputError(
                f"{archive} unpacks to more than {room / 2**30:.1f} GiB (the limit, or the free "
                f"disk space) or {limits.MAX_ARCHIVE_FILES:,} files. Free some space, or check "
                "that it is the right file."
            )

    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            entries = [entry for entry in zipped.infolist() if not entry.is_dir()]
            for entry in entries:
                check(entry.filename, entry.file_size)
            yield from ((entry.filename, zipped.open(entry)) for entry in entries)
        return
    with tarfile.open(archive, "r|*") as tar:
        for member in tar:
            check(member.name, member.size, link=member.issym() or member.islnk())
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, content
