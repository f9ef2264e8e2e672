"""The findings in MIAS's Info.txt, and a patch for each."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from PIL import ImageFilter

from oncozoo.datasets.cohort import Picture
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images.patients import patient_in
from oncozoo.datasets.images.pictures import ImageFile, Patch

PATCH = 224
_FILM = 1024
_CELL = 16
_BRIGHT = 100
_LINE = re.compile(
    r"^(mdb\d{3}) +[FGD] +(?:NORM|[A-Z]{4} +([BM])(?: +(\d+) +(\d+))?)", re.MULTILINE
)
_LABELS = {"": "normal", "B": "benign", "M": "malignant"}


@dataclass(frozen=True)
class Finding:
    film: str
    number: int  # among the film's findings, from 1
    label: str
    centre: tuple[int, int] | None  # from the top left; the file counts y from the bottom

    @property
    def name(self) -> str:
        return f"{self.film}-{self.number}"

    @property
    def patient(self) -> str:
        return patient_in(self.film) or self.film


def read_findings(listing: Path) -> list[Finding]:
    findings, seen = [], Counter[str]()
    for film, severity, x, y in _LINE.findall(listing.read_text("latin-1")):
        seen[film] += 1
        centre = (int(x), _FILM - int(y)) if x else None
        findings.append(Finding(film, seen[film], _LABELS[severity], centre))
    if not findings:
        raise InputError(f"{listing} lists no film. Unpack the owners' archive again.")
    return findings


def patch(finding: Finding, film: Picture) -> Patch:
    """Around the lesion, or for a normal film around a fixed random point of bright tissue."""
    source = cast(ImageFile, film)
    return Patch(source, *(finding.centre or _tissue(source, int(finding.film[3:]))), PATCH)


def _tissue(film: ImageFile, seed: int) -> tuple[int, int]:
    # The darkest cell nearby must be bright too, which passes over labels burnt into the film.
    cells = np.asarray(film.image().convert("L").reduce(_CELL).filter(ImageFilter.MinFilter(5)))
    row, column = np.random.default_rng(seed).choice(
        np.argwhere(cells >= min(_BRIGHT, cells.max()))
    )
    return int(column) * _CELL + _CELL // 2, int(row) * _CELL + _CELL // 2
