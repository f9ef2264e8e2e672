"""ROC, precision-recall and calibration curves of the out-of-fold predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics

from oncozoo.outcomes.classes.measures import auc
from oncozoo.outcomes.pens import CHANCE, DARK_GREY, Pen, pen
from oncozoo.outcomes.scoring import LINEAR, Predictions

PER_BIN = 15  # samples, below which a calibration bin's observed share is mostly noise


@dataclass(frozen=True)
class Series:
    name: str
    positive: np.ndarray
    score: np.ndarray
    pen: Pen

    @property
    def label(self) -> str:
        (area,) = auc(self.positive, self.score, np.ones((1, len(self.score))))
        precision = metrics.average_precision_score(self.positive, self.score)
        return f"{self.name}: AUC {area:.3f}, AP {precision:.3f}"


def reliability(happened: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean prediction and the observed share in 2 to 10 bins of equal count.

    Equal predictions share a bin.
    """
    bins = int(np.clip(len(chance) // PER_BIN, 2, 10))
    edges = np.quantile(chance, np.linspace(0, 1, bins + 1)[1:-1])
    _, place = np.unique(np.searchsorted(edges, chance), return_inverse=True)
    counts = np.bincount(place)
    return np.bincount(place, chance) / counts, np.bincount(place, happened) / counts


def draw(classes: Sequence[str], predictions: Predictions) -> dict[str, Any] | None:
    """Of two classes, the model beside the linear baseline; of more, each against the rest.

    Samples that are all of one class have no curves.
    """
    truth, probabilities, binary = predictions.truth, predictions.model, len(classes) == 2
    if len(np.unique(truth)) < 2:
        return None
    if binary:
        series = calibrated = [Series("Model", truth == 1, probabilities[:, 1], pen(0))]
        if (linear := predictions.baselines.get(LINEAR)) is not None:
            series.append(Series("Linear baseline", truth == 1, linear[:, 1], pen(1)))
    else:
        series = [
            Series(classes[c], truth == c, probabilities[:, c], pen(c)) for c in np.unique(truth)
        ]
        correct = probabilities.argmax(axis=1) == truth
        calibrated = [Series("", correct, probabilities.max(axis=1), {"color": DARK_GREY})]

    def square(axes: Axes, across: str, up: str) -> None:
        axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def roc(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **CHANCE)
        for line in reversed(series):
            axes.plot(*metrics.roc_curve(line.positive, line.score)[:2], **line.pen)
        square(axes, "1 \N{MINUS SIGN} specificity", "Sensitivity")

    def precision_recall(axes: Axes) -> None:
        if binary:
            axes.plot([0, 1], [np.mean(truth == 1)] * 2, **CHANCE)
        for line in reversed(series):
            precision, recall, _ = metrics.precision_recall_curve(line.positive, line.score)
            axes.plot(recall, precision, drawstyle="steps-post", **line.pen)
        square(axes, "Recall (sensitivity)", "Precision")

    def calibration(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **CHANCE)
        for line in reversed(calibrated):
            axes.plot(*reliability(line.positive, line.score), marker="o", markersize=4, **line.pen)
        if binary:
            square(axes, "Predicted probability", "Observed share")
        else:
            square(axes, "Probability of the predicted class", "Share correct")

    plots = {"ROC": roc, "Precision-recall": precision_recall, "Calibration": calibration}
    return {
        "plots": plots,
        "legend": [(line.label, line.pen) for line in series],
    }
