"""Each sample's hospital, batch or study, where the sources say it."""

from collections.abc import Sequence

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.audit.patients import Column
from oncozoo.datasets.formats.barcodes import read_barcode
from oncozoo.datasets.roles.values import one_spelling

# "tumour_site" and "primary_site" are places in the body.
_SITE = (
    r"((tissue_source|source|study|clinical|collection|sequencing|scan|array)_)?"
    r"(site|cent(er|re)|hospital|institution|lab|laboratory|batch|plate|study|cohort|dataset)"
    r"(_(id|code|name|number|no))?"
)
LEAST_KNOWN = 0.8  # share of the samples that must have a site
FEWEST_PER_SITE = 3  # samples on average; with fewer, the column names something else


def site_columns(phrases: Sequence[str]) -> list[int]:
    """The positions of the titles that name a site."""
    return np.flatnonzero(names.matches(phrases, _SITE)).tolist()


def known_sites(
    patients: np.ndarray, columns: Sequence[Column]
) -> tuple[np.ndarray | None, list[str]]:
    """The sites that a column or TCGA's barcodes give, and a note on where they came from."""
    titled = site_columns(names.phrases(column.title for column in columns))
    choices = [(columns[i].values, columns[i].title) for i in titled]
    barcodes = [read_barcode(patient) for patient in patients]
    choices.append((names.strings([b.site if b else "" for b in barcodes]), "the barcodes"))
    for values, origin in choices:
        sites = one_spelling(values)
        count = len(set(sites) - {""})
        if (sites != "").mean() >= LEAST_KNOWN and 2 <= count <= len(sites) / FEWEST_PER_SITE:
            return np.where(sites == "", "unknown", sites), [f"Sites: {count}, from {origin}."]
    return None, []
