"""Cohorts: readers, catalog, splits and tf.data input."""

from oncozoo.datasets.cohort import Cohort, Images, Table
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.splits import check_folds, folds

__all__ = ["Cohort", "Images", "InputError", "Table", "check_folds", "folds"]
