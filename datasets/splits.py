"""Stratified folds that keep each patient's samples together."""

import numpy as np

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError


def folds(
    labels: np.ndarray, groups: np.ndarray, k: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The (training, test) positions of `k` non-empty folds.

    Each class is spread as evenly as whole patients allow. A class with fewer than `k` patients
    is absent from some test sets.
    """
    _, label = np.unique(np.asarray(labels), return_inverse=True)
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
    own = fold[group]
    return [(np.flatnonzero(own != i), np.flatnonzero(own == i)) for i in range(k)]


def check_folds(cohort: Cohort, k: int) -> None:
    """Raise InputError unless every class has a patient for each of `k` folds."""
    where = cohort.name or "The cohort"
    if k < 2:
        raise InputError(f"--folds is {k}. Use at least 2.")
    patients = {
        name: len(set(cohort.groups[cohort.labels == i])) for i, name in enumerate(cohort.classes)
    }
    found = [name for name, count in patients.items() if count]
    if len(found) < 2:
        has = f"only one class, {found[0]!r}" if found else "no labels"
        raise InputError(f"{where} has {has}. Give --label a column with at least two classes.")
    rarest = min(patients, key=patients.__getitem__)
    if (count := patients[rarest]) < k:
        fewer = f"Use --folds {count}, or merge" if count >= 2 else "Merge"
        raise InputError(
            f"{where} has too few patients for {k} folds: class {rarest!r} has {count}. "
            f"{fewer} that class with another, leave it out, or add patients."
        )
