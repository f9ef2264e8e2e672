"""What the members that are not linear share. Each ranks features anew in every inner fold."""

from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.learning.rows import Rows

# A member that ranks features sees between so many, by the cohort's size. More mostly add noise.
FEWEST_FEATURES, MOST_FEATURES = 200, 2000


@dataclass(frozen=True)
class Member:
    """Trees or networks."""

    held_out: np.ndarray  # each row's estimate, from the inner fold that did not see it
    keras: Callable[[keras.KerasTensor], keras.KerasTensor]  # the folds' mean, from all features


def ranked(x: np.ndarray, rows: Rows, per_row: float) -> list[np.ndarray]:
    """Each inner fold's best columns. More rows can support more of them."""
    count, y = int(np.clip(per_row * len(x), FEWEST_FEATURES, MOST_FEATURES)), rows.targets
    return [rows.outcome.best_features(x[seen], y[seen], count) for seen, _ in rows.folds]
