"""Telling a few clinical columns from many molecular ones, by the data and not by names.

Age or stage alone often tells more than any gene. A model that shrinks it as it shrinks a gene
loses it among thousands.
"""

import numpy as np

from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.expression import FEW
from oncozoo.preprocessing.tabular import Features

OTHER_SCALE = 4  # times the deviation that 95% of a table's columns stay under
FREE_COLUMNS = 4  # a table's clinical columns share the prior variance of at most so many
SAMPLE_ROWS = 200  # enough to see how a column was rounded


def clinical_columns(features: Features, rows: Rows) -> np.ndarray:
    """Marks the features of a table that a linear model should leave nearly unpenalised.

    They are all the columns of a narrow table. In a wide one they are the few that are unlike the
    rest: words, numbers with at most one decimal, and numbers on a far larger scale. A kind of
    which there are more than FEW is not marked. The outcome plays no part.

    Args:
        features: What was learned of one modality.
        rows: The training rows.

    Returns:
        A mask over `features.names`.
    """
    marked = np.zeros(len(features.names), bool)
    if features.modality not in rows.tables:
        return marked
    values = rows.having(features.modality).take(slice(SAMPLE_ROWS)).table(features.modality).values
    columns, deviation = features.state["columns"], features.state["deviation"]
    is_word = columns >= values.shape[1]
    text_columns = len({column for column, _ in features.categories})
    if (~is_word).sum() + text_columns <= FEW:
        return ~marked
    if text_columns <= FEW:
        marked |= is_word
    if is_word.all():
        return marked
    tenths = 10 * np.nan_to_num(values[:, columns[~is_word]], posinf=0, neginf=0)
    is_rounded = np.isclose(tenths, tenths.round(), rtol=1e-6, atol=1e-6).all(axis=0)
    is_larger = deviation[~is_word] > OTHER_SCALE * np.quantile(deviation[~is_word], 0.95)
    for kind in (is_rounded, is_larger):
        if kind.sum() <= FEW:
            marked[~is_word] |= kind
    return marked


def prior_scales(modality: np.ndarray, is_clinical: np.ndarray) -> np.ndarray:
    """The factor by which a ridge model should multiply each standardised column.

    Every modality's other columns get the same total variance, however many they are.

    Args:
        modality: The name of each column's modality.
        is_clinical: Whether each column is clinical.

    Returns:
        The factors.

    Example:
        >>> prior_scales(np.array(["rna"] * 4 + ["sheet"]), np.arange(5) == 4).tolist()
        [0.5, 0.5, 0.5, 0.5, 1.0]
    """
    kind = 2 * np.unique(modality, return_inverse=True)[1] + is_clinical
    alike = np.bincount(kind)[kind]
    return np.sqrt(np.where(is_clinical, np.minimum(1, FREE_COLUMNS / alike), 1 / alike))
