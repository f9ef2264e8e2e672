"""Cohorts: readers, catalog, splits and tf.data input."""

from oncozoo.datasets.catalog import CATALOG, load
from oncozoo.datasets.cohort import Cohort, Images, Table
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.reading import read, read_inputs
from oncozoo.datasets.splits import check_folds, folds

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
