"""Cohorts: readers, catalog, splits and tf.data input.

A source passes through these folders in order, and each imports only those before it: opening,
formats, images, genes, roles, joining, labelling, audit. `assembly` calls them in turn, `catalog`
builds public cohorts with it, and `reading` holds the two functions that users call.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import FeatureBags, Images, Table
from oncozoo.datasets.splits import check_folds, folds

if TYPE_CHECKING:
    from oncozoo.datasets.catalog import CATALOG, load
    from oncozoo.datasets.reading import read, read_inputs

__all__ = [
    "CATALOG",
    "Cohort",
    "FeatureBags",
    "Images",
    "InputError",
    "Table",
    "check_folds",
    "folds",
    "load",
    "read",
    "read_inputs",
]

# These need pandas and Arrow, so they load on first use.
_LATER = {"CATALOG": "catalog", "load": "catalog", "read": "reading", "read_inputs": "reading"}


def __getattr__(name: str) -> Any:
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATER[name]}"), name)
