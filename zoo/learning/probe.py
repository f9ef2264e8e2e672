"""One trained layer on image features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import keras
import keras_tuner
import numpy as np

from oncozoo.learning.schedules import USUAL_EPOCHS
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan, Shape
from oncozoo.outcomes import Outcome


class Probe(BatchedHyperModel):
    """Dropout and a penalised last layer."""

    portfolio = ({"l2": 0.3}, {"l2": 0.3, "learning_rate": 1e-4})  # best on BreakHis and MIAS

    def __init__(
        self,
        shape: tuple[int, ...],
        outcome: Outcome,
        epochs: int = USUAL_EPOCHS,
        seed: int = 0,
        null: Sequence[float] = (0.0,),
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.epochs, self.null = outcome, epochs, tuple(null)

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        dropout = Dropout(hp.Float("dropout", 0.0, 0.7, default=0.3))
        l2 = hp.Float("l2", 1e-3, 1.0, sampling="log", default=0.03)
        return Plan(
            [dropout, DenseFromZero(self.outcome.units, l2=l2, null=self.null)],
            hp.Float("learning_rate", 1e-4, 3e-3, sampling="log", default=5e-4),
            epochs=self.epochs,
            batch_size=hp.Choice("batch_size", [32, 64]),
            loss=self.outcome.loss,
        )


@dataclass(frozen=True)
class DenseFromNull(Dense):
    """A last layer whose bias starts at the null model's scores.

    From zero, the few updates go to learning that one class is common, and the features are
    bent to that. A search then prefers the candidates that say nothing else.
    """

    null: tuple[float, ...] = field(default=(0.0,), compare=False)  # not part of a traced graph

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        kernel, bias = super().initial(shapes, rng)
        return [kernel, bias + np.array(self.null, np.float32)]


@dataclass(frozen=True)
class DenseFromZero(DenseFromNull):
    """The same with a kernel of zeros. A random start on a thousand features is noise that a
    hundred patients cannot train away."""

    def initial(self, shapes: list[tuple[int, ...]], rng: np.random.Generator) -> list[np.ndarray]:
        kernel, bias = super().initial(shapes, rng)
        return [np.zeros_like(kernel), bias]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        return keras.layers.Dense(
            self.units, kernel_initializer="zeros", kernel_regularizer=penalty
        )(x)
