"""What survival and quantities share: models give one score a row, and a likelihood judges it."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy import optimize

from oncozoo.outcomes.outcome import Outcome
from oncozoo.statistics.likelihoods import Likelihood
from oncozoo.statistics.linear import Path
from oncozoo.statistics.ridge import VARIANCES, RidgePath
from oncozoo.statistics.weighted import ratio

if TYPE_CHECKING:
    import keras

SLOPE_PENALTY = 4.0  # a prior deviation of 0.5 about a calibration slope of 1
LEAST_SPREAD = 0.01  # of calibrated scores, so that a model that tells nothing still orders rows
CONSTANT = 1e-6  # a column with a smaller sum of squares holds only rounding error


@dataclass(frozen=True)
class Line:
    """From a score to the columns of a prediction, before any link: slope * score + offsets."""

    slope: float
    offsets: tuple[float, ...]


@dataclass(frozen=True)
class SingleScore(Outcome):
    """An outcome whose estimate is its score. Column 0 of a prediction rises with that score."""

    # Set by `calibrated`, and built into the head's last layers. A stored outcome has none.
    calibration: Line | None = field(default=None, kw_only=True)

    activation: ClassVar = "linear"
    needs_calibration: ClassVar = True
    favours_clinical: ClassVar = True

    @abstractmethod
    def likelihood(self, targets: np.ndarray, weights: np.ndarray | None = None) -> Likelihood:
        """The likelihood of these rows."""

    @abstractmethod
    def intercept(self, scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
        """The constant that, added to the scores, gives the lowest `loss`."""

    @abstractmethod
    def uncalibrated_line(self) -> Line:
        """The line that takes scores at their face value."""

    def finishing_layers(self) -> list["keras.Layer"]:
        """The layers from an estimate to a prediction."""
        from oncozoo.layers.scores import Offsets

        line = self.calibration or self.uncalibrated_line()
        return [
            Offsets.holding({"slope": np.array([line.slope]), "offsets": np.array(line.offsets)})
        ]

    def response_layer(self) -> "keras.Layer":
        """From a prediction of the likelihood's working response to a score."""
        import keras

        return keras.layers.Identity()

    @property
    def units(self) -> int:
        return 1

    def link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def unlink(self, estimate: np.ndarray) -> np.ndarray:
        return estimate

    def null_scores(self, targets: np.ndarray) -> np.ndarray:
        return np.array([self.intercept(np.zeros(len(targets)), targets, np.ones(len(targets)))])

    def loss_and_gradient(self, scores: np.ndarray, targets: np.ndarray) -> tuple[float, Any]:
        value, gradient = self.likelihood(targets).log_loss(scores[:, 0])
        return value, gradient[:, None]

    def stack_layer(self, weights: Sequence[float]) -> "keras.Layer":
        from oncozoo.layers.scores import WeightedSum

        return WeightedSum(weights)

    def relevance(self, x: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """A column's squared correlation with what a model without features leaves unexplained."""
        residuals = self.likelihood(targets).residuals()
        squares = np.einsum("ij,ij->j", x, x) - len(x) * x.mean(axis=0) ** 2
        squares = np.where(squares > CONSTANT, squares, 0) * (residuals @ residuals)
        return ratio(np.square(residuals.astype(x.dtype) @ x), squares, undefined=0)

    @property
    def ridge_solver(self) -> Any:
        class Ridge(RidgeSolver):
            outcome = self

        return Ridge

    def estimator(self, classifier: type, regressor: type) -> type:
        return regressor

    def estimate_by(self, estimator: Any, x: np.ndarray) -> np.ndarray:
        return estimator.predict(x)[:, None]

    def calibration_slope(self, held_out: np.ndarray, targets: np.ndarray) -> float:
        """The factor, above zero, under which out-of-fold scores best explain the targets."""
        spread, likelihood = float(held_out.std()), self.likelihood(targets)
        if spread < CONSTANT:
            return 1.0
        standardised = (held_out - held_out.mean()) / spread

        def loss(effect: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = likelihood.log_loss(effect * standardised)
            excess = effect / spread - 1
            penalty = SLOPE_PENALTY * excess @ excess / 2
            return value + penalty, gradient @ standardised + SLOPE_PENALTY * excess / spread

        bounds = [(min(LEAST_SPREAD, spread), None)]
        best = optimize.minimize(loss, [min(spread, 1)], jac=True, method="L-BFGS-B", bounds=bounds)
        return float(best.x[0] / spread)

    def finish(self, estimate: Any) -> Any:
        is_array = isinstance(estimate, np.ndarray)
        for layer in self.finishing_layers():
            estimate = layer(estimate)
        return np.asarray(estimate) if is_array else estimate

    def adapted_head(
        self, head: "keras.Model", predict: Callable[[], np.ndarray], targets: np.ndarray
    ) -> "keras.Model":
        """Keeps the head's score, and calibrates it anew: it has seen none of these rows."""
        import keras

        from oncozoo.layers.tables import Columns

        line = self.uncalibrated_line()
        first = Columns.holding({"columns": np.zeros(1, int)})
        to_score = keras.layers.Rescaling(1 / line.slope, -line.offsets[0] / line.slope)
        outcome = self.calibrated(np.asarray(to_score(first(predict()))), targets)
        outputs = {name: outcome.finish(to_score(first(x))) for name, x in head.output.items()}
        return keras.Model(head.input, outputs)


class RidgeSolver:
    """A ridge path with an intercept, in the form that `learning.linear.tune` takes."""

    outcome: SingleScore  # set by a subclass
    penalties = 1 / VARIANCES

    def __init__(self, x: np.ndarray, targets: np.ndarray, units: int, weights: np.ndarray) -> None:
        outcome = self.outcome
        self.solver = RidgePath(x, np.zeros(x.shape[1], bool), outcome.likelihood(targets, weights))
        self.x, self.intercept = x, partial(outcome.intercept, targets=targets, weights=weights)

    def path(self, penalties: np.ndarray) -> Path:
        kernels = np.array([self.solver.fit(1 / penalty) for penalty in penalties], np.float32)
        biases = np.array([[self.intercept(self.x @ kernel)] for kernel in kernels])
        return Path(kernels[:, :, None], biases)
