"""Files that survive `kill -9`."""

import json
import os
import uuid
from pathlib import Path
from typing import Any


class ResumeError(ValueError):
    """A folder holds work that this run cannot continue."""


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    """Replace a file so that a reader finds all of the old content or all of the new.

    Args:
        path: the file. Its folder is made if need be.
        data: the new content.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     write_atomic(Path(folder, "results", "score.txt"), b"0.9")
        ...     Path(folder, "results", "score.txt").read_text()
        '0.9'
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with scratch.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


class Journal:
    """A file of JSON lines that only grows. A line counts once its newline is written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._whole_lines_size = 0  # bytes in whole lines
        self._size = 0  # bytes in the file when we last saw it

    def read(self) -> list[dict[str, Any]]:
        """The whole lines so far. Call this before `append`."""
        data = self.path.read_bytes() if self.path.exists() else b""
        self._size, self._whole_lines_size = len(data), data.rfind(b"\n") + 1
        records = []
        for number, line in enumerate(data[: self._whole_lines_size].splitlines(), 1):
            try:
                records.append(json.loads(line))
            except ValueError:
                raise ResumeError(
                    f"{self.path}, line {number}, is damaged. Delete that line and those after "
                    "it to go on from there, or use another folder."
                ) from None
        return records

    def append(self, record: dict[str, Any]) -> None:
        """Add a line, in place of any that was cut short."""
        line = json.dumps(record, separators=(",", ":")).encode() + b"\n"
        if not self._size:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("ab") as file:
            if file.tell() != self._size:
                raise ResumeError(
                    f"Another search has written to {self.path}. Give each search its own "
                    "`project_name`, or build the tuner again to go on from that file."
                )
            if self._size > self._whole_lines_size:
                file.truncate(self._whole_lines_size)
            file.write(line)
        self._size = self._whole_lines_size = self._whole_lines_size + len(line)
