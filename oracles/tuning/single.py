"""Helpers for trials that train one Keras model at a time."""

import copy
import gc
import inspect
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import keras_tuner
import numpy as np
from tensorflow.python.framework import ops


@contextmanager
def lean() -> Iterator[None]:
    """Each trial starts with a garbage collection, which need not walk all of TensorFlow, and
    traces a new model, which TensorFlow need not warn of."""

    def news(record: logging.LogRecord) -> bool:
        return "tf.function retracing" not in record.getMessage()

    logger = logging.getLogger("tensorflow")
    logger.addFilter(news)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        logger.removeFilter(news)


def release_graphs() -> None:
    """Older Keras sums gradients through a custom gradient that TensorFlow registers for ever,
    and with it each model's whole training graph. Nothing differentiates that sum."""

    def is_the_sum(function: Any, depth: int) -> bool:
        if not inspect.isfunction(function):
            return False
        if function.__qualname__.startswith("ReplicaContextBase.all_reduce"):
            return True
        held = inspect.getclosurevars(function).nonlocals.values() if depth else ()
        return any(is_the_sum(own, depth - 1) for own in held)

    registry = ops._gradient_registry._registry
    for name in [name for name in registry if name.startswith("CustomGradient")]:
        if is_the_sum(registry[name]["type"], 2):
            del registry[name]


class BestWeights(keras.callbacks.Callback):
    """Holds the weights of the best epoch in memory."""

    def __init__(self, objective: keras_tuner.Objective) -> None:
        super().__init__()
        self.objective = objective
        self.value = -np.inf if objective.direction == "max" else np.inf
        self.weights: list[np.ndarray] | None = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self.objective.has_value(logs or {}):
            value = self.objective.get_value(logs)
            if self.objective.better_than(value, self.value):
                self.value, self.weights = value, self.model.get_weights()


def without_nan_epochs(result: Any, objective: keras_tuner.Objective) -> Any:
    """KerasTuner takes a first epoch of NaN for the best, so it is given the worst score."""
    values = getattr(result, "history", {}).get(objective.name)
    if values is None or np.isnan(values).all():
        return result
    worst = -np.inf if objective.direction == "max" else np.inf
    result = copy.copy(result)
    result.history = result.history | {objective.name: np.where(np.isnan(values), worst, values)}
    return result
