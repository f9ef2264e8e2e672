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
def frozen_garbage_collector() -> Iterator[None]:
    """KerasTuner collects garbage before each trial. Under this, the collector passes over all
    objects that already exist, most of which are TensorFlow's modules."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def no_retracing_warnings() -> Iterator[None]:
    """Each trial traces a new model, which TensorFlow would report as a mistake."""

    def wanted(record: logging.LogRecord) -> bool:
        return "tf.function retracing" not in record.getMessage()

    logger = logging.getLogger("tensorflow")
    logger.addFilter(wanted)
    try:
        yield
    finally:
        logger.removeFilter(wanted)


def skip_sum_over_replicas(model: keras.Model) -> None:
    """Let the model's training graph be freed when the model is.

    Keras sums gradients over replicas even if there is only one. TensorFlow 2.20 registers a
    gradient for that sum for good, and with it the whole graph, so a search would grow with each
    trial. This changes the one optimizer, and does nothing if Keras renames the method.
    """
    optimizer = getattr(model, "optimizer", None)
    if optimizer is not None and model.distribute_strategy.num_replicas_in_sync == 1:
        optimizer._all_reduce_sum_gradients = list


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
