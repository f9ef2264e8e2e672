"""histoCNN and mammoCNN, which differ only in their input."""

import keras
import keras_tuner

from oncozoo.outcomes import Outcome
from oncozoo.vision.training import FEATURES

BLOCKS = 4  # as printed
PENALTY = 2e-4  # on the squares of the kernels; mild, as there are over a million


def network(
    shape: tuple[int, ...],
    outcome: Outcome,
    width: int = 32,
    rate: float = 1e-3,
    dropout: float = 0.5,
) -> keras.Model:
    """The compiled network on 0 to 255 pixels. Each block has twice the filters of the last."""
    pixels = keras.Input(shape)
    x = keras.layers.Rescaling(1 / 64, -2)(pixels)
    for block in range(BLOCKS):
        for _ in range(2):
            x = keras.layers.Conv2D(
                width * 2**block,
                3,
                padding="same",
                activation="relu",
                kernel_initializer="he_normal",
                kernel_regularizer=keras.regularizers.L2(PENALTY),
            )(x)
        x = keras.layers.MaxPooling2D(2, name=FEATURES if block == BLOCKS - 1 else None)(x)
    x = keras.layers.Dropout(dropout)(keras.layers.Flatten()(x))
    last = keras.layers.Dense(
        outcome.units, outcome.activation, kernel_initializer="zeros", dtype="float32"
    )
    model = keras.Model(pixels, last(x))
    optimizer = keras.optimizers.Adam(rate, beta_1=0.5, epsilon=1e-8)
    model.compile(optimizer, outcome.loss.keras_loss())
    return model


class Network(keras_tuner.HyperModel):
    def __init__(self, shape: tuple[int, ...], outcome: Outcome, width: int) -> None:
        super().__init__()
        self.shape, self.outcome, self.width = shape, outcome, width

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        rate = hp.Float("learning_rate", 1e-6, 3e-3, sampling="log", default=1e-3)
        dropout = hp.Float("dropout", 0.0, 0.7, default=0.5)
        return network(self.shape, self.outcome, self.width, rate, dropout)
