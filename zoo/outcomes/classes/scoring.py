"""How probabilities of classes are scored and shown."""

from typing import Any, ClassVar

import numpy as np
from scipy import stats

from oncozoo.outcomes.classes import measures
from oncozoo.outcomes.scoring import NO_SKILL, RANKS, Intervals, Mistake, Predictions, Scoring, side

# A model that finds less than this share of one of two classes answers nearly all with the other.
LEAST_FOUND = 0.25


class ClassScoring(Scoring):
    classes: tuple[str, ...]

    titles: ClassVar = measures.TITLES
    ranges: ClassVar = measures.RANGES
    headline: ClassVar = ("accuracy", "auc")
    deciding: ClassVar = "auc"
    loss_measure: ClassVar = "log_loss"
    null_name: ClassVar = "majority"
    null_title: ClassVar = "majority class"

    def null_prediction(self, truth: np.ndarray) -> np.ndarray:
        return np.tile(self._sizes(truth) / len(truth), (len(truth), 1))

    def measures(
        self,
        truth: np.ndarray,
        prediction: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        return measures.measures(truth, prediction, weights, measures.is_ordered(self.classes))

    def samples_behind(self, truth: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
        """In a mean over classes, a rare one brings the most doubt: hence the harmonic mean."""
        actual, called = self._sizes(truth), self._sizes(prediction.argmax(axis=1))
        others = len(truth) - actual
        counts = {
            "auc": 2 * np.minimum(actual, others),
            "sensitivity": actual,
            "specificity": others,
            "precision": called,
            "npv": len(truth) - called,
            "f1": actual,
        }
        reported = measures.reported_classes(len(self.classes))
        return {
            name: min(len(truth), len(occurring) * float(stats.hmean(occurring)))
            for name, count in counts.items()
            if len(occurring := count[reported][count[reported] > 0])
        }

    def against_chance(self, measures: Intervals, null: Intervals, lead: Intervals) -> str:
        if measures["auc"]["value"] is None:
            return "These patients are all of one class, so only the accuracy can be judged."
        if side(lead["auc"]) <= 0:
            return NO_SKILL
        if len(self.classes) == 2:
            shares_found = [measures[name]["value"] or 0 for name in ("specificity", "sensitivity")]
            if shares_found[missed := int(np.argmin(shares_found))] < LEAST_FOUND:
                return (
                    f"{RANKS}, but calls {1 - shares_found[missed]:.0%} of the "
                    f"“{self.classes[missed]}” samples “{self.classes[1 - missed]}”."
                )
        majority = null["accuracy"]["value"] or 0
        if min(side(lead["accuracy"]), side(measures["accuracy"], majority)) <= 0:
            return f"{RANKS}, but is no more accurate than always answering the majority class."
        return "The model beats the majority class."

    def cuts(self, truth: np.ndarray, prediction: np.ndarray) -> list[float]:
        """For two classes, the threshold of the second's probability."""
        if len(self.classes) != 2:
            return []
        return [measures.best_threshold(truth == 1, prediction[:, 1])]

    def at_cuts(self, predictions: Predictions) -> np.ndarray | None:
        if not (cuts := predictions.sample_cuts).size:
            return None
        return np.eye(2)[(predictions.model[:, 1] > cuts[:, 0]).astype(int)]

    def explained_columns(self, prediction: np.ndarray) -> np.ndarray:
        """The positive class of two, and otherwise the predicted one."""
        is_binary = len(self.classes) == 2
        return np.ones(len(prediction), int) if is_binary else prediction.argmax(axis=1)

    def column_title(self, column: int) -> str:
        return f"the chance of “{self.classes[column]}”"

    def report_values(self, predictions: Predictions) -> dict[str, Any]:
        from oncozoo.outcomes.classes import curves

        return {
            "curves": curves.draw(self.classes, predictions),
            "confusion": measures.confusion(predictions.truth, predictions.model),
        }

    def mistakes(self, truth: np.ndarray, prediction: np.ndarray) -> list[Mistake]:
        predicted, confidence = prediction.argmax(axis=1), prediction.max(axis=1)
        return [
            Mistake(
                int(i),
                f"{self.classes[truth[i]]}, read as {self.classes[predicted[i]]}",
                f"probability {confidence[i]:.3f}",
                int(predicted[i]),
            )
            for i in np.argsort(-confidence, kind="stable")
            if predicted[i] != truth[i]
        ]

    def _sizes(self, truth: np.ndarray) -> np.ndarray:
        return np.bincount(truth, minlength=len(self.classes))
