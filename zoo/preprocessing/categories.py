"""Choosing the words of text columns that a model may know."""

import numpy as np
import pandas as pd
import tensorflow as tf

from oncozoo.layers.categories import Spelling, category_key
from oncozoo.layers.tables import plain
from oncozoo.preprocessing.scaling import FEWEST_PATIENTS

MOST_CATEGORIES = 50  # per column, so that free text does not swamp the other features
# A column of this many words, most of them rare, holds names, codes, places or dates. Rows that
# share one may be one person or family, whatever the cohort's groups say.
MANY_WORDS = 10
RARE_BELOW = 11  # patients; the smallest count that health statistics commonly publish


def common_categories(text: np.ndarray, groups: np.ndarray) -> list[tuple[int, str]]:
    """Lists the categories that are too common to identify a patient.

    Args:
        text: A table of strings, with "" for missing.
        groups: Each row's patient.

    Returns:
        Pairs of a column's position and a word in lower case.

    Example:
        >>> text = np.array([["Pos"], ["pos"], ["POS"], ["Jane"]], object)
        >>> common_categories(text, np.arange(4))
        [(0, 'pos')]
    """
    categories = []
    for column in range(text.shape[1]):
        words = plain(tf.constant(text[:, column], tf.string)).numpy()
        is_filled = words != b""
        patients = pd.Series(groups[is_filled]).groupby(words[is_filled]).nunique()
        fewest = RARE_BELOW if _may_identify(patients) else FEWEST_PATIENTS
        common = patients[patients >= fewest].nlargest(MOST_CATEGORIES)
        categories += [(column, word.decode()) for word in sorted(common.index)]
    return categories


def learn_spelling(text: np.ndarray, groups: np.ndarray) -> Spelling | None:
    """Learns to write each common category in its commonest spelling.

    Args:
        text: A table of strings, with "" for missing.
        groups: Each row's patient.

    Returns:
        The layer, or None if no category is common.

    Example:
        >>> text = np.array([["Stage IV"], ["IV"], ["Stage IV"], ["Jane"]], object)
        >>> learn_spelling(text, np.arange(4)).categories
        ['Stage IV']
    """
    places, words = pd.factorize(text.ravel())
    keys = category_key(tf.constant(words, tf.string)).numpy()[places].reshape(text.shape)
    categories = []
    for column, key in common_categories(keys, groups):
        spellings = text[keys[:, column] == key.encode(), column]
        categories.append((column, pd.Series(spellings).mode()[0]))
    return Spelling(*zip(*categories, strict=True)) if categories else None


def _may_identify(patients: pd.Series) -> bool:
    """From each word's count of patients. The commonest word is ignored: it may be "unknown"."""
    others = patients.sort_values().iloc[:-1]
    return len(patients) >= MANY_WORDS and others[others < RARE_BELOW].sum() > others.sum() / 2
