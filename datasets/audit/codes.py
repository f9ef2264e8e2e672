"""Tell from a column's values whether it names patients, or only numbers the rows."""

import re

import numpy as np
import pandas as pd
from scipy.special import chdtr

from oncozoo.datasets import names
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.sheet import FEWEST_CODES
from oncozoo.datasets.roles.values import DATE

SMALL_GROUP = 10  # the most samples that a patient has on average, without further evidence
FEWEST_SERIALS = 12  # with fewer rows, measurements can be in order by chance


def repeats_in_groups(values: np.ndarray) -> bool:
    """Whether most rows have a value, some values repeat, and none is common."""
    filled = values[values != ""]
    sizes = np.bincount(pd.factorize(filled)[0], minlength=1)
    if len(filled) < len(values) / 2 or not FEWEST_CODES <= len(sizes) < len(filled):
        return False
    is_dated = all(map(DATE.fullmatch, filled))
    return sizes.max() <= max(3, len(filled) / 5) and not is_dated


def looks_like_patients(title: str, values: np.ndarray, numbers: np.ndarray | None) -> bool:
    """Whether values that repeat in groups do so as no category or measurement would."""
    sizes = np.bincount(pd.factorize(values)[0])
    if vocabulary.names_measurement(title):
        return False
    if sizes.mean() > SMALL_GROUP:
        return len(sizes) >= 2 * FEWEST_CODES and _are_even(sizes)
    if _are_even(sizes) or names.matches([names.key(title)], names.IDENTIFIER)[0]:
        return True
    if numbers is not None:
        return _repeat_beyond_chance(numbers)
    # A list of categories has a commonest one. Codes have none, or differ only in a number.
    forms = {re.sub(r"\d+", "", value, count=1).casefold() for value in values}
    return len(forms) == 1 or sizes.max() <= max(2, len(values) / 15)


def _are_even(sizes: np.ndarray) -> bool:
    """Whether the groups' sizes vary far less than those of values that meet by chance."""
    if sizes.mean() < 1.5:
        return False
    spread = np.square(sizes - sizes.mean()).sum() / (sizes.mean() - 1)
    return bool(chdtr(len(sizes) - 1, spread) < 1e-4)


def _repeat_beyond_chance(numbers: np.ndarray) -> bool:
    """Whether long numbers are equal far more often than they are one step apart."""
    distinct, sizes = np.unique(numbers // max(np.gcd.reduce(numbers), 1), return_counts=True)
    equal = (sizes * (sizes - 1) // 2).sum()
    adjacent = (sizes[1:] * sizes[:-1])[np.diff(distinct) == 1].sum()
    return bool(distinct[0] >= 1000 and equal > 3 + 3 * adjacent)


def is_serial(numbers: np.ndarray) -> bool:
    """Whether whole numbers count the rows, which gives the label away in a sorted file.

    They do if they rise or fall throughout, or fill their range with too few repeats for chance.
    """
    if (count := len(numbers)) < FEWEST_SERIALS:
        return False
    steps = np.diff(numbers)
    if (steps > 0).all() or (steps < 0).all():
        return True
    if len(np.unique(numbers)) < count:
        return False
    repeats_by_chance = count * (count - 1) / 2 / (np.ptp(numbers) + 1)
    return bool(np.ptp(numbers) < count or repeats_by_chance > 12)
