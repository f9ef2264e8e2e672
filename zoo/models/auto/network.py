"""A small, strongly regularised network."""

import keras_tuner

from oncozoo.learning.schedules import bounded_batch
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan
from oncozoo.outcomes import Outcome


class Network(BatchedHyperModel):
    def __init__(
        self, shape: tuple[int, ...], outcome: Outcome, rows: int = 100, seed: int = 0
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.batch_size = outcome, bounded_batch(rows // 8)

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        layers = [
            Dropout(hp.Float("input_dropout", 0.1, 0.6, default=0.3)),
            Dense(32, "relu", hp.Float("l2", 1e-3, 0.2, sampling="log", default=0.03)),
            Dropout(0.5),
            Dense(self.outcome.units),
        ]
        rate = hp.Float("learning_rate", 1e-3, 6e-3, sampling="log", default=3e-3)
        return Plan(layers, rate, "adam", 20, self.batch_size, loss=self.outcome.loss)
