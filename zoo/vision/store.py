"""Arrays on disk by key: written whole or not at all, checked when read, and bounded in size."""

import contextlib
import io
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np

MAX_BYTES = 4 * 2**30


class Store:
    """A cache. Where the disk is full or read-only it keeps nothing, and the work is done again."""

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._room: int | None = None

    def get(self, key: str) -> np.ndarray | None:
        path = self.folder / key
        try:
            data = path.read_bytes()
        except OSError:
            return None
        if len(data) <= 4 or data[:4] != _checksum(data[4:]):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return np.load(io.BytesIO(data[4:]))

    def put(self, key: str, values: np.ndarray) -> None:
        if values.nbytes > self.max_bytes // 16:
            return
        np.save(buffer := io.BytesIO(), values)
        data = buffer.getbuffer()
        size = len(data) + 4
        with contextlib.suppress(OSError):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds patients' images
            if self._room is None or self._room < size:
                self._room = self._trim()
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
                file.writelines([_checksum(data), data])
            os.replace(file.name, self.folder / key)
            self._room -= size

    def _trim(self) -> int:
        """Removes the files unused for longest until an eighth is free. Returns the free bytes."""
        files = sorted(
            ((f.stat(), f) for f in os.scandir(self.folder)), key=lambda f: f[0].st_mtime
        )
        room = self.max_bytes - sum(status.st_size for status, _ in files)
        for status, file in files:
            if room >= self.max_bytes // 8:
                break
            Path(file).unlink(missing_ok=True)
            room += status.st_size
        return room


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)
