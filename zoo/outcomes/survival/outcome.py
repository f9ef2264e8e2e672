"""Proportional hazards about a curve that is learned from the training patients.

- The truth is (years of follow-up, event).
- The targets are (event, exposure). The exposure is the number of events that an average patient
  would be expected to have in that follow-up. It rises with time, so it also orders the patients.
- A score is a log hazard ratio.
- A prediction is the calibrated score, which is the `risk`, and then the chance of the event by
  each of `times`.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from oncozoo.datasets import Cohort, InputError
from oncozoo.outcomes.single_score import Line, SingleScore
from oncozoo.outcomes.survival.scoring import SurvivalScoring
from oncozoo.outcomes.survival.times import (
    EXTRA_EVENTS,
    between,
    cumulative_hazard,
    default_horizons,
    round_times,
)
from oncozoo.statistics.likelihoods import PartialLikelihood

if TYPE_CHECKING:
    import keras
    import tensorflow as tf

    from oncozoo.oracles.batched import Loss

FEWEST_AT_HORIZON = 2  # patients who must reach the user's horizon; beyond them nothing is known
SMALLEST_SURVIVAL = 1e-7  # float32 cannot tell a chance closer to 1 from certainty


def span(years: float) -> str:
    return f"within {years:g} year{'' if years == 1 else 's'}"


@dataclass(frozen=True)
class Survival(SurvivalScoring, SingleScore):
    """The time to an event.

    Example:
        >>> outcome = Survival(times=(1.0, 2.0), horizons=(1.0,))
        >>> outcome.columns(np.array([[0.5, 0.1, 0.3]]))
        {'risk': array([0.5]), 'p_event within 1 year': array([0.1])}
    """

    times: tuple[float, ...]  # years, rising
    horizons: tuple[float, ...]  # those of `times` that have a column
    years: float | None = None  # the user's horizon, which also gives two classes
    average_hazard: tuple[float, ...] = ()  # of the training rows, cumulative, at each of `times`

    kind: ClassVar = "survival"
    output: ClassVar = "risk_and_chances"
    text_columns: ClassVar = ("label", "prediction")

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Only the length of follow-up is read. It decides which times are answered for."""
        assert cohort.time is not None
        if cohort.years is not None and (cohort.time >= cohort.years).sum() < FEWEST_AT_HORIZON:
            raise InputError(
                f"--years is {cohort.years:g}, and the patients were not followed for so long. "
                f"Use --years {default_horizons(cohort.time)[-1]:g}, or check the unit of --time."
            )
        horizons = default_horizons(cohort.time) if cohort.years is None else [cohort.years]
        times = np.union1d(round_times(cohort.time), horizons)
        return cls(tuple(times.tolist()), tuple(map(float, horizons)), cohort.years)

    @property
    def horizon(self) -> float:
        """The horizon that is scored: the one nearest to five years."""
        return min(self.horizons, key=lambda years: abs(years - 5))

    def truth(self, cohort: Cohort) -> np.ndarray:
        assert cohort.time is not None
        return np.column_stack([cohort.time, cohort.labels])

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return truth[:, 1].astype(int)

    def counts(self, truth: np.ndarray) -> dict[str, int]:
        events = int(truth[:, 1].sum())
        return {"censored": len(truth) - events, "event": events}

    def adopt(self, cohort: Cohort, model_name: str) -> Cohort:
        if cohort.outcome != self.kind:
            raise InputError(
                f"{model_name} predicts survival. Give the status column as --label, and the "
                "follow-up as --time."
            )
        return cohort

    def fitted(self, truth: np.ndarray) -> Self:
        hazard = cumulative_hazard(truth[:, 0], truth[:, 1], np.zeros(len(truth)), self._times)
        return replace(self, average_hazard=tuple(hazard.tolist()), calibration=None)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        exposure = between(self._times, np.array(self.average_hazard), truth[:, 0])
        return np.column_stack([truth[:, 1], exposure])

    @property
    def loss(self) -> "Loss":
        from oncozoo.oracles.batched import Hazards

        return Hazards()

    def likelihood(
        self, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> PartialLikelihood:
        return PartialLikelihood(targets[:, 1], targets[:, 0], weights)

    def intercept(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        """With it, as many events are expected as were observed."""
        events, exposure = targets.T * weights
        expected = special.logsumexp(np.append(scores, 0), b=np.append(exposure, EXTRA_EVENTS))
        return float(np.log(events.sum() + EXTRA_EVENTS) - expected)

    def stand_in(self, targets: np.ndarray) -> np.ndarray:
        """The martingale residual: a row's event, less its exposure."""
        return targets[:, 0] - targets[:, 1]

    def response_layer(self) -> "keras.Layer":
        from oncozoo.layers.scores import LogRatio

        return LogRatio()

    def calibrated(self, held_out: np.ndarray, targets: np.ndarray) -> Self:
        scores = held_out[:, 0].astype(float)
        slope, centre = self.calibration_slope(scores, targets), float(scores.mean())
        # Exposure stands for time here, and an average patient's hazard for each of `times`.
        hazard = cumulative_hazard(
            targets[:, 1], targets[:, 0], slope * (scores - centre), np.array(self.average_hazard)
        )
        offsets = np.append(0, np.log(hazard)) - slope * centre
        return replace(self, calibration=Line(slope, tuple(offsets.tolist())))

    def uncalibrated_line(self) -> Line:
        return Line(1.0, (0.0, *np.log(self.average_hazard).tolist()))

    def finishing_layers(self) -> list["keras.Layer"]:
        from oncozoo.layers.scores import EventChances

        return [*super().finishing_layers(), EventChances()]

    def prediction_loss(self, truth: "tf.Tensor", prediction: "tf.Tensor") -> "tf.Tensor":
        """The negative log-likelihood, with a constant hazard between two of `times`."""
        import tensorflow as tf

        time, event = tf.split(tf.cast(truth, tf.float32), 2, axis=1)
        starts, ends = np.array([(0, *self.times[:-1]), self.times], np.float32)
        cumulative = -tf.math.log(1 - prediction[:, 1:] + SMALLEST_SURVIVAL)
        hazards = tf.nn.relu(cumulative - tf.pad(cumulative[:, :-1], [[0, 0], [1, 0]]))
        at_risk = tf.clip_by_value((time - starts) / (ends - starts), 0, 1)
        ended = event * tf.one_hot(tf.searchsorted(ends, time[:, 0]), len(ends))
        return tf.reduce_sum(
            at_risk * hazards - ended * tf.math.log(hazards + SMALLEST_SURVIVAL), 1
        )

    def survival(self, prediction: np.ndarray, years: ArrayLike) -> np.ndarray:
        """The chance to be free of the event, as (row, each of `years`)."""
        asked = np.ravel(years)
        wanted = pd.to_numeric(asked, errors="coerce").astype(float)
        if outside := asked[~((wanted >= 0) & (wanted <= self.times[-1]))].tolist():
            raise InputError(
                f"The model cannot answer for {outside[0]} years. Its patients' follow-up covers "
                f"0 to {self.times[-1]:g} years: ask for times in that range."
            )
        hazards = -np.log(np.maximum(1 - prediction[:, 1:].astype(float), SMALLEST_SURVIVAL))
        return np.exp(-between(self._times, hazards, wanted))

    def columns(self, prediction: np.ndarray) -> dict[str, np.ndarray]:
        chances = {f"p_event {span(h)}": prediction[:, self._column(h)] for h in self.horizons}
        if self.years is None:
            return {"risk": prediction[:, 0], **chances}
        (chance,), names = chances.values(), self._classes
        classes = {"prediction": names[(chance > 0.5).astype(int)], f"p_{names[0]}": 1 - chance}
        return {**classes, **chances, "risk": prediction[:, 0]}

    def truth_columns(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        time, event = truth[:, 0], truth[:, 1].astype(int)
        if self.years is None:
            return {"time": time, "event": event}
        happened = (event == 1) & (time <= self.years)
        label = np.where(happened | (time >= self.years), self._classes[happened.astype(int)], "")
        return {"label": label, "time": time, "event": event}

    def serving_outputs(self, prediction: "tf.Tensor") -> dict[str, "tf.Tensor"]:
        import tensorflow as tf

        chances = tf.gather(prediction, list(map(self._column, self.horizons)), axis=1)
        outputs = {"risk": prediction[:, 0], "p_event": chances, "survival": 1 - prediction[:, 1:]}
        if self.years is None:
            return outputs
        probabilities = tf.concat([1 - chances, chances], axis=1)
        label = tf.gather(self._classes.tolist(), tf.argmax(probabilities, axis=1))
        return {**outputs, "probabilities": probabilities, "label": label}

    @property
    def _times(self) -> np.ndarray:
        return np.array(self.times)

    @property
    def _classes(self) -> np.ndarray:
        return np.array([f"{word} {span(self.horizon)}" for word in ("no event", "event")], object)

    def _column(self, horizon: float) -> int:
        return 1 + self.times.index(horizon)
