"""Cohorts: readers, catalog, splits and tf.data input."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.splits import check_folds, folds

if TYPE_CHECKING:
    from oncozoo.datasets.catalog import CATALOG, load
    from oncozoo.datasets.inputs import read_inputs
    from oncozoo.datasets.reading import read

__all__ = [
    "CATALOG",
    "Cohort",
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
_LATER = {"CATALOG": "catalog", "load": "catalog", "read": "reading", "read_inputs": "inputs"}


def __getattr__(name: str) -> Any:
    if name not in _LATER:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATER[name]}"), name)
