"""Which images belong together."""

import re
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets.images.pictures import Still
from oncozoo.datasets.modalities import Images

BREAKHIS = re.compile(r"SOB_([BM])_([A-Z]+)[-_](\d+-\d+)[A-Z]*-\d+-\d+", re.IGNORECASE)
_TCGA = re.compile(r"TCGA-[A-Z0-9]{2}-[A-Z0-9]{4}", re.IGNORECASE)
_MIAS = re.compile(r"mdb(\d{3})", re.IGNORECASE)
_DDSM = re.compile(r"(?:Mass|Calc)-(?:Training|Test)_(P_\d{5})")


def patient_in(name: str) -> str | None:
    """The patient in a TCGA, BreakHis, MIAS or CBIS-DDSM name."""
    if match := _TCGA.search(name):
        return match[0].upper()
    if match := BREAKHIS.search(name):
        return match[3]  # the letters after it mark slides of one patient
    if match := _MIAS.search(name):
        return f"mias-{(int(match[1]) + 1) // 2:03d}"  # left and right films come in pairs
    return match[1] if (match := _DDSM.search(name)) else None


def merge_identical(groups: Sequence[str] | np.ndarray, images: Images) -> np.ndarray:
    """Groups joined wherever they share an image, each under the first of its names.

    Images of one plain colour join nobody: they tell nothing, and any patient may have one.
    """
    parent = {group: group for group in groups}

    def root(group: str) -> str:
        while parent[group] != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    first: dict[str, str] = {}
    for group, pictures in zip(groups, images.pictures, strict=True):
        for picture in pictures:
            if not (isinstance(picture, Still) and picture.blank):
                low, high = sorted([root(group), root(first.setdefault(picture.digest(), group))])
                parent[high] = low
    return np.array([root(group) for group in groups], object)
