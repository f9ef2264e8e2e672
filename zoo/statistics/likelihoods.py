"""How well one score for each row explains censored times, or measured values.

Ridge models, trees, feature ranking and stacking ask only this, so each is written once for both.
"""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from oncozoo.statistics.weighted import ratio, sums_from_here_on

LOWEST_SCORE = -300.0  # below the highest; its exponential is still above zero
SMALLEST_VARIANCE = 1e-8  # of a standardised value, so that a perfect fit has a finite loss


class Likelihood(ABC):
    """The likelihood of some rows' outcomes. Adding a constant to all scores does not change it."""

    weights: np.ndarray  # each row's
    information: float  # the loss's curvature along a standardised feature, at scores of zero

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The likelihood of these rows alone."""

    @abstractmethod
    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The convex loss that a model minimises, summed over rows, and its gradient."""

    @abstractmethod
    def working_response(self) -> tuple[np.ndarray, np.ndarray]:
        """A target and row weights under which least squares takes one Newton step from zero."""

    def log_loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood, which can be weighed against a prior, and its gradient."""
        return self.loss(scores)

    def residuals(self, scores: np.ndarray | None = None) -> np.ndarray:
        """What the scores leave unexplained. For censored times these are martingale residuals."""
        gradient = self.loss(np.zeros(len(self.weights)) if scores is None else scores)[1]
        return -gradient / self.weights


class PartialLikelihood(Likelihood):
    """Cox's likelihood, in which a score is a log hazard ratio. Ties follow Breslow's rule.

    The times are sorted once, and each call then takes time in proportion to the rows.
    """

    def __init__(
        self, time: np.ndarray, event: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.weights = np.ones(len(time)) if weights is None else weights
        self.events = self.weights * (event > 0)
        self.information = float(self.events.sum())
        self.place = np.unique(time, return_inverse=True)[1]
        self.events_by_time = np.bincount(self.place, self.events)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.place[rows], self.events[rows], self.weights[rows])

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.maximum(scores - scores.max(), LOWEST_SCORE, dtype=float)
        hazard = self.weights * np.exp(scores)
        at_risk = sums_from_here_on(np.bincount(self.place, hazard))
        expected = hazard * np.cumsum(self.events_by_time / at_risk)[self.place]
        value = self.events_by_time @ np.log(at_risk) - self.events @ scores
        return float(value), expected - self.events

    def baseline_hazard(self, scores: np.ndarray) -> np.ndarray:
        """Breslow's cumulative hazard at each distinct time, for a score of zero."""
        at_risk = sums_from_here_on(np.bincount(self.place, self.weights * np.exp(scores)))
        return np.cumsum(ratio(self.events_by_time, at_risk, undefined=0))

    def working_response(self) -> tuple[np.ndarray, np.ndarray]:
        """A weighted mean of this target is a hazard ratio, observed over expected, less 1."""
        expected = self.events - self.residuals() * self.weights
        return ratio(self.events - expected, expected, undefined=0), np.maximum(expected, 0)


class NormalLikelihood(Likelihood):
    """Squared error, in which a score is a value in standard deviations, less any constant."""

    def __init__(self, values: np.ndarray, weights: np.ndarray | None = None) -> None:
        self.weights = np.ones(len(values)) if weights is None else weights
        self.values, self.information = values.astype(float), float(self.weights.sum())

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[rows], self.weights[rows])

    def loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        errors = scores - self.values
        errors -= self.weights @ errors / self.information
        return float(self.weights @ errors**2 / 2), self.weights * errors

    def log_loss(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The noise's variance is taken as whatever suits the scores best."""
        value, gradient = self.loss(scores)
        variance = 2 * value / self.information + SMALLEST_VARIANCE
        return self.information * np.log(variance) / 2, gradient / variance

    def working_response(self) -> tuple[np.ndarray, np.ndarray]:
        return self.values, self.weights
