"""Helpers for trials that train one Keras model at a time."""

import copy
import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import keras_tuner
import numpy as np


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
