"""Survival with censoring: a constant hazard within each interval of time.

Friedman, "Piecewise Exponential Models for Survival Data with Covariates", 1982. Unlike Cox's
partial likelihood, this loss is a sum over rows, so it needs no large or sorted batches.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched.layers import Layer, Shape, Step, per_candidate
from oncozoo.oracles.batched.losses import Loss

# Above this log hazard ratio the exponential goes on as a straight line, so that one wild output
# cannot overflow the gradient. The ratio is 22,000, which no real patient has.
LINEAR_ABOVE = 10.0
# An interval without events is credited with this many, so that no hazard is exactly zero.
LEAST_EVENTS = 0.5


def hazard_targets(
    time: np.ndarray, event: np.ndarray, ends: Sequence[float] | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The `y` of `Hazards`, scaled so that a network that gives 0 is the null model.

    The null model gives all rows the same hazard: an interval's events over its time at risk.

    Args:
        time: when each row had its event or was censored.
        event: whether it had the event.
        ends: the rising right ends of the intervals, of which the first starts at 0. A later time
            counts as censored at the last end.

    Returns:
        `y`, and the null model's cumulative hazard over each interval. A row that reaches interval
        k has its event there with the chance `1 - exp(-null[k] * exp(z[k]))`.

    Example:
        >>> y, null = hazard_targets(np.array([0.5, 1.5, 9.0]), np.array([1, 1, 1]), ends=[1, 2])
        >>> null.round(2)
        array([0.4 , 0.67])
        >>> y.round(2)
        array([[1.  , 0.  , 0.2 , 0.  ],
               [0.  , 1.  , 0.4 , 0.33],
               [0.  , 0.  , 0.4 , 0.67]])
    """
    time, edges = np.asarray(time, float), np.append(0.0, ends)
    if len(edges) < 2 or not (np.diff(edges) > 0).all() or not np.isfinite(edges).all():
        raise ValueError(f"`ends` must be finite, above 0 and rising, not {ends}.")
    if np.shape(event) != time.shape or not (time >= 0).all() or not np.isin(event, (0, 1)).all():
        raise ValueError("Each row needs a `time` of 0 or more, and an `event` of 0 or 1.")
    shares_at_risk = np.clip((time[:, None] - edges[:-1]) / np.diff(edges), 0, 1)
    interval = np.searchsorted(edges[1:], time)
    events = (interval[:, None] == np.arange(len(ends))) & np.asarray(event, bool)[:, None]
    at_risk = shares_at_risk.sum(axis=0)
    if not at_risk.all():
        raise ValueError(f"No row is followed beyond {time.max():g}. Drop the later `ends`.")
    null = np.maximum(events.sum(axis=0), LEAST_EVENTS) / at_risk
    return np.hstack([events, shares_at_risk * null]), null


def _row_losses(y: Any, z: Any, ops: Any = keras.ops) -> Any:
    """Each row's negative log likelihood, up to a constant. `ops` is keras.ops or NumPy."""
    events, exposures = ops.split(y, 2, axis=-1)
    capped = ops.minimum(z, LINEAR_ABOVE)
    hazard_ratios = ops.exp(capped) * (1 + z - capped)
    return ops.sum(exposures * hazard_ratios - events * z, axis=-1)


@dataclass(frozen=True)
class Hazards(Loss):
    """For times to an event. The predictions are log hazard ratios.

    With K intervals, a row of `y` holds K event indicators and then K exposures, as
    `hazard_targets` makes them. An exposure is the number of events that the row would be expected
    to have in the interval at a ratio of 1: it is 0 after the row's time, and in proportion for
    the interval that holds it. A row's loss is the sum of `exposure * exp(z) - event * z`.

    The last layer gives K outputs, or one that holds for all intervals. See also `Baselines`.
    """

    def targets(self, y: np.ndarray, outputs: int) -> np.ndarray:
        if y.ndim != 2 or y.shape[1] % 2 or not (np.isfinite(y) & (y >= 0)).all():
            raise ValueError("y must hold events and then exposures, as `hazard_targets` gives.")
        intervals = y.shape[1] // 2
        if outputs not in (1, intervals):
            raise ValueError(
                f"y has {intervals} intervals, so the last layer must have 1 or {intervals} "
                f"outputs, not {outputs}."
            )
        return y.reshape(len(y), 2, intervals).sum(axis=2) if outputs == 1 else y

    def gradient(self, z: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
        events, exposures = tf.split(targets, 2, axis=3)
        return exposures * tf.exp(tf.minimum(z, LINEAR_ABOVE)) - events

    def keras_loss(self) -> Callable:
        return _row_losses

    def value(
        self, predictions: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        return float(np.average(_row_losses(y, predictions.astype(float), np), weights=weights))


@dataclass(frozen=True)
class Baselines(Layer):
    """Proportional hazards: adds a learned number for each interval to one risk score.

    Example:
        >>> from oncozoo.oracles.batched import Dense, Plan
        >>> plan = Plan([Dense(8, "relu"), Dense(1), Baselines(5)], loss=Hazards())
        >>> plan.model((3,)).output_shape
        (None, 5)
    """

    intervals: int

    def shapes(self, shape: Shape) -> tuple[list[Shape], Shape]:
        if shape != (1,):
            raise ValueError(f"Baselines must follow one risk score, Dense(1), not {shape}.")
        return [(self.intervals,)], (self.intervals,)

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        return [np.zeros(self.intervals, np.float32)]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        # Keras has no layer that only adds a bias, so the baselines are the weights of a constant.
        one = keras.layers.Rescaling(0.0, offset=1.0)(x)
        baselines = keras.layers.Dense(self.intervals, use_bias=False, kernel_initializer="zeros")
        return keras.layers.Add()([x, baselines(one)])

    def batched(self, x: tf.Tensor, weights: list[tf.Tensor], step: Step) -> tf.Tensor:
        return x + weights[0][:, :, None] * per_candidate(step.scale, x)
