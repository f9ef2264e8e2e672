"""Which images belong together."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from oncozoo.datasets.formats.barcodes import read_barcode

_BREAKHIS = re.compile(r"SOB_([BM])_([A-Z]+)[-_](\d+-\d+)[A-Z]*-\d+-\d+", re.IGNORECASE)
_MIAS = re.compile(r"mdb(\d{3})", re.IGNORECASE)
_DDSM = re.compile(r"(?:Mass|Calc)-(?:Training|Test)_(P_\d{5})")


def patient_in(name: str) -> str | None:
    """The patient in a barcode, or in a BreakHis, MIAS or CBIS-DDSM name, anywhere in a path."""
    for part in PurePath(name).parts:
        if barcode := read_barcode(part) or read_barcode(PurePath(part).stem):
            return barcode.patient
    if match := _BREAKHIS.search(name):
        return match[3]  # the letters after it mark slides of one patient
    if match := _MIAS.search(name):
        return f"mias-{(int(match[1]) + 1) // 2:03d}"  # left and right films come in pairs
    return match[1] if (match := _DDSM.search(name)) else None


def breakhis_class(name: str) -> str:
    """The class that a BreakHis file name states, or "" for another name."""
    match = _BREAKHIS.search(name)
    return {"B": "benign", "M": "malignant"}[match[1].upper()] if match else ""


def merge_groups(groups: Sequence[str] | np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Each sample's group once the two groups of each pair of samples are one.

    A merged group takes the first of its names in alphabetical order.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    names, codes = np.unique(np.array(groups, object), return_inverse=True)
    links = coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), (len(names),) * 2)
    _, components = connected_components(links, directed=False)
    _, firsts = np.unique(components, return_index=True)
    return names[firsts[components[codes]]]
