"""One trained layer on image features."""

from dataclasses import dataclass

import keras
import keras_tuner
import numpy as np

from oncozoo.learning.schedules import USUAL_EPOCHS
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan
from oncozoo.outcomes import Outcome


class Probe(BatchedHyperModel):
    """Dropout and a penalised last layer."""

    def __init__(
        self, shape: tuple[int, ...], outcome: Outcome, epochs: int = USUAL_EPOCHS, seed: int = 0
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.epochs = outcome, epochs

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        dropout = Dropout(hp.Float("dropout", 0.0, 0.7, default=0.3))
        l2 = hp.Float("l2", 1e-3, 1.0, sampling="log", default=0.03)
        return Plan(
            [dropout, DenseFromZero(self.outcome.units, l2=l2)],
            hp.Float("learning_rate", 1e-4, 3e-3, sampling="log", default=5e-4),
            epochs=self.epochs,
            batch_size=hp.Choice("batch_size", [32, 64]),
            loss=self.outcome.loss,
        )


@dataclass(frozen=True)
class DenseFromZero(Dense):
    """A last layer that starts at zero. A random start on a thousand features is noise that a
    hundred patients cannot train away."""

    def initial(self, shapes: list[tuple[int, ...]], rng: np.random.Generator) -> list[np.ndarray]:
        return [np.zeros(shape, np.float32) for shape in shapes]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        return keras.layers.Dense(
            self.units, kernel_initializer="zeros", kernel_regularizer=penalty
        )(x)
