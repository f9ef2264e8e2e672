"""What the catalog knows about a cohort."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from oncozoo.datasets.cohort import Cohort


@dataclass(frozen=True)
class Source:
    """A file or folder that a cohort is built from.

    It is downloaded only if both `url` and `sha256` are known. Otherwise the user is told which
    file to put where, in the words of `obtain`.
    """

    path: str  # under ONCOZOO_DATA or the cache, such as "metabric/labels.txt" or "glas"
    url: str = ""
    sha256: str = ""  # of the file, or of the archive
    archive: str = ""  # the name of the zip or tar file that unpacks into the folder `path`
    obtain: str = ""  # a sentence on how to get it by hand


@dataclass(frozen=True)
class Record:
    """A public cohort: its credit, its sources and how to build it from them."""

    name: str
    title: str
    citation: str
    terms: str
    homepage: str
    sources: Mapping[str, Source]
    build: Callable[[Mapping[str, Path]], Cohort]  # takes each source's local path, by its key
