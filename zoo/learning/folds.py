"""Folds by patient, as pairs of (training, validation) positions."""

from collections.abc import Sequence

import numpy as np

from oncozoo import datasets
from oncozoo.outcomes import outcome_of

Folds = list[tuple[np.ndarray, np.ndarray]]

SEARCH_ROWS = 2000  # enough to rank candidates; more would only slow a search


def split(cohort: datasets.Cohort, samples: np.ndarray, count: int, seed: int) -> Folds:
    """Folds of these samples, balanced by outcome and then by the modalities that they have."""
    outcome = outcome_of(cohort)
    present = [data.present[samples] for data in cohort.modalities.values()]
    by_outcome = outcome.strata(outcome.truth(cohort)[samples])
    _, strata = np.unique([by_outcome, *present], axis=1, return_inverse=True)
    return datasets.folds(strata.ravel(), cohort.groups[samples], count, seed)


def from_numbers(fold: np.ndarray, groups: np.ndarray) -> Folds:
    """The folds of rows that each have a fold number and a patient.

    Rows that all have one number, as those of a rare modality may, are split in two by patient.
    The rows of a single patient cannot be split, and are their own validation rows.
    """
    if len(np.unique(fold)) < 2:
        fold = np.unique(groups, return_inverse=True)[1] % 2
    if len(numbers := np.unique(fold)) < 2:
        return [(np.arange(len(fold)), np.arange(len(fold)))]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in numbers]


def thinned(folds: Folds, seed: int, most: int = SEARCH_ROWS) -> Folds:
    """The folds with at most so many rows on either side."""
    rng = np.random.default_rng(seed)
    return [
        (np.sort(rng.permutation(training)[:most]), np.sort(rng.permutation(validation)[:most]))
        for training, validation in folds
    ]


def out_of_fold(parts: Sequence[np.ndarray], folds: Folds) -> np.ndarray:
    """The folds' validation values, in the order of the rows."""
    order = np.argsort(np.concatenate([validation for _, validation in folds]))
    return np.concatenate(parts)[order]


def fold_views(
    views: Sequence[np.ndarray], targets: np.ndarray, folds: Folds
) -> tuple[np.ndarray, np.ndarray, Folds]:
    """Rows, targets and folds for a search in which each fold has its own view of the rows."""
    shifted = [
        (training + i * len(targets), validation + i * len(targets))
        for i, (training, validation) in enumerate(folds)
    ]
    return np.concatenate(views), np.concatenate([targets] * len(folds)), shifted
