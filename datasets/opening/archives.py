"""Zip and tar archives, unpacked inside their folder and inside the limits."""

import atexit
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from functools import cache
from lzma import LZMAError
from pathlib import Path, PureWindowsPath

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.opening.streams import check_unpacked_size, room_to_unpack, signature

ZIP_SIGNATURE = b"PK\x03\x04"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}  # of Office and OpenDocument files
# zipfile raises RuntimeError for a password or an unknown compression method.
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError)


def is_archive(path: Path) -> bool:
    """Whether a file is a zip or tar archive. A workbook is zipped too, but is not one."""
    start = signature(path)
    if not start.startswith(ZIP_SIGNATURE):
        return start[257:262] == b"ustar"
    try:
        with zipfile.ZipFile(path) as archive:
            return _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())
    except _DAMAGE:
        return False  # it may be either, and the reader of workbooks says so


def unpacked(archive: Path) -> Path:
    """Unpack an archive, once, into a temporary folder that lasts until the program ends.

    Args:
        archive: A zip file, or a tar file that may be compressed.

    Returns:
        The folder with the archive's files.

    Raises:
        InputError: It is damaged or too large, or holds a link or a path outside its folder.

    Example:
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     with zipfile.ZipFile(Path(folder, "tiles.zip"), "w") as archive:
        ...         archive.writestr("notes.txt", "stained with H&E")
        ...     (unpacked(Path(folder, "tiles.zip")) / "notes.txt").read_text()
        'stained with H&E'
    """
    status = archive.stat()
    return _unpacked(archive.resolve(), (status.st_mtime_ns, status.st_size))


@cache
def _unpacked(archive: Path, version: tuple[int, int]) -> Path:
    """`version` makes a rewritten archive a new entry."""
    folder = tempfile.mkdtemp(prefix="oncozoo-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        extract(archive, Path(folder))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return Path(folder)


def extract(archive: Path, folder: Path) -> None:
    """Unpack an archive into a folder, and refuse it as `unpacked` does."""
    room, total_size, count = room_to_unpack(), 0, 0

    def check(name: str, size: int, is_link: bool = False) -> None:
        """Each member is checked from its header, before any of it is written."""
        nonlocal total_size, count
        total_size, count = total_size + size, count + 1
        check_unpacked_size(archive, total_size, count, room)
        path = PureWindowsPath(name)  # knows both kinds of slash, and drives
        if is_link or path.anchor or ".." in path.parts:
            raise InputError(
                f"{archive} holds {name!r}, which is a link or lies outside the archive's folder. "
                "Unpack it yourself, if you trust it."
            )

    def checked(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        check(member.name, member.size, member.issym() or member.islnk())
        return tarfile.data_filter(member, destination)

    try:
        if signature(archive).startswith(ZIP_SIGNATURE):
            with zipfile.ZipFile(archive) as zipped:
                for member in zipped.infolist():
                    check(member.filename, member.file_size)
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter=checked)
    except (*_DAMAGE, OSError) as error:
        raise InputError(
            f"{archive} cannot be unpacked: {error}. Fetch it again, or unpack it yourself."
        ) from error
