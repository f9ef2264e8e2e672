"""One definition of a network, from which both its Keras and its batched form come."""

from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.oracles.batched.layers import Layer, Shape

OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "rmsprop": keras.optimizers.RMSprop,
    "sgd": keras.optimizers.SGD,
}


@dataclass(frozen=True)
class Structure:
    """All that a traced graph depends on."""

    layers: tuple[Layer, ...]
    optimizer: str
    clip: float | None
    rank: int


@dataclass(frozen=True)
class Plan:
    """A classifier as a chain of layers, and how to train it.

    The last layer gives logits: one per class, or a single one for the second of two classes.
    """

    layers: Sequence[Layer]
    learning_rate: float = 1e-3
    optimizer: str = "adam"
    epochs: int = 30
    batch_size: int = 32
    clip: float | None = None  # bound on each gradient value

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS:
            raise ValueError(f"optimizer must be one of {list(OPTIMIZERS)}: {self.optimizer!r}")
        if min(self.learning_rate, self.epochs, self.batch_size) <= 0:
            raise ValueError("learning_rate, epochs and batch_size must be above 0")

    def structure(self, shape: Shape) -> Structure:
        layers = tuple(layer.structure() for layer in self.layers)
        return Structure(layers, self.optimizer, self.clip, len(shape))

    def shapes(self, shape: Shape) -> list[tuple[list[Shape], Shape]]:
        """Each layer's weight shapes and output shape."""
        found = []
        for layer in self.layers:
            weights, shape = layer.shapes(shape)
            found.append((weights, shape))
        return found

    def model(self, shape: Shape, weights: Sequence[np.ndarray] | None = None) -> keras.Model:
        """The Keras functional model, which gives probabilities; `weights` come from a `Batch`."""
        x = inputs = keras.Input(shape)
        for layer in self.layers:
            x = layer.keras(x)
        outputs = keras.layers.Activation("sigmoid" if x.shape[-1] == 1 else "softmax")(x)
        model = keras.Model(inputs, outputs)
        if weights is not None:
            pairs = zip(weights, model.weights, strict=True)
            model.set_weights([value.reshape(weight.shape) for value, weight in pairs])
        return model

    def compile(self, model: keras.Model) -> keras.Model:
        """Give the model the optimizer and loss that a `Batch` trains it with."""
        binary = model.output_shape[-1] == 1
        model.compile(
            OPTIMIZERS[self.optimizer](self.learning_rate, clipvalue=self.clip),
            "binary_crossentropy" if binary else "sparse_categorical_crossentropy",
        )
        return model
