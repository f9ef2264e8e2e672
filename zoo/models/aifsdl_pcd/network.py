"""Two ReLU layers and an output layer, trained by RMSprop."""

import math

import keras_tuner

from oncozoo.learning.schedules import bounded_batch
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan
from oncozoo.outcomes import Outcome

# From benchmarks/portfolio.py, in the order to try them.
NAMES = ("learning_rate", "l2", "input_dropout", "units_1", "dropout", "units_2")
PORTFOLIO = (
    (0.00065, 0.054, 0.022, 112, 0.25, 56),
    (0.00095, 0.085, 0.39, 48, 0.16, 56),
    (0.00076, 0.073, 0.25, 64, 0.37, 64),
    (0.0026, 0.023, 0.4, 48, 0.48, 16),
    (0.0011, 0.00018, 0.49, 80, 0.0038, 56),
    (0.0024, 0.0015, 0.068, 96, 0.32, 24),
    (0.00094, 0.047, 0.47, 56, 0.34, 24),
)


class Network(BatchedHyperModel):
    def __init__(
        self,
        shape: tuple[int, ...],
        outcome: Outcome,
        rows: int = 100,
        paper: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.paper = outcome, paper
        self.portfolio = [] if paper else [dict(zip(NAMES, row, strict=True)) for row in PORTFOLIO]
        # About eight steps an epoch, so that the cost grows no faster than the cohort.
        self.batch_size = bounded_batch(2 ** round(math.log2(rows / 8)))

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        rate = hp.Float("learning_rate", 1e-4, 1e-2, sampling="log", default=1e-3)
        if self.paper:
            layers = [Dense(64, "relu"), Dense(32, "relu"), Dense(self.outcome.units)]
            return Plan(layers, rate, "rmsprop", 100, self.batch_size, loss=self.outcome.loss)
        l2 = hp.Float("l2", 1e-4, 1e-1, sampling="log", default=3e-3)
        return Plan(
            [
                Dropout(hp.Float("input_dropout", 0.0, 0.5)),
                Dense(hp.Int("units_1", 16, 128, 8, default=64), "relu", l2),
                Dropout(hp.Float("dropout", 0.0, 0.6)),
                Dense(hp.Int("units_2", 8, 64, 8, default=32), "relu", l2),
                Dense(self.outcome.units),
            ],
            rate,
            "rmsprop",
            30,
            self.batch_size,
            loss=self.outcome.loss,
        )
