"""Measures of predicted probabilities, under many resamples at once."""

import re
from collections.abc import Sequence

import numpy as np

from oncozoo.outcomes.scoring import ERROR
from oncozoo.statistics.weighted import outranking, ratio, sums_by_value

TITLES = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Negative predictive value",
    "f1": "F1",
    "mcc": "Matthews correlation",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "mape": "MAPE",
    "smape": "SMAPE",
}
ERRORS = ("log_loss", "brier", "mae", "mse", "rmse", "mape", "smape")
RANGES = {"mcc": (-1, 1), **dict.fromkeys(ERRORS, ERROR)}
STAGE_OR_GRADE = re.compile(r"(stage|grade|g|t)?[ _]*(\d|i{1,3}|iv|v)[abc]?", re.IGNORECASE)
SMALLEST_PROBABILITY = 1e-7  # Keras's floor, which keeps the log loss finite


def is_ordered(classes: Sequence[str]) -> bool:
    """Whether the classes are stages or grades, so that an error has a size."""
    return len(classes) > 2 and all(STAGE_OR_GRADE.fullmatch(name) for name in classes)


def reported_classes(count: int) -> list[int]:
    """The classes that a measure is the mean over: of two, only the second."""
    return [1] if count == 2 else list(range(count))


def mean_over_classes(values: np.ndarray) -> np.ndarray:
    """The mean over the classes (last axis) for which a measure is defined."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def auc(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive outranks a negative, ties counting half, per row of weights."""
    return outranking(score, weights * positive, weights * ~positive)


def measures(
    truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, ordered: bool = False
) -> dict[str, np.ndarray]:
    """Each measure under each row of weights.

    Of two classes the second is positive; with more, a measure is the mean over classes.
    """
    classes, predicted = probabilities.shape[1], probabilities.argmax(axis=1)
    is_true, is_predicted = np.eye(classes)[truth], np.eye(classes)[predicted]
    total = weights.sum(axis=1)
    actual, called = weights @ is_true, weights @ is_predicted  # (resample, class)
    true_positives = weights @ (is_true * is_predicted)
    true_negatives = total[:, None] - actual - called + true_positives
    reported = reported_classes(classes)

    def mean(values: np.ndarray) -> np.ndarray:
        return ratio(weights @ values, total)

    def per_class(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return mean_over_classes(ratio(top, bottom)[:, reported])

    spread = (total**2 - (actual**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
    agreement = true_positives.sum(axis=1) * total - (actual * called).sum(axis=1)
    aucs = [auc(truth == c, probabilities[:, c], weights) for c in reported]
    of_true_class = (probabilities * is_true).sum(axis=1)
    values = {
        "auc": mean_over_classes(np.stack(aucs, axis=1)),
        "accuracy": ratio(true_positives.sum(axis=1), total),
        "balanced_accuracy": mean_over_classes(ratio(true_positives, actual)),
        "sensitivity": per_class(true_positives, actual),
        "specificity": per_class(true_negatives, total[:, None] - actual),
        # A class that occurs but is never predicted has precision 0.
        "precision": per_class(true_positives, np.where(called > 0, called, actual)),
        "npv": per_class(true_negatives, total[:, None] - called),
        "f1": per_class(2 * true_positives, actual + called),
        "mcc": ratio(agreement, np.sqrt(spread), undefined=0),
        "log_loss": mean(-np.log(np.maximum(of_true_class, SMALLEST_PROBABILITY))),
        "brier": mean(np.square(probabilities - is_true)[:, reported].sum(axis=1)),
    }
    if ordered:
        true_stage, predicted_stage = truth + 1, predicted + 1
        error = np.abs(true_stage - predicted_stage)
        values |= {
            "mae": mean(error),
            "mse": mean(error**2),
            "rmse": np.sqrt(mean(error**2)),
            "mape": mean(error / true_stage),
            "smape": mean(error / (true_stage + predicted_stage)),
        }
    return values


def best_threshold(positive: np.ndarray, chance: np.ndarray) -> float:
    """The chance above which to answer positive, for the largest sensitivity plus specificity.

    If chances are calibrated, that is the share of positives. So of the thresholds that do equally
    well, this is the nearest to that share.

    Example:
        >>> best_threshold(np.array([0, 0, 1, 1]) > 0, np.array([0.5, 0.75, 0.875, 1.0]))
        0.8125
    """
    values, share = np.unique(chance), float(positive.mean())
    if share in (0, 1) or len(values) < 2:
        return 0.5
    counts = sums_by_value(chance, np.stack([~positive, positive]).astype(int))
    negatives_below, positives_below = counts.cumsum(axis=1)[:, :-1]
    gain = negatives_below * positive.sum() - positives_below * (~positive).sum()
    best = np.flatnonzero(gain == gain.max())
    low, high = values[best], values[best + 1]
    thresholds = np.where((low < share) & (share < high), share, (low + high) / 2)
    return float(thresholds[np.abs(thresholds - share).argmin()])


def confusion(truth: np.ndarray, probabilities: np.ndarray) -> list[list[int]]:
    """For each true class, the number of its samples in each predicted class."""
    counts = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(counts, (truth, probabilities.argmax(axis=1)), 1)
    return counts.tolist()
