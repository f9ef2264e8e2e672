"""Labels that are measurements."""

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import MISSING_NUMBER, number

# With no more different values than these, numbers are taken for the names of classes.
MOST_WHOLE_CLASSES = 20
MOST_FRACTIONAL_CLASSES = 5


def is_measurement(labels: np.ndarray) -> bool:
    """Whether the labels are numbers of too many different values to be classes."""
    values = [number(label) for label in set(labels) - {""}]
    numbers = [value for value in values if value is not None]
    fractional = any(value % 1 for value in numbers)
    most = MOST_FRACTIONAL_CLASSES if fractional else MOST_WHOLE_CLASSES
    return len(numbers) > most and len(numbers) > 0.8 * len(values)


def read_measurements(labels: np.ndarray, samples: np.ndarray, where: str) -> np.ndarray:
    """The labels as numbers, with NaN for a sample that has none."""
    values = np.full(len(labels), np.nan)
    for i, label in enumerate(labels):
        value = np.nan if label.lower() in MISSING_NUMBER else number(label)
        if value is None or np.isinf(value):
            raise InputError(
                f"{where} is a measurement, but sample {samples[i]} has {label[:60]!r}. Write a "
                "finite number, or leave the cell empty or NA."
            )
        values[i] = value
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise InputError(f"{where} has fewer than two different values, so nothing can be learned.")
    return values
