"""Find a catalog source: a local copy, the cache, or a download from its owner."""

import hashlib
import os
from pathlib import Path

import platformdirs
from filelock import FileLock

from oncozoo.datasets.catalog.record import Source
from oncozoo.datasets.catalog.unpack import unpack
from oncozoo.datasets.errors import InputError

ATTEMPTS = 4
TIMEOUT = 30  # seconds without a byte


def cache_folder() -> Path:
    """ONCOZOO_CACHE, or the user's cache folder."""
    return Path(os.environ.get("ONCOZOO_CACHE") or platformdirs.user_cache_dir("oncozoo"))


def fetch(source: Source) -> Path:
    """The source's local path. Nothing is ever written to ONCOZOO_DATA."""
    cache = cache_folder() / "data"
    local = os.environ.get("ONCOZOO_DATA")
    roots = [Path(local).expanduser(), cache] if local else [cache]
    for root in roots:
        path = root / source.path
        if path.exists():
            return path if source.archive else _checked(path, source)
    file = Path(source.path).with_name(source.archive) if source.archive else Path(source.path)
    target = cache / source.path
    if not any((root / file).exists() for root in roots) and not (source.url and source.sha256):
        raise InputError(
            f"{file.name} cannot be downloaded for you. {_by_hand(source, roots[0] / file)}"
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.exists():  # another process got there first
            return target
        found = next((root / file for root in roots if (root / file).exists()), None)
        if found:
            _checked(found, source)
        else:
            _download(source, cache / file, roots[0] / file)
        if source.archive:
            unpack(found or cache / file, target)
    return target


def _by_hand(source: Source, place: Path) -> str:
    how = source.obtain or f"Download {source.url}."
    unpacked = f", or unpack it into {place.with_name(Path(source.path).name)}"
    return (
        f"{how} Save it as {place}{unpacked if source.archive else ''}. "
        "(ONCOZOO_DATA names the folder of local copies.)"
    )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checked(path: Path, source: Source) -> Path:
    if source.sha256 and (found := _sha256(path)) != source.sha256:
        raise InputError(
            f"{path} is not the file that the catalog describes: its SHA-256 is {found}, not "
            f"{source.sha256}. Remove it to fetch it again, or pass it to --data as your own table."
        )
    return path


def _download(source: Source, target: Path, by_hand: Path) -> None:
    """Continue `target`.part until it is whole, check it, and only then give it its name."""
    import requests

    part = target.with_name(target.name + ".part")
    problem = ""
    for _ in range(ATTEMPTS):
        resumed = part.exists()
        try:
            _continue(source.url, part)
        except requests.HTTPError as error:
            status = 500 if error.response is None else error.response.status_code
            problem = "the owner wants a sign-in" if status in (401, 403) else f"HTTP {status}"
            if status < 500:
                break
        except requests.RequestException as error:
            problem = f"no connection, or a broken one ({type(error).__name__})"
        else:
            if _sha256(part) == source.sha256:
                part.replace(target)
                return
            part.unlink()
            problem = "what arrived has the wrong SHA-256 (a sign-in page, or a changed file)"
            if not resumed:
                break
    raise InputError(f"Could not download {source.url}: {problem}. {_by_hand(source, by_hand)}")


def _continue(url: str, part: Path) -> None:
    import requests
    from tqdm import tqdm

    have = part.stat().st_size if part.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT) as response:
        if have and response.status_code == 416:  # nothing is left to send
            return
        response.raise_for_status()
        if response.status_code != 206:
            have = 0
        length = response.headers.get("Content-Length")
        total = have + int(length) if length else None
        with (
            part.open("ab" if have else "wb") as file,
            tqdm(desc=part.stem, total=total, initial=have, unit="B", unit_scale=True) as bar,
        ):
            for block in response.iter_content(2**16):
                bar.update(file.write(block))
