"""Find columns that restate the label."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from oncozoo.datasets.roles.sheet import Sheet

FEWEST_ROWS = 12  # with fewer, a column matches the label by chance
NEARLY = 0.98  # a copy of the label may have a few slips
LEAST_FILLED = 0.2  # of the rows, for a column to be compared with the label
SCREENED_ROWS = 16  # of each class, in a first pass over every column

Test = Callable[[np.ndarray, np.ndarray, float], bool]  # of a column, labels and their agreement


def predicts(values: np.ndarray, targets: np.ndarray, agreement: float) -> bool:
    """Whether each value's commonest target is right for this share of every target's rows."""
    value_codes, target_codes = pd.factorize(values)[0], pd.factorize(targets)[0]
    shape = value_codes.max(initial=0) + 1, target_codes.max(initial=0) + 1
    if len(values) < max(FEWEST_ROWS, 4 * shape[0]) or not 2 <= shape[1] <= len(values) / 2:
        return False
    counts = np.zeros(shape)
    np.add.at(counts, (value_codes, target_codes), 1)
    right = counts.argmax(axis=1)[value_codes] == target_codes
    return bool((np.bincount(target_codes, right) >= agreement * np.bincount(target_codes)).all())


def text_restates(text: np.ndarray, labels: np.ndarray, agreement: float) -> bool:
    """Whether the text gives the class, also by being empty, or the class gives the text."""
    if predicts(text, labels, agreement):
        return True
    filled = text != ""
    if filled.mean() < LEAST_FILLED:
        return False
    text, labels = text[filled], labels[filled]
    return predicts(text, labels, agreement) or predicts(labels, text, agreement)


def numbers_restate(numbers: np.ndarray, labels: np.ndarray, agreement: float) -> bool:
    """Whether there is one value for each class, as in the label's code or its dummies."""
    filled = ~np.isnan(numbers)
    return filled.mean() >= LEAST_FILLED and predicts(labels[filled], numbers[filled], agreement)


def constant_in_classes(
    sheet: Sheet, rows: np.ndarray, labels: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """The columns that are nearly constant in a few rows of each class, and differ between them."""
    varies, medians = np.zeros(len(columns), bool), []
    for label in np.unique(labels):
        values = np.sort(sheet.gather(rows[labels == label][:SCREENED_ROWS], columns), axis=0)
        filled = (~np.isnan(values)).sum(axis=0)
        medians.append(np.take_along_axis(values, (filled // 2)[None], axis=0)[0])
        varies |= (values == medians[-1]).sum(axis=0) < filled - 1
    return columns[(np.fmax.reduce(medians) > np.fmin.reduce(medians)) & ~varies]


def classes_are_ranges(numbers: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the classes were cut from this column."""
    filled = ~np.isnan(numbers)
    ranked = labels[filled][np.lexsort((labels[filled], numbers[filled]))]
    classes = len(set(ranked))
    if filled.sum() < FEWEST_ROWS or classes < 2 or len(np.unique(numbers[filled])) < classes:
        return False
    return int((ranked[1:] != ranked[:-1]).sum()) == classes - 1


def same_order(
    sheet: Sheet, rows: np.ndarray, values: np.ndarray, columns: np.ndarray
) -> list[int]:
    """The columns that rise or fall with a measured label throughout, as its logarithm does."""
    if len(set(values)) < FEWEST_ROWS:
        return []
    order = np.argsort(values)
    steps = np.diff(sheet.gather(rows[order[:: 1 + len(order) // 32]], columns), axis=0)
    suspects = columns[(steps > 0).any(axis=0) != (steps < 0).any(axis=0)]
    label = pd.Series(values)
    return [
        j
        for j in suspects
        if len(set(numbers := sheet.numbers(j)[rows])) >= FEWEST_ROWS
        and abs(label.corr(pd.Series(numbers), "spearman", FEWEST_ROWS)) > 0.999
    ]
