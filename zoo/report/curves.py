"""ROC, precision-recall and calibration curves of the out-of-fold predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn import metrics

from oncozoo.datasets import Cohort
from oncozoo.report.figures import GREY, pen, plot

PER_BIN = 15
CHANCE: dict[str, Any] = {"color": GREY, "linestyle": "dashed", "linewidth": 1}


@dataclass(frozen=True)
class Series:
    name: str
    positive: np.ndarray
    score: np.ndarray
    pen: dict[str, Any]

    @property
    def label(self) -> str:
        auc = metrics.roc_auc_score(self.positive, self.score)
        precision = metrics.average_precision_score(self.positive, self.score)
        return f"{self.name}: AUC {auc:.3f}, AP {precision:.3f}"


def reliability(happened: np.ndarray, chance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean prediction and the observed share in 2 to 10 bins of equal count.

    Equal predictions share a bin.
    """
    bins = int(np.clip(len(chance) // PER_BIN, 2, 10))
    edges = np.quantile(chance, np.linspace(0, 1, bins + 1)[1:-1])
    _, place = np.unique(np.searchsorted(edges, chance), return_inverse=True)
    counts = np.bincount(place)
    return np.bincount(place, chance) / counts, np.bincount(place, happened) / counts


def draw(cohort: Cohort, p: np.ndarray, linear: np.ndarray) -> dict[str, Any]:
    """Of two classes, the model beside the linear baseline; of more, each against the rest."""
    y, binary = cohort.labels, len(cohort.classes) == 2
    if binary:
        pair = {"Model": p, "Linear baseline": linear}
        series = [Series(k, y == 1, v[:, 1], pen(i)) for i, (k, v) in enumerate(pair.items())]
        calibrated = series
    else:
        named = [(c, name) for c, name in enumerate(cohort.classes) if (y == c).any()]
        series = [Series(name, y == c, p[:, c], pen(c)) for c, name in named]
        calibrated = [Series("", p.argmax(axis=1) == y, p.max(axis=1), {"color": "#59636e"})]

    def square(axes: Axes, across: str, up: str) -> None:
        axes.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))

    def roc(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **CHANCE)
        for own in reversed(series):
            axes.plot(*metrics.roc_curve(own.positive, own.score)[:2], **own.pen)
        square(axes, "1 \N{MINUS SIGN} specificity", "Sensitivity")

    def precision_recall(axes: Axes) -> None:
        if binary:
            axes.plot([0, 1], [np.mean(y == 1)] * 2, **CHANCE)
        for own in reversed(series):
            precision, recall, _ = metrics.precision_recall_curve(own.positive, own.score)
            axes.plot(recall, precision, drawstyle="steps-post", **own.pen)
        square(axes, "Recall (sensitivity)", "Precision")

    def calibration(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], **CHANCE)
        for own in reversed(calibrated):
            axes.plot(*reliability(own.positive, own.score), marker="o", markersize=4, **own.pen)
        if binary:
            square(axes, "Predicted probability", "Observed share")
        else:
            square(axes, "Probability of the predicted class", "Share correct")

    plots = {"ROC": roc, "Precision-recall": precision_recall, "Calibration": calibration}
    return {
        "plots": {title: plot(own, f"{title} curves") for title, own in plots.items()},
        "legend": [(own.label, own.pen) for own in series],
    }
