"""The gene branch: principal components of the joined tables, and the LSTM that reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import keras
import keras_tuner
import numpy as np

from oncozoo.layers.genes import Project
from oncozoo.learning.probe import DenseFromNull
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import schedule
from oncozoo.learning.sequences import InSteps, OneValuePerStep
from oncozoo.oracles.batched import LSTM, BatchedHyperModel, Dense, Dropout, Plan, Shape
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.pca import principal_axes
from oncozoo.preprocessing.tabular import Features, join

MOST_COMPONENTS = 405  # as printed
STEPS = 2  # the fewest that make a sequence; each further one costs time
LENGTH = 4.0  # of a typical row of features, so that one range of rates suits every cohort


@dataclass(frozen=True)
class Components:
    """They are not whitened: one with little variance stays small, and so matters little."""

    tables: list[Features]
    project: keras.Layer
    scores: np.ndarray  # of the training rows

    @classmethod
    def learn(cls, rows: Rows, modalities: list[str], count: int, balance: bool) -> Self:
        """With `balance` each table has the same variance, so 25,000 genes do not outweigh 300."""
        tables = [Features.learn(rows, m) for m in modalities]
        widths = np.array([len(table.names) for table in tables])
        shares = np.repeat(1 / widths if balance else np.ones(len(widths)), widths)
        factors = (LENGTH * np.sqrt(shares / shares.sum())).astype(np.float32)
        x = np.hstack([table.transform(rows) for table in tables])
        axes = principal_axes(x * factors, count)["axes"] * factors[:, None]
        project = Project.holding({"centre": x.mean(axis=0), "axes": axes})
        return cls(tables, project, project(x).numpy())

    def keras(self, inputs: Mapping[str, keras.KerasTensor]) -> keras.KerasTensor:
        return self.project(join([table.keras(inputs) for table in self.tables]))


@dataclass(frozen=True)
class LSTMFromZero(LSTM):
    """Its input weights start at zero: random ones are noise that few patients cannot undo."""

    zero_input_kernel: ClassVar = True


class GeneNetwork(BatchedHyperModel):
    """An LSTM and a softmax on a vector of components, of which the search picks how many."""

    def __init__(
        self,
        shape: Shape,
        outcome: Outcome,
        rows: int = 300,
        paper: bool = False,
        seed: int = 0,
        null: Sequence[float] = (0.0,),
    ) -> None:
        super().__init__(shape, seed, stop_early=paper)
        self.outcome, self.rows, self.paper = outcome, rows, paper
        self.null = tuple(null)

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        most = self.shape[0]
        if self.paper:
            length = hp.Int("input_length", 1, most, default=min(90, most))
            l2 = hp.Float("l2", 1e-5, 1e-2, sampling="log", default=5e-3)
            lstm = LSTM(hp.Int("units", 1, 50, default=37), l2=l2)
            return Plan(
                [OneValuePerStep(length), lstm, Dense(self.outcome.units)],
                hp.Float("learning_rate", 0.1, 0.5, default=0.3),
                "sgd",
                hp.Int("epochs", 10, 50, default=14),
                hp.Int("batch_size", 32, 128, default=64),
                hp.Int("gradient_threshold", 1, 10, default=4),
                loss=self.outcome.loss,
            )
        length = hp.Int("input_length", -(-most // 2), most, default=most)
        l2 = hp.Float("l2", 0.01, 0.15, sampling="log", default=0.05)
        dropout = Dropout(hp.Float("dropout", 0.0, 0.4, default=0.2))
        lstm = LSTMFromZero(hp.Int("units", 12, 32, 4, default=16), l2=l2)
        # With a penalty on both layers, a weak signal would leave every weight at zero.
        last = DenseFromNull(self.outcome.units, null=self.null)
        return Plan(
            [dropout, InSteps(length, STEPS), lstm, last],
            hp.Float("learning_rate", 3e-3, 1.2e-2, sampling="log", default=6e-3),
            "adam",
            *schedule(self.rows, 6, 120),
            loss=self.outcome.loss,
        )
