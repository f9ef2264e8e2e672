"""A softmax classifier on image features, and what both image entries do to those features."""

from dataclasses import dataclass

import keras
import keras_tuner
import numpy as np

from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan

_EPOCHS = 30
_FEWEST_ROWS, _MOST_ROWS = 3000, 30_000  # seen in training, counting each epoch


def epochs_for(rows: int) -> int:
    """More passes over a small cohort, and fewer over many thousands of tiles."""
    return int(np.clip(np.clip(_EPOCHS * rows, _FEWEST_ROWS, _MOST_ROWS) // rows, 3, 100))


class Probe(BatchedHyperModel):
    """Dropout and a penalised softmax layer."""

    def __init__(
        self, shape: tuple[int, ...], classes: int, epochs: int = _EPOCHS, seed: int = 0
    ) -> None:
        super().__init__(shape, seed)
        self.classes, self.epochs = classes, epochs

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        dropout = Dropout(hp.Float("dropout", 0.0, 0.7, default=0.3))
        l2 = hp.Float("l2", 1e-3, 1.0, sampling="log", default=0.03)
        return Plan(
            [dropout, Logits(self.classes, l2=l2)],
            hp.Float("learning_rate", 1e-4, 3e-3, sampling="log", default=5e-4),
            epochs=self.epochs,
            batch_size=hp.Choice("batch_size", [32, 64]),
        )


@dataclass(frozen=True)
class Logits(Dense):
    """A last layer that starts at zero. A random start on a thousand features is noise that a
    hundred patients cannot train away."""

    def initial(self, shapes: list[tuple[int, ...]], rng: np.random.Generator) -> list[np.ndarray]:
        return [np.zeros(shape, np.float32) for shape in shapes]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        penalty = keras.regularizers.L2(self.l2) if self.l2 else None
        return keras.layers.Dense(
            self.units, kernel_initializer="zeros", kernel_regularizer=penalty
        )(x)
