"""Fine-tuning EfficientNet-B0's top blocks, on cached maps from the blocks below."""

from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.layers.efficientnet import BLOCKS, Backbone
from oncozoo.learning.folds import Folds
from oncozoo.outcomes import Outcome
from oncozoo.vision.acceleration import accelerated
from oncozoo.vision.encoders import Weights
from oncozoo.vision.pipeline import batches
from oncozoo.vision.training import FEATURES

TOP = 5  # the last convolution and the four blocks before it, which all work at a 32nd of the size
FIRST = BLOCKS - TOP


class TopBlocks(keras_tuner.HyperModel):
    """Takes the output of `map_encoder(FIRST)`. Batch normalisation stays as ImageNet left it."""

    def __init__(
        self,
        shape: tuple[int, ...],
        outcome: Outcome,
        epochs: int = 10,
        weights: Weights = None,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.shape, self.outcome, self.epochs = shape, outcome, epochs
        self.weights, self.seed = weights, seed

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        return accelerated(lambda: self.network(hp))

    def network(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        """All in float32, as the backbone is."""
        first_trained = BLOCKS - hp.Int("unfrozen_blocks", 1, TOP)
        rate = hp.Float("learning_rate", 3e-5, 1e-3, sampling="log", default=3e-4)
        hp.Choice("batch_size", [16, 32])
        x = maps = keras.Input(self.shape)
        if first_trained > FIRST:
            x = Backbone(FIRST, first_trained, self.weights)(x)
        x = Backbone(first_trained, BLOCKS, self.weights, trainable=True)(x)
        x = keras.layers.GlobalAveragePooling2D(name=FEATURES, dtype="float32")(x)
        x = keras.layers.Dropout(hp.Float("dropout", 0.0, 0.7, default=0.3), dtype="float32")(x)
        last = keras.layers.Dense(self.outcome.units, self.outcome.activation, dtype="float32")
        model = keras.Model(maps, last(x))
        model.compile(keras.optimizers.Adam(rate), self.outcome.loss.keras_loss())
        return model

    def fit(
        self,
        hp: keras_tuner.HyperParameters,
        model: keras.Model,
        x: np.ndarray,
        y: np.ndarray,
        *,
        folds: Folds | None = None,
        sample_weight: np.ndarray | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History | dict[str, float]:
        """Scores the last epoch on the first of `folds`, or each on Keras's `validation_data`."""
        size, (rows, held_out) = hp["batch_size"], folds[0] if folds else (None, None)
        data = batches(x, y, size, rows=rows, weights=sample_weight, seed=self.seed)
        history = model.fit(
            data, **{"epochs": self.epochs, "verbose": 0, "shuffle": False, **kwargs}
        )
        if held_out is None:
            return history
        validation = batches(x, y, size, rows=held_out, weights=sample_weight)
        return {"val_loss": model.evaluate(validation, verbose=0)}
