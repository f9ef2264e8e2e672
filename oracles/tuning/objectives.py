"""Objectives and the metrics that score them."""

import math
import re
from functools import cache
from typing import Any

import keras_tuner
from keras_tuner.engine.metrics_tracking import infer_metric_direction
from keras_tuner.src.engine import objective as stock
from keras_tuner.src.engine.metrics_tracking import MetricsTracker

# Keras metrics that grow with quality, and that KerasTuner would minimise.
_GAINS = re.compile(r"(f1_score|fbeta_score|r2_score|io_?u|similarity|correlation|_at_\w+)(_\d+)?$")


def create(objective: Any) -> keras_tuner.Objective:
    """An objective from a name, an `Objective` or a list of them."""
    if isinstance(objective, list):
        objective = [create(part) for part in objective]
    elif isinstance(objective, str) and _GAINS.search(objective):
        objective = keras_tuner.Objective(objective, "max")
    objective = stock.create_objective(objective)
    if objective.direction not in ("min", "max"):
        raise ValueError(
            f'An objective\'s direction is "min" or "max", not {objective.direction!r}.'
        )
    return objective


def describe(objective: keras_tuner.Objective) -> str:
    parts = getattr(objective, "objectives", [objective])
    return " and ".join(f"{part.direction} {part.name}" for part in parts)


@cache
def _guess_direction(name: str) -> str:
    return "max" if _GAINS.search(name) else infer_metric_direction(name) or "min"


def record(
    tracker: MetricsTracker, objective: keras_tuner.Objective, metrics: Any, step: int
) -> None:
    """Add one step's metrics to a trial's tracker, each with its right direction."""
    directions = {
        objective.name: objective.direction,
        **getattr(objective, "name_to_direction", {}),
    }
    for name, value in {**metrics, objective.name: objective.get_value(metrics)}.items():
        if not tracker.exists(name):
            tracker.register(name, directions.get(name) or _guess_direction(name))
        tracker.metrics[name].update(float(value), int(step))


def best(tracker: MetricsTracker, objective: keras_tuner.Objective) -> tuple[float | None, int]:
    """The best value of the objective that is a number, and its step."""
    history = tracker.get_history(objective.name) if tracker.exists(objective.name) else []
    means = [(sum(seen.value) / len(seen.value), seen.step) for seen in history]
    choose = max if objective.direction == "max" else min
    numbers = [pair for pair in means if not math.isnan(pair[0])]
    return choose(numbers, key=lambda pair: pair[0]) if numbers else (None, 0)
