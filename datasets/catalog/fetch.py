"""Find a catalog source: a local copy, the cache, or a download from its owner."""

import hashlib
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from oncozoo.datasets.catalog.record import Archive, Converted, Download, Folder, Source
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.opening.archives import extract

RETRIES = 2  # of a broken download; pooch waits a second longer before each
_ABOUT_COPIES = "(ONCOZOO_DATA names the folder of local copies.)"


def cache_folder() -> Path:
    """ONCOZOO_CACHE, or the user's cache folder."""
    return Path(os.environ.get("ONCOZOO_CACHE") or platformdirs.user_cache_dir("oncozoo"))


def fetch(source: Source) -> Path:
    """The source's local path. Nothing is ever written to ONCOZOO_DATA.

    Raises:
        InputError: It cannot be had. The message says which file to put where.
    """
    if (local_copy := _local_copy(source.path)) is not None:
        if isinstance(source, Download):
            _check_hash(local_copy, source.sha256)
        return local_copy
    cached = _cached(source.path)
    if isinstance(source, Download):
        _download(source)
    elif isinstance(source, Folder):
        for name, sha256 in map(str.split, source.registry.read_text().splitlines()):
            _download(Download(f"{source.path}/{name}", f"{source.url}/{name}", sha256))
    elif not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{cached}.lock"):
            if not cached.exists():  # another process may have made it meanwhile
                _make(source)
    return cached


def _cached(path: str) -> Path:
    return cache_folder() / "data" / path


def _user_place(path: str) -> Path:
    """Where the user puts a file."""
    folder = os.environ.get("ONCOZOO_DATA")
    return Path(folder).expanduser() / path if folder else _cached(path)


def _local_copy(path: str) -> Path | None:
    place = _user_place(path)
    return place if place != _cached(path) and place.exists() else None


def _check_hash(path: Path, sha256: str) -> None:
    with path.open("rb") as file:
        actual = hashlib.file_digest(file, "sha256").hexdigest()
    if actual != sha256:
        raise InputError(
            f"{path} is not the file that the catalog describes: its SHA-256 is {actual}, not "
            f"{sha256}. Remove it to fetch it again, or pass it to --data as your own table."
        )


def _download(source: Download) -> None:
    """Put the file in the cache, unless it is there with the right hash."""
    with warnings.catch_warnings():  # in a notebook, its progress bars ask for ipywidgets
        warnings.filterwarnings("ignore", "IProgress not found")
        import pooch

    target = _cached(source.path)
    store = pooch.Pooch(
        target.parent, "", {target.name: source.sha256}, {target.name: source.url}, RETRIES
    )
    try:
        store.fetch(target.name)
    except (OSError, ValueError) as error:  # the errors of requests are OSErrors
        wrong_hash = "what arrived has the wrong SHA-256 (a sign-in page, or a changed file)"
        cause = error if isinstance(error, OSError) else wrong_hash
        raise InputError(
            f"Could not download {source.url}: {cause}. Download it yourself, and save it as "
            f"{_user_place(source.path)}. {_ABOUT_COPIES}"
        ) from error


@contextmanager
def _staged(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` once it is whole."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        yield (staged := Path(scratch, target.name))
        staged.replace(target)


def _make(source: Converted | Archive) -> None:
    if isinstance(source, Archive):
        _unpack(source)
        return
    table = source.convert(*map(fetch, source.originals))
    with _staged(_cached(source.path)) as file:
        table.to_csv(file, sep="\t" if ".tsv" in file.suffixes else ",", index=False)


def _unpack(source: Archive) -> None:
    path = Path(source.path).with_name(source.name).as_posix()
    archive = _local_copy(path) or _cached(path)
    if not archive.exists():
        raise InputError(
            f"{source.name} cannot be downloaded for you. Get it from {source.url}, and save it as "
            f"{_user_place(path)}, or unpack it into {_user_place(source.path)}. {_ABOUT_COPIES}"
        )
    with _staged(_cached(source.path)) as folder:
        extract(archive, folder)
