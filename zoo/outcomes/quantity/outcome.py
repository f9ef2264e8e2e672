"""Regression with intervals.

- The truth is the measured value.
- The targets and the scores are in standard deviations from the training mean.
- A prediction is (value, low, high), in the truth's units.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
from scipy import special

from oncozoo.datasets import Cohort, InputError
from oncozoo.datasets.splits import strata
from oncozoo.outcomes.quantity.measures import LEVEL
from oncozoo.outcomes.quantity.scoring import QuantityScoring
from oncozoo.outcomes.single_score import Line, SingleScore
from oncozoo.statistics.likelihoods import NormalLikelihood

if TYPE_CHECKING:
    import tensorflow as tf

    from oncozoo.oracles.batched import Loss

NARROWEST = 1e-3  # standard deviations on either side, so that no interval has zero width
COLUMNS = ("prediction", "low", "high")


def margins(residuals: np.ndarray) -> np.ndarray:
    """What to add to a prediction for each of COLUMNS. The prediction stays inside its interval.

    The k-th of n sorted residuals is taken as the quantile k / (n + 1), which is the share of new
    residuals expected below it.
    """
    low, high = np.quantile(residuals, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], method="weibull")
    return np.array([0, min(low, -NARROWEST), max(high, NARROWEST)])


@dataclass(frozen=True)
class Quantity(QuantityScoring, SingleScore):
    """A measured value, with the mean and deviation of the training rows.

    Example:
        >>> outcome = Quantity().fitted(np.array([10.0, 30.0]))
        >>> outcome.targets(np.array([20.0, 40.0])).tolist()
        [0.0, 2.0]
    """

    mean: float = 0.0
    deviation: float = 1.0

    kind: ClassVar = "quantity"
    output: ClassVar = "value_and_interval"
    text_columns: ClassVar = ()

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        return cls()

    def truth(self, cohort: Cohort) -> np.ndarray:
        return cohort.labels

    def strata(self, truth: np.ndarray) -> np.ndarray:
        return np.unique(strata(truth), return_inverse=True)[1]

    def counts(self, truth: np.ndarray) -> dict[str, int]:
        return {"measured": len(truth)}

    def adopt(self, cohort: Cohort, model_name: str) -> Cohort:
        if cohort.outcome != self.kind:
            raise InputError(
                f"{model_name} predicts a quantity. Give --label a column of measurements, with "
                "--outcome quantity."
            )
        return cohort

    def fitted(self, truth: np.ndarray) -> Self:
        return type(self)(float(truth.mean()), float(truth.std()) or 1.0)

    def targets(self, truth: np.ndarray) -> np.ndarray:
        return (truth - self.mean) / self.deviation

    @property
    def loss(self) -> "Loss":
        from oncozoo.oracles.batched import SquaredError

        return SquaredError()

    def likelihood(
        self, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> NormalLikelihood:
        return NormalLikelihood(targets, weights)

    def intercept(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        return float(np.average(targets - scores, weights=weights))

    def stand_in(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def calibrated(self, held_out: np.ndarray, targets: np.ndarray) -> Self:
        scores = held_out[:, 0].astype(float)
        slope = self.calibration_slope(scores, targets)
        offset = float(np.mean(targets - slope * scores))
        ends = offset + margins(targets - slope * scores - offset)
        return replace(self, calibration=self._line(slope, ends))

    def uncalibrated_line(self) -> Line:
        """Nothing is known of the errors, so the interval is that of a normal truth."""
        return self._line(1.0, special.ndtri([0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]))

    def prediction_loss(self, truth: "tf.Tensor", prediction: "tf.Tensor") -> "tf.Tensor":
        import tensorflow as tf

        return tf.square((prediction[:, 0] - tf.cast(truth, tf.float32)) / self.deviation)

    def columns(self, prediction: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(COLUMNS, prediction.T, strict=True))

    def truth_columns(self, truth: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": truth}

    def serving_outputs(self, prediction: "tf.Tensor") -> dict[str, "tf.Tensor"]:
        return {name: prediction[:, column] for column, name in enumerate(COLUMNS)}

    def null_prediction(self, truth: np.ndarray) -> np.ndarray:
        null = self.fitted(truth)
        row = null.mean + null.deviation * margins(null.targets(truth))
        return np.tile(row, (len(truth), 1))

    def _line(self, slope: float, offsets: np.ndarray) -> Line:
        """A line in standard deviations, as one in the truth's units."""
        return Line(self.deviation * slope, tuple((self.mean + self.deviation * offsets).tolist()))
