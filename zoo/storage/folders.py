"""Claiming an output folder, so that no run overwrites or mixes with another."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from oncozoo.datasets.errors import InputError
from oncozoo.evaluation.settings import Settings
from oncozoo.storage import format_1
from oncozoo.storage.json_files import as_json, as_record, read_json, write_json

IDENTITY = "run.json"
LOCK = ".lock"
WORK = ".work"  # an unfinished run's stages. It is the only thing that a run ever deletes
PROVENANCE = "provenance.json"
# How a difference is worded where the values are hashes, which would tell the user nothing.
HASHES = {
    "data": "other data",
    "code": "other code in its entry",
    "validated": "another model to validate, or another choice of --align",
}


@dataclass(frozen=True, kw_only=True)
class Identity(Settings):
    """The content of run.json: the call that a folder belongs to."""

    data: str  # the cohort's hash
    code: str | None = None  # a hash of the entry's methods, if it is the user's own
    oracles: list[str] | None = None  # of a comparison
    repeats: int | None = None  # the same
    validated: str | None = None  # of a validation: the model's hash, and whether it was aligned


@dataclass(frozen=True)
class Provenance:
    """What a run's stages depend on besides its identity. It may change between two calls."""

    release: str  # of OncoZoo
    encoders: dict[str, str]  # a hash of the weights, for each image modality


@contextlib.contextmanager
def claim(folder: Path, identity: Identity) -> Iterator[None]:
    """Holds a folder that is new, empty, or has the same `identity`."""
    path = folder / IDENTITY
    if folder.is_file() or (folder.is_dir() and not path.exists() and _contents(folder)):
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
        stored = as_record(read_json(path), Identity, path) if path.exists() else None
        # A run that ended before it did any work, as on bad input, has nothing to protect.
        if stored is None or (_contents(folder) == [IDENTITY] and not _has_stages(folder / WORK)):
            write_json(path, as_json(identity))
        elif changes := _differences(stored, identity):
            raise InputError(
                f"{folder} holds a run with {changes}. Repeat that run's command to resume it, or "
                "give --out a new folder."
            )
        yield
    finally:
        lock.release()


def open_work(folder: Path, provenance: Provenance) -> Path:
    """The folder for a claimed run's stages, unless those in it have another provenance."""
    work = folder / WORK
    path = work / PROVENANCE
    if path.exists() and _has_stages(work):
        stored = as_record(read_json(path), Provenance, path)
        if stored.release != provenance.release:
            raise InputError(
                f"{folder} was begun by OncoZoo {stored.release}, and this is "
                f"{provenance.release}. Finish it with that version, or give --out a new folder."
            )
        if stored.encoders != provenance.encoders:
            raise InputError(
                f"{folder} was begun with another backbone. Set ONCOZOO_BACKBONE or the option "
                "`weights` as they were then, or give --out a new folder."
            )
        return work
    if read_json(folder / IDENTITY).get("format") == 1 and not (folder / "report.html").exists():
        format_1.move_work(folder, work)
        if provenance.encoders:  # it did not record its backbone, so its stages are done again
            close_work(folder)
    write_json(path, as_json(provenance))
    return work


def close_work(folder: Path) -> None:
    """Deletes the stages of a run that has finished."""
    shutil.rmtree(folder / WORK, ignore_errors=True)


def _contents(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir() if not path.name.startswith(".")]


def _has_stages(work: Path) -> bool:
    return any(work.glob("*/"))


def _differences(stored: Identity, wanted: Identity) -> str:
    before, now = asdict(stored), asdict(wanted)
    return "; ".join(
        HASHES.get(key, f"{key} {before[key]!r}, not {value!r}")
        for key, value in now.items()
        if before[key] != value
    )
