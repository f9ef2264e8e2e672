"""Claiming an output folder, so that no run overwrites or mixes with another."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from oncozoo.datasets.errors import InputError
from oncozoo.storage.json_files import FORMAT, read_json, write_json

IDENTITY = "run.json"
LOCK = ".lock"


def contents(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")]


@contextlib.contextmanager
def claim(folder: Path, identity: dict[str, Any]) -> Iterator[None]:
    """Hold a folder that is new, empty, or has the same `identity`."""
    record = folder / IDENTITY
    if folder.is_file() or (folder.is_dir() and not record.exists() and contents(folder)):
        raise InputError(f"{folder} already holds something else. Give --out a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is using {folder}. Wait for it, or give --out another folder."
        ) from None
    try:
        # A run that ended before it did any work, as on bad input, has nothing to protect.
        if not record.exists() or (
            contents(folder) == [IDENTITY] and read_json(record).keys() >= {"format", "data"}
        ):
            write_json(record, {"format": FORMAT, **identity})
        stored = read_json(record)
        changes = [
            "other data" if key == "data" else f"{key} {stored.get(key)!r}, not {value!r}"
            for key, value in identity.items()
            if stored.get(key) != value
        ]
        if changes:
            raise InputError(
                f"{folder} holds a run with {'; '.join(changes)}. Repeat that run's command to "
                "resume it, or give --out a new folder."
            )
        yield
    finally:
        lock.release()
