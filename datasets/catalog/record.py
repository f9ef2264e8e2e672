"""What the catalog knows about a cohort, and the four ways in which its files arrive.

Each `path` is relative to ONCOZOO_DATA or to the cache, such as "metabric/labels.txt".
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from oncozoo.datasets.cohort import Cohort

Paths = Mapping[str, Path]


@dataclass(frozen=True)
class Download:
    """A file whose address and content are fixed."""

    path: str
    url: str
    sha256: str


@dataclass(frozen=True)
class Folder:
    """Many files under one address."""

    path: str
    url: str
    registry: Path  # a line for each file: its name and its SHA-256


@dataclass(frozen=True)
class Converted:
    """A text table that is made once from downloads in another form, such as R data."""

    path: str  # ends in .csv or .tsv, and then perhaps in .gz
    convert: Callable[..., pd.DataFrame]  # takes the local path of each original
    originals: tuple[Download, ...]


@dataclass(frozen=True)
class Archive:
    """An archive whose hash is not known, so that the user gets it from its owner."""

    path: str  # the folder that it unpacks into
    name: str  # the archive's file name; it is looked for beside that folder
    url: str  # of the archive, or of the page that offers it


Source = Download | Folder | Converted | Archive


@dataclass(frozen=True)
class Record:
    """A public cohort: its credit, its sources and how to build it from them."""

    name: str
    title: str
    citation: str
    terms: str
    homepage: str
    sources: Mapping[str, Source]
    build: Callable[[Paths], Cohort]  # takes each source's local path, by its key


@dataclass(frozen=True)
class Commit:
    """A GitHub repository at one commit, and the local folder for its files."""

    repository: str
    sha: str
    folder: str

    def url(self, path: str) -> str:
        return f"https://raw.githubusercontent.com/{self.repository}/{self.sha}/{quote(path)}"

    def file(self, path: str, sha256: str) -> Download:
        """One of its files, which keeps its name."""
        return Download(f"{self.folder}/{path.rpartition('/')[2]}", self.url(path), sha256)
