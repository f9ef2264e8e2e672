"""The statistics by which columns are standardised.

They are the ordinary mean and deviation, with two exceptions. Wild cells, such as -999 for
"unknown" or a value in the wrong unit, are left out. And a column gets no statistics if they would
give away a patient's value.
"""

from typing import NamedTuple

import keras
import numpy as np

from oncozoo.layers.tables import Standardize, signed_log
from oncozoo.preprocessing.chunks import chunks

FEWEST_PATIENTS = 3  # two patients' values can be worked out from their mean and deviation

# Wild cells are few: a tenth of a column, or three in a short one. More are a group of patients.
WILD_SHARE, WILD_COUNT = 0.1, 3
# They lie this many times as far from the median as any other cell. In a normal column that is
# over ten deviations, and a long tail, which thins out gradually, seldom has such a gap.
WILD_GAP = 4
# Few cells say little about a column's range: where one alone differs from the median, the gap
# must be this large, where two do, half as large, and so on down to WILD_GAP.
WILD_GAP_BEYOND_ONE_CELL = 100

LOGGED_BELOW = 100  # logged expression stays far below this; raw intensities and counts pass it
_SAMPLE_CELLS, _SAMPLE_ROWS = 2**18, 20  # enough for a percentile, and to tell wild cells
_FEWEST_NOISE_VALUES = 10  # fewer distinct negative values are codes, not noise about zero
_CACHED_CELLS = 2**18  # a part of this size stays in the processor's cache over several passes


class ColumnStatistics(NamedTuple):
    """Per column. Both are 0 for one that does not vary, or would give a patient's value away."""

    mean: np.ndarray
    deviation: np.ndarray


def column_statistics(
    x: np.ndarray, groups: np.ndarray | None = None, floor: float = 0
) -> ColumnStatistics:
    """Measures each column, leaving out its missing and wild cells.

    Args:
        x: A table of floats.
        groups: Each row's patient. By default each row is another patient.
        floor: If above 0, the columns are measured after `signed_log` with this floor.

    Returns:
        Each column's mean and standard deviation.

    Example:
        >>> ages = np.array([[50.0], [70.0]] * 20 + [[-999.0]])
        >>> column_statistics(ages)
        ColumnStatistics(mean=array([60.]), deviation=array([10.]))
    """
    patients = np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
    few_rows = np.sort(np.bincount(patients))[1 - FEWEST_PATIENTS :].sum()  # that two patients fill
    mean, deviation = np.zeros((2, x.shape[1]))
    for part in chunks(x.shape[1] if len(x) else 0, len(x), _CACHED_CELLS):
        columns = _as_rows(np.asarray(signed_log(x[:, part], floor)) if floor else x[:, part])
        left_out = np.isnan(columns)
        if len(suspects := _with_far_tail(columns, max(_most_wild(len(x)), few_rows))):
            distance = _distance_from_median(columns[suspects])
            wild = _wild(columns[suspects], distance)
            left_out[suspects] |= wild
            differs = (distance > 0) & ~wild
            left_out[suspects[_too_few_patients(columns[suspects], differs, patients)]] = True
        count = np.maximum(len(x) - left_out.sum(axis=1, dtype=np.int32), 1)
        values = columns.astype(float)
        values[left_out] = 0
        mean[part] = values.sum(axis=1) / count
        values -= mean[part, None]
        values[left_out] = 0
        deviation[part] = np.sqrt(np.einsum("ij,ij->i", values, values) / count)
    return ColumnStatistics(mean, deviation)


def without_wild_cells(x: np.ndarray) -> np.ndarray:
    """A copy of the table with NaN for its wild and infinite cells."""
    result = np.empty_like(x)
    for part in chunks(x.shape[1] if len(x) else 0, len(x), _CACHED_CELLS):
        columns = _as_rows(x[:, part])
        columns[_wild(columns, _distance_from_median(columns))] = np.nan
        result[:, part] = columns.T
    return result


