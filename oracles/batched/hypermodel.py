"""A hypermodel whose candidates train together."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.oracles.batched.batch import Batch
from oncozoo.oracles.batched.devices import Resident
from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import Plan

Folds = Sequence[tuple[np.ndarray, np.ndarray]]


def log_loss(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Mean cross-entropy, with Keras's floor on a probability."""
    chance = np.maximum(probabilities[np.arange(len(y)), y], 1e-7)
    return float(np.average(-np.log(chance), weights=weights))


class BatchedHyperModel(keras_tuner.HyperModel):
    """Subclass this and write `plan`. `shape` is that of one row of input.

    `oncozoo.oracles.Tuner` trains its candidates in batches; any other tuner gets a Keras model.
    With `stop_early`, the worse half of each batch ends after a third of its epochs.
    """

    _held: dict[str, Resident] | None = None  # during a search

    def __init__(self, shape: Shape, seed: int = 0, stop_early: bool = False) -> None:
        super().__init__()
        self.shape, self.seed, self.stop_early = shape, seed, stop_early

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        raise NotImplementedError

    def declare(self, hp: keras_tuner.HyperParameters) -> None:
        self.plan(hp)

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        plan = self.plan(hp)
        return plan.compile(plan.model(self.shape))

    def fit(
        self, hp: keras_tuner.HyperParameters, model: keras.Model, *args: Any, **kwargs: Any
    ) -> keras.callbacks.History:
        plan = self.plan(hp)
        return model.fit(*args, **{"epochs": plan.epochs, "batch_size": plan.batch_size, **kwargs})

    @contextmanager
    def searching(self) -> Iterator[None]:
        """Under this, the tables of one call of `fit_batch` stay on the device for the next."""
        self._held = {}
        try:
            yield
        finally:
            self._held = None

    def _hold(self, role: str, x: np.ndarray) -> Resident:
        held = {} if self._held is None else self._held
        if role not in held or held[role].source is not x:
            held[role] = Resident(x)
        return held[role]

    def fit_batch(
        self,
        hps: Sequence[keras_tuner.HyperParameters],
        x: np.ndarray,
        y: np.ndarray,
        *,
        folds: Folds | None = None,
        validation_data: tuple[np.ndarray, np.ndarray] | None = None,
        sample_weight: np.ndarray | None = None,
    ) -> list[dict[str, float]]:
        """Each candidate's `val_loss` and `val_accuracy`, pooled over (train, validation) folds."""
        if validation_data is not None and folds is None:
            other = self._hold("validation", validation_data[0])
            truth = np.asarray(validation_data[1])
            training, validation, weights = [np.arange(len(y))], [np.arange(len(truth))], None
        elif folds is not None and validation_data is None:
            training, validation = [a for a, _ in folds], [b for _, b in folds]
            rows = np.concatenate(validation)
            other, truth = None, y[rows]
            weights = None if sample_weight is None else sample_weight[rows]
        else:
            raise ValueError("Pass one of folds=[(train, validation), ...] and validation_data")
        plans = [self.plan(hp) for hp in hps]
        batch = Batch(plans, self._hold("training", x), y, training, self.seed, sample_weight)

        def scores() -> dict[int, dict[str, float]]:
            found = batch.predict(validation, other)
            pooled = {c: np.concatenate(parts) for c, parts in found.items()}
            return {
                c: {
                    "val_loss": log_loss(p, truth, weights),
                    "val_accuracy": float(np.mean(p.argmax(axis=1) == truth))
                    if np.isfinite(p).all()
                    else np.nan,
                }
                for c, p in pooled.items()
            }

        early = {}
        if self.stop_early and len(hps) > 1:
            batch.train(1 / 3)
            early = scores()
            ranking = np.argsort([own["val_loss"] for own in early.values()], kind="stable")
            batch.keep(ranking[: (len(hps) + 1) // 2].tolist())
        batch.train()
        final = scores()
        # A stopped candidate was not seen through, so it must not beat one that was.
        loss = np.fmax.reduce([own["val_loss"] for own in final.values()])
        accuracy = np.fmin.reduce([own["val_accuracy"] for own in final.values()])
        return [
            final.get(c)
            or {
                "val_loss": float(np.maximum(early[c]["val_loss"], loss + 1e-6)),
                "val_accuracy": float(np.minimum(early[c]["val_accuracy"], accuracy - 1e-6)),
            }
            for c in range(len(hps))
        ]
