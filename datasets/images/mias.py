"""The findings in MIAS's Info.txt, and a patch for each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images.patients import patient_in
from oncozoo.datasets.images.pictures import ImageFile, Patch
from oncozoo.datasets.modalities import Picture

PATCH = 224  # the encoder's side, so that a patch is not resized
_FILM = 1024  # every film's side
_CELL = 16  # the breast's outline is found in cells of this side, which hides scratches
_BRIGHT = 100  # tissue is brighter than this, and the film around it is darker
_LINE = re.compile(
    r"^(mdb\d{3}) +[FGD] +(?:NORM|[A-Z]{4} +([BM])(?: +(\d+) +(\d+)(?: +(\d+))?)?)", re.MULTILINE
)
_LABELS = {"": "normal", "B": "benign", "M": "malignant"}


@dataclass(frozen=True)
class Finding:
    film: str
    number: int  # among the film's findings, from 1
    label: str
    centre: tuple[int, int] | None  # from the top left; the file counts y from the bottom
    radius: int = 0

    @property
    def name(self) -> str:
        return f"{self.film}-{self.number}"

    @property
    def patient(self) -> str:
        return patient_in(self.film) or self.film


def read_findings(listing: Path) -> list[Finding]:
    findings, seen = [], Counter[str]()
    for film, severity, x, y, radius in _LINE.findall(listing.read_text("latin-1")):
        seen[film] += 1
        centre = (int(x), _FILM - int(y)) if x else None
        findings.append(Finding(film, seen[film], _LABELS[severity], centre, int(radius or 0)))
    if not findings:
        raise InputError(f"{listing} lists no film. Unpack the owners' archive again.")
    return findings


def read_circles(listing: Path) -> dict[str, tuple[tuple[int, int, int], ...]]:
    """Each film's lesions as (x, y, radius). A film with a lesion of no place is left out."""
    findings = read_findings(listing)
    unplaced = {f.film for f in findings if f.label != "normal" and not f.centre}
    return {
        film: tuple((*f.centre, f.radius) for f in findings if f.film == film and f.centre)
        for film in {f.film for f in findings} - unplaced
    }


def patch(finding: Finding, film: Picture, findings: Sequence[Finding]) -> Patch:
    """Around the lesion or, for a normal film, where another film of that side has one.

    Points drawn from the whole breast would land on muscle and on the film's edge far more often
    than lesions do, and a model would learn the place.
    """
    source, number = cast(ImageFile, film), int(finding.film[3:])
    places = [f.centre for f in findings if f.centre and int(f.film[3:]) % 2 == number % 2]
    return Patch(source, *(finding.centre or _in_breast(source, places, number)), PATCH)


def _in_breast(film: ImageFile, places: list[tuple[int, int]], seed: int) -> tuple[int, int]:
    """One of the places that lies in this breast, or any point of it if none does."""
    from scipy import ndimage

    # The breast is the largest bright region. The others are labels burnt into the film.
    cells = np.asarray(film.image().convert("L").reduce(_CELL))
    regions, _ = ndimage.label(cells >= min(_BRIGHT, cells.max()))
    breast = np.argwhere(np.bincount(regions[regions > 0]).argmax() == regions.T)
    covered = set(map(tuple, breast.tolist()))
    inside = [(x, y) for x, y in places if (x // _CELL, y // _CELL) in covered]
    x, y = np.random.default_rng(seed).choice(inside or breast * _CELL + _CELL // 2)
    return int(x), int(y)
