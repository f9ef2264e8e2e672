"""How predicted values and their intervals are scored and shown."""

from typing import Any, ClassVar

import numpy as np

from oncozoo.outcomes.quantity import measures
from oncozoo.outcomes.scoring import NO_SKILL, RANKS, Intervals, Mistake, Predictions, Scoring, side


class QuantityScoring(Scoring):
    titles: ClassVar = measures.TITLES
    ranges: ClassVar = measures.RANGES
    headline: ClassVar = ("r2", "pearson", "mae")
    deciding: ClassVar = "r2"
    loss_measure: ClassVar = "rmse"
    null_name: ClassVar = "mean"
    null_title: ClassVar = "mean"

    def measures(
        self,
        truth: np.ndarray,
        prediction: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        return measures.measures(truth, prediction, weights)

    def against_chance(self, measures: Intervals, null: Intervals, lead: Intervals) -> str:
        if side(measures["pearson"]) <= 0:
            return NO_SKILL
        if side(lead["r2"]) <= 0:
            return f"{RANKS}, but is no more accurate than always answering the mean."
        return "The model beats always answering the mean."

    def column_title(self, column: int) -> str:
        return "the prediction"

    def report_values(self, predictions: Predictions) -> dict[str, Any]:
        from oncozoo.outcomes.quantity import curves

        return curves.draw(predictions.truth, predictions.model)

    def mistakes(self, truth: np.ndarray, prediction: np.ndarray) -> list[Mistake]:
        """The samples outside their interval."""
        value, low, high = prediction.T
        return [
            Mistake(
                int(i),
                f"{truth[i]:.4g}, read as {value[i]:.4g}",
                f"interval {low[i]:.4g} to {high[i]:.4g}",
                0,
            )
            for i in np.argsort(-np.abs(value - truth), kind="stable")
            if not low[i] <= truth[i] <= high[i]
        ]
