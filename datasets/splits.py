"""Stratified folds that keep each patient's samples together."""

import numpy as np

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError

QUANTILES = 5  # ranges of a measured label that are spread evenly over the folds


def strata(labels: np.ndarray) -> np.ndarray:
    """What folds are balanced by: the class or status, or the quantile of a measured label."""
    if labels.dtype.kind != "f" or len(np.unique(labels)) <= QUANTILES:
        return labels
    return np.searchsorted(np.quantile(labels, np.arange(1, QUANTILES) / QUANTILES), labels)


def folds(
    labels: np.ndarray, groups: np.ndarray, k: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (training, test) positions of `k` non-empty folds.

    Each class is spread as evenly as whole patients allow. A class with fewer than `k` patients
    is absent from some test sets.
    """
    _, label = np.unique(strata(np.asarray(labels)), return_inverse=True)
    _, group = np.unique(np.asarray(groups), return_inverse=True)
    patients = int(group.max(initial=-1)) + 1
    if not 2 <= k <= patients:
        raise InputError(
            f"Cannot make {k} folds of {patients} patients. Use at least 2 folds, and no more "
            "folds than patients."
        )
    counts = np.zeros((patients, label.max() + 1))
    np.add.at(counts, (group, label), 1)
    order = np.random.default_rng(seed).permutation(patients)
    fold = np.empty(patients, int)
    if patients == len(group):
        fold[order[np.argsort(counts.argmax(axis=1)[order], kind="stable")]] = (
            np.arange(patients) % k
        )
    else:
        # Largest first, each patient goes where its classes are scarcest.
        weights = counts / counts.sum(axis=0) ** 2
        held = np.zeros((k, counts.shape[1]))
        for patient in order[np.argsort(-counts.sum(axis=1)[order], kind="stable")]:
            fold[patient] = np.lexsort((held.sum(axis=1), held @ weights[patient]))[0]
            held[fold[patient]] += counts[patient]
    sample_fold = fold[group]
    return [(np.flatnonzero(sample_fold != i), np.flatnonzero(sample_fold == i)) for i in range(k)]


def check_folds(cohort: Cohort, k: int) -> None:
    """Raise InputError unless each of `k` folds can have a patient of every class, or an event."""
    where = cohort.name or "The cohort"
    if k < 2:
        raise InputError(f"--folds is {k}. Use at least 2.")
    if cohort.outcome != "classes":
        informative = cohort.groups if cohort.time is None else cohort.groups[cohort.labels == 1]
        if (count := len(set(informative))) < k:
            who = "patients" if cohort.time is None else "patients with an event"
            fewer = f"Use --folds {count}, or add" if count >= 2 else "Add"
            raise InputError(f"{where} has {count} {who}, too few for {k} folds. {fewer} patients.")
        return
    patients = {
        name: len(set(cohort.groups[cohort.labels == i])) for i, name in enumerate(cohort.classes)
    }
    present = [name for name, count in patients.items() if count]
    if len(present) < 2:
        has = f"only one class, {present[0]!r}" if present else "no labels"
        raise InputError(f"{where} has {has}. Give --label a column with at least two classes.")
    rarest = min(patients, key=patients.__getitem__)
    if (count := patients[rarest]) < k:
        fewer = f"Use --folds {count}, or merge" if count >= 2 else "Merge"
        raise InputError(
            f"{where} has too few patients for {k} folds: class {rarest!r} has {count}. "
            f"{fewer} that class with another, leave it out, or add patients."
        )