def log_floor(x: np.ndarray) -> float:
    """Decides whether a table needs a logarithm.

    Args:
        x: A table of floats.

    Returns:
        0 if it looks logged already. Otherwise the level of its noise about zero, at least 1.

    Example:
        >>> counts = np.arange(1000.0).reshape(100, 10)
        >>> log_floor(counts), log_floor(np.log1p(counts))
        (1.0, 0.0)
    """
    step = max(1, min(x.size // _SAMPLE_CELLS, len(x) // _SAMPLE_ROWS))
    sample = without_wild_cells(x[::step])
    sample = sample[~np.isnan(sample)]
    if not sample.size or np.quantile(sample, 0.99) <= LOGGED_BELOW:
        return 0.0
    noise = -sample[sample < 0]
    if len(np.unique(noise)) < _FEWEST_NOISE_VALUES:
        return 1.0
    return max(1.0, float(np.median(noise)))


def standardiser(
    mean: np.ndarray, deviation: np.ndarray | float, columns: np.ndarray | None = None
) -> keras.Layer:
    """Makes the layer that gives clipped z-scores, with no logarithm.

    Args:
        mean: Each input column's mean.
        deviation: Each input column's deviation, or one for all. An infinite one gives 0.
        columns: The positions of the columns to keep, by default all.

    Returns:
        A `Standardize` layer.

    Example:
        >>> standardiser(np.array([1.0, 2.0]), 2.0)(np.float32([[3, 2]])).numpy().tolist()
        [[1.0, 0.0]]
    """
    columns = np.arange(len(mean)) if columns is None else columns
    deviation = np.broadcast_to(deviation, mean.shape)
    state = {"floor": np.zeros(len(columns)), "mean": mean[columns]}
    return Standardize.holding({"columns": columns, **state, "deviation": deviation[columns]})


def _as_rows(x: np.ndarray) -> np.ndarray:
    """A copy with each column as a row, which sorts faster, and NaN for infinite values."""
    columns = np.array(x.T, order="C")
    columns[np.isinf(columns)] = np.nan
    return columns


def _most_wild(length: int) -> int:
    return min(max(WILD_COUNT, int(WILD_SHARE * length)), length - 1)


def _with_far_tail(columns: np.ndarray, tail: int) -> np.ndarray:
    """The positions of the columns whose `tail` outer cells on a side reach far beyond the others.

    Only these can have wild cells, or vary in a few rows alone. It spares the rest a closer look.
    """
    ordered = np.sort(columns)  # NaN sorts last
    last = np.maximum(columns.shape[1] - 1 - np.isnan(ordered).sum(axis=1, dtype=np.int32), 0)
    inner = np.minimum(tail, last // 2)
    places = np.c_[0 * last, inner, last // 2, last - inner, last]
    lowest, low, median, high, highest = np.take_along_axis(ordered, places, 1).T.astype(float)
    reach = np.maximum(median - low, high - median)
    is_far = np.maximum(median - lowest, highest - median) >= WILD_GAP * reach
    return np.flatnonzero(is_far | (inner < tail))


def _distance_from_median(columns: np.ndarray) -> np.ndarray:
    """0 for a missing cell. The median is the lower middle cell, so it is a value that occurs."""
    known = columns.shape[1] - np.count_nonzero(np.isnan(columns), axis=1)
    median = np.sort(columns)[np.arange(len(columns)), (known - 1) // 2]  # NaN sorts last
    return np.fmax(np.abs(columns - median[:, None]), 0)


def _wild(columns: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Marks the few cells of each column that a wide gap sets apart from all others.

    At least as many of the others must differ from the median. So a rare mutation, whose column is
    otherwise constant, has no wild cell.
    """
    length = columns.shape[1]
    most = _most_wild(length)
    farthest = np.sort(distance)[:, length - most - 1 :]
    # Each place between two neighbours in `farthest` is a possible gap.
    inside, outside, cells_outside = farthest[:, :-1], farthest[:, 1:], np.arange(most, 0, -1)
    differing_inside = np.count_nonzero(distance > 0, axis=1)[:, None] - cells_outside
    known = length - np.count_nonzero(np.isnan(columns), axis=1)[:, None]
    gap = np.maximum(WILD_GAP, WILD_GAP_BEYOND_ONE_CELL / np.maximum(differing_inside, 1))
    is_gap = (
        (outside > gap * inside)
        & (differing_inside >= cells_outside)
        & (cells_outside <= np.maximum(WILD_COUNT, WILD_SHARE * known))
    )
    return distance > np.min(inside, axis=1, where=is_gap, initial=np.inf, keepdims=True)


def _too_few_patients(columns: np.ndarray, differs: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Marks the columns that vary in too few patients to hide their values.

    Two patients who share one value, as a mutation's carriers do, are enough: it is neither's own.
    """
    column, row = np.nonzero(differs)
    by_patient = np.zeros((len(columns), patients.max() + 1), bool)
    by_patient[column, patients[row]] = True
    lowest = np.min(columns, axis=1, where=differs, initial=np.inf)
    one_value = lowest == np.max(columns, axis=1, where=differs, initial=-np.inf)
    return by_patient.sum(axis=1) < np.where(one_value, 2, FEWEST_PATIENTS)
