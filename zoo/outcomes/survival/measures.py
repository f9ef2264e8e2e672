"""The measures of a survival model."""

import numpy as np

from oncozoo import statistics
from oncozoo.outcomes.survival.times import supported

TITLES = {
    "c_index": "Harrell's C",
    "integrated_brier": "Integrated Brier score",
    "uno_c": "Uno's C",
    "auc": "AUC at the horizon",
}


def measures(
    truth: np.ndarray,
    prediction: np.ndarray,
    times: np.ndarray,
    horizon: float,
    weights: np.ndarray,
) -> dict[str, np.ndarray]:
    """Each measure under each row of weights, over the times that these patients support."""
    (follow_up, event), risk, chances = truth.T, prediction[:, 0], prediction[:, 1:]
    scored = times[: max(1, len(supported(follow_up, times)))]
    survival = 1 - chances[:, : len(scored)]
    concordance = statistics.concordance(follow_up, event, risk, weights, scored[-1])
    return {
        "c_index": concordance.harrell,
        "integrated_brier": statistics.integrated_brier(
            follow_up, event, survival, scored, weights
        ),
        "uno_c": concordance.uno,
        "auc": statistics.time_dependent_auc(follow_up, event, risk, horizon, weights)[:, 0],
    }
