"""How risks and survival curves are scored and shown."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from oncozoo.outcomes.scoring import NO_SKILL, RANKS, Intervals, Mistake, Predictions, Scoring, side
from oncozoo.outcomes.survival import measures
from oncozoo.statistics import kaplan_meier


class SurvivalScoring(Scoring):
    times: tuple[float, ...]

    titles: ClassVar = measures.TITLES
    ranges: ClassVar = measures.RANGES
    headline: ClassVar = ("c_index", "integrated_brier")
    deciding: ClassVar = "c_index"
    loss_measure: ClassVar = "integrated_brier"
    null_name: ClassVar = "kaplan_meier"
    null_title: ClassVar = "Kaplan-Meier"
    linear_model: ClassVar = "Cox model"

    @property
    @abstractmethod
    def horizon(self) -> float:
        """The one of `times` that is scored by itself."""

    def null_prediction(self, truth: np.ndarray) -> np.ndarray:
        chances = 1 - kaplan_meier(truth[:, 0], truth[:, 1]).at(self.times)
        return np.tile(np.append(0, chances), (len(truth), 1))

    def measures(
        self,
        truth: np.ndarray,
        prediction: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        times = np.array(self.times)
        return measures.measures(truth, prediction, times, self.horizon, weights, folds)

    def samples_behind(self, truth: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
        """A pair can be ordered only if it holds an event."""
        time, event = truth.T
        cases, controls = event[time <= self.horizon].sum(), (time >= self.horizon).sum()
        in_pairs = min(len(truth), 2 * event.sum())
        return {"c_index": in_pairs, "uno_c": in_pairs, "auc": 2 * min(cases, controls)}

    def against_chance(self, measures: Intervals, null: Intervals, lead: Intervals) -> str:
        if measures["c_index"]["value"] is None:
            return "These patients have too few events to tell whether the model ranks them."
        if side(lead["c_index"]) <= 0:
            return NO_SKILL
        if side(lead["integrated_brier"]) >= 0:
            return f"{RANKS}, but its curves are no more accurate than one Kaplan-Meier curve."
        return f"{RANKS}, and its curves are more accurate than one Kaplan-Meier curve."

    def cuts(self, truth: np.ndarray, prediction: np.ndarray) -> list[float]:
        """The risks that divide the rows into thirds."""
        return np.quantile(prediction[:, 0], [1 / 3, 2 / 3]).tolist()

    def column_title(self, column: int) -> str:
        return "the risk"

    def report_values(self, predictions: Predictions) -> dict[str, Any]:
        from oncozoo.outcomes.survival import curves

        return curves.draw(predictions, np.array(self.times), self.horizon, self.baseline_titles())

    def mistakes(self, truth: np.ndarray, prediction: np.ndarray) -> list[Mistake]:
        """The samples whose state at the horizon is known, and was given the smaller chance."""
        (time, event), chance = truth.T, prediction[:, 1 + self.times.index(self.horizon)]
        happened = (event > 0) & (time <= self.horizon)
        error = np.where(happened | (time >= self.horizon), np.abs(happened - chance), 0)
        return [
            Mistake(
                int(i),
                f"{'Event at' if event[i] else 'No event in'} {time[i]:.1f} years",
                f"{chance[i]:.0%} chance of it by year {self.horizon:g}",
                0,
            )
            for i in np.argsort(-error, kind="stable")
            if error[i] > 0.5
        ]
