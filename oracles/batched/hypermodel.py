"""A hypermodel whose candidates train together."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.oracles.batched.batch import Batch
from oncozoo.oracles.batched.devices import DeviceArray
from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import Plan

Folds = Sequence[tuple[np.ndarray, np.ndarray]]  # (training rows, validation rows)
Scores = dict[str, float]
Judge = Callable[[np.ndarray, np.ndarray], float]  # a loss, from predictions and their rows

EARLY_SHARE = 1 / 3  # of the epochs. Stopping half of a batch there saves a third of the work.
MARGIN = 1e-6  # by which a stopped candidate ranks behind those that were trained to the end


class BatchedHyperModel(keras_tuner.HyperModel):
    """Subclass this and write `plan`.

    `oncozoo.oracles.Tuner` trains its candidates in batches; any other tuner gets a Keras model.

    Args:
        shape: of one row of input.
        seed: shared by all candidates, so that they see the rows in the same order.
        stop_early: whether the worse half of each batch ends after a third of its epochs.

    Example:
        >>> from oncozoo.oracles.batched import Dense
        >>> class Network(BatchedHyperModel):
        ...     def plan(self, hp):
        ...         return Plan([Dense(hp.Int("units", 8, 64), "relu"), Dense(2)])
        >>> Network(shape=(10,)).build(keras_tuner.HyperParameters()).count_params()
        106
    """

    _tables: dict[str, DeviceArray] | None = None  # by role, during a search

    def __init__(self, shape: Shape, seed: int = 0, stop_early: bool = False) -> None:
        super().__init__()
        self.shape, self.seed, self.stop_early = shape, seed, stop_early

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        """The network that these hyperparameters stand for."""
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
        self._tables = {}
        try:
            yield
        finally:
            self._tables = None

    def _table(self, role: str, x: np.ndarray) -> DeviceArray:
        tables = {} if self._tables is None else self._tables
        if role not in tables or tables[role].source is not x:
            tables[role] = DeviceArray(x)
        return tables[role]

    def fit_batch(
        self,
        hps: Sequence[keras_tuner.HyperParameters],
        x: np.ndarray,
        y: np.ndarray,
        *,
        folds: Folds | None = None,
        validation_data: tuple[np.ndarray, np.ndarray] | None = None,
        sample_weight: np.ndarray | None = None,
        judge: Judge | None = None,
    ) -> list[Scores]:
        """Train and score some candidates. Give either `folds` or `validation_data`.

        Args:
            hps: each candidate's hyperparameters.
            x, y, sample_weight: as for `Batch`.
            folds: pairs of (training rows, validation rows). Each trains a network per candidate.
            validation_data: `x` and `y` of other rows.
            judge: gives `val_loss` in place of the plans' own loss.

        Returns:
            Each candidate's `val_loss` and, for classes, `val_accuracy`, pooled over the folds.
        """
        if validation_data is not None and folds is None:
            validation_x = self._table("validation", validation_data[0])
            truth = np.asarray(validation_data[1])
            training, validation, weights = [np.arange(len(y))], [np.arange(len(truth))], None
        elif folds is not None and validation_data is None:
            training, validation = [rows for rows, _ in folds], [rows for _, rows in folds]
            validated = np.concatenate(validation)
            validation_x, truth = None, y[validated]
            weights = None if sample_weight is None else sample_weight[validated]
        else:
            raise ValueError("Pass one of folds=[(train, validation), ...] and validation_data")
        plans = [self.plan(hp) for hp in hps]
        batch = Batch(plans, self._table("training", x), y, training, self.seed, sample_weight)

        def validate() -> dict[int, Scores]:
            scores = {}
            for candidate, by_fold in batch.predict(validation, validation_x).items():
                pooled = np.concatenate(by_fold)
                if judge:
                    loss = judge(pooled, np.concatenate(validation))
                else:
                    loss = batch.loss.value(pooled, truth, weights)
                measures = {"loss": loss} | batch.loss.measures(pooled, truth)
                scores[candidate] = {f"val_{name}": value for name, value in measures.items()}
            return scores

        early = {}
        if self.stop_early and len(hps) > 1:
            batch.train(EARLY_SHARE)
            early = validate()
            ranking = np.argsort([scores["val_loss"] for scores in early.values()], kind="stable")
            batch.keep(ranking[: (len(hps) + 1) // 2].tolist())
        batch.train()
        final = validate()
        return [final.get(c) or ranked_behind(early[c], final.values()) for c in range(len(hps))]


def ranked_behind(stopped: Scores, finished: Collection[Scores]) -> Scores:
    """A stopped candidate's scores, made worse than those of every finished one.

    Its score at the end of training is unknown, so it must not win the search.
    """
    scores = {}
    for name, value in stopped.items():
        sign = 1 if name == "val_loss" else -1  # makes lower better
        worst = np.fmax.reduce([sign * other[name] for other in finished])
        scores[name] = sign * float(np.maximum(sign * value, worst + MARGIN))
    return scores
