"""The measures of a survival model."""

import numpy as np

from oncozoo import statistics
from oncozoo.outcomes.scoring import ERROR
from oncozoo.outcomes.survival.times import supported
from oncozoo.statistics.weighted import ratio

TITLES = {
    "c_index": "Harrell's C",
    "integrated_brier": "Integrated Brier score",
    "uno_c": "Uno's C",
    "auc": "AUC at the horizon",
    "brier": "Brier score at the horizon",
}
RANGES = {"integrated_brier": ERROR, "brier": ERROR}


def scored_times(follow_up: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The leading times that these patients' follow-up supports, and at least the first."""
    return times[: max(1, len(supported(follow_up, times)))]


def discrimination(
    truth: np.ndarray,
    risk: np.ndarray,
    last_time: float,
    horizons: np.ndarray,
    weights: np.ndarray,
    folds: np.ndarray | None,
) -> np.ndarray:
    """Harrell's C, Uno's C and the AUC at each horizon, as the columns of (resample, measure).

    Patients are compared within their fold, and a fold counts by its pairs of known order. Risks
    of different folds come from different models. Comparing those is biased: a fold with early
    events has trained on a cohort without them.
    """
    folds = np.zeros(len(truth), int) if folds is None else folds
    sums, pairs = np.zeros((2, len(weights), 2 + len(horizons)))
    for fold in np.unique(folds):
        members = folds == fold
        (time, event), counts = truth[members].T, weights[:, members]
        concordance = statistics.concordance(time, event, risk[members], counts, last_time)
        areas = statistics.time_dependent_auc(time, event, risk[members], horizons, counts)
        values = np.column_stack([concordance.harrell, concordance.uno, areas])
        sums += np.nan_to_num(values) * concordance.pairs[:, None]
        pairs += np.isfinite(values) * concordance.pairs[:, None]
    return ratio(sums, pairs)


def measures(
    truth: np.ndarray,
    prediction: np.ndarray,
    times: np.ndarray,
    horizon: float,
    weights: np.ndarray,
    folds: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Each measure under each row of weights, over the times that these patients support."""
    (follow_up, event), survival = truth.T, 1 - prediction[:, 1:]
    scored = scored_times(follow_up, times)
    harrell, uno, auc = discrimination(
        truth, prediction[:, 0], scored[-1], np.array([horizon]), weights, folds
    ).T
    brier = statistics.brier(follow_up, event, survival[:, times == horizon], horizon, weights)
    return {
        "c_index": harrell,
        "integrated_brier": statistics.integrated_brier(
            follow_up, event, survival[:, : len(scored)], scored, weights
        ),
        "uno_c": uno,
        "auc": auc,
        "brier": np.where(follow_up.max() >= horizon, brier[:, 0], np.nan),
    }
