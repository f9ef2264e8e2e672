"""Zip and tar archives, unpacked inside their folder and inside the limits."""

import atexit
import shutil
import tarfile
import tempfile
import zipfile
from pathlib import Path


def is_archive(path: Path) -> bool:
    """Whether a file is a zip or tar archive, and not a workbook."""
    if not path.is_file():
        return False
    if not zipfile.is_zipfile(path):
        return tarfile.is_tarfile(path)
    with zipfile.ZipFile(path) as archive:
        return {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def unpacked(archive: Path) -> Path:
    """A temporary folder with the archive's files. It lasts until the program ends."""
    folder = Path(tempfile.mkdtemp(prefix="oncozoo-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    shutil.unpack_archive(
        archive, folder, **({} if zipfile.is_zipfile(archive) else {"filter": "data"})
    )
    return folder
