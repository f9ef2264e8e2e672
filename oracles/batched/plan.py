"""One definition of a network, from which both its Keras and its batched form come."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import keras
import numpy as np

from oncozoo.oracles.batched.layers import Layer, Shape
from oncozoo.oracles.batched.losses import CrossEntropy, Loss

OPTIMIZERS = {
    "adam": keras.optimizers.Adam,
    "rmsprop": keras.optimizers.RMSprop,
    "sgd": keras.optimizers.SGD,
}

LayerShapes = list[tuple[list[Shape], Shape]]  # for each layer: its weights', and its output's


@dataclass(frozen=True)
class Structure:
    """All that a traced graph depends on."""

    layers: tuple[Layer, ...]
    optimizer: str
    clip: float | None
    input_rank: int  # of one row
    loss: Loss


@dataclass(frozen=True)
class Plan:
    """A network as a chain of layers, and how to train it.

    Args:
        layers: the last one gives what `loss` takes, such as a logit for each class.
        optimizer: "adam", "rmsprop" or "sgd", each with Keras's default settings.
        clip: a bound on each value of the gradient.
        loss: `CrossEntropy()`, `SquaredError()` or `Hazards()`.

    Example:
        >>> from oncozoo.oracles.batched import Dense
        >>> plan = Plan([Dense(16, "relu"), Dense(3)], learning_rate=0.01, epochs=20)
        >>> plan.model(shape=(10,)).output_shape
        (None, 3)
    """

    layers: Sequence[Layer]
    learning_rate: float = 1e-3
    optimizer: str = "adam"
    epochs: int = 30
    batch_size: int = 32
    clip: float | None = None
    loss: Loss = field(default_factory=CrossEntropy)

    def __post_init__(self) -> None:
        if self.optimizer not in OPTIMIZERS:
            raise ValueError(f"optimizer must be one of {list(OPTIMIZERS)}: {self.optimizer!r}")
        if min(self.learning_rate, self.epochs, self.batch_size) <= 0:
            raise ValueError("learning_rate, epochs and batch_size must be above 0")
        if not isinstance(self.loss, Loss):
            raise ValueError(f"loss must be a Loss, such as SquaredError(): {self.loss!r}")

    def structure(self, shape: Shape) -> Structure:
        """What this plan must share with another to train in the same call."""
        layers = tuple(layer.structure() for layer in self.layers)
        loss = self.loss.for_outputs(self.output_shape(shape)[-1])
        return Structure(layers, self.optimizer, self.clip, len(shape), loss)

    def shapes(self, shape: Shape) -> LayerShapes:
        """Each layer's weight shapes and output shape, given the shape of one row of input."""
        shapes = []
        for layer in self.layers:
            weights, shape = layer.shapes(shape)
            shapes.append((weights, shape))
        return shapes

    def output_shape(self, shape: Shape) -> Shape:
        return self.shapes(shape)[-1][1]

    def model(self, shape: Shape, weights: Sequence[np.ndarray] | None = None) -> keras.Model:
        """The network as a Keras functional model.

        Args:
            shape: of one row of input.
            weights: from `Batch.weights`. Without them the model is untrained.

        Returns:
            A model that gives the loss's predictions, such as probabilities.
        """
        x = inputs = keras.Input(shape)
        for layer in self.layers:
            x = layer.keras(x)
        model = keras.Model(inputs, self.loss.for_outputs(x.shape[-1]).keras_output(x))
        if weights is not None:
            pairs = zip(weights, model.weights, strict=True)
            model.set_weights([value.reshape(weight.shape) for value, weight in pairs])
        return model

    def compile(self, model: keras.Model) -> keras.Model:
        """Give the model the optimizer and loss that a `Batch` trains it with, and return it."""
        model.compile(
            OPTIMIZERS[self.optimizer](self.learning_rate, clipvalue=self.clip),
            self.loss.for_outputs(model.output_shape[-1]).keras_loss(),
        )
        return model
