"""The image branch's networks. Decoding repairs a topology, so that every candidate builds."""

from dataclasses import dataclass, replace

import keras
import keras_tuner

from oncozoo.outcomes import Outcome
from oncozoo.vision.training import FEATURES

# Each layer is a convolution, a pool or a residual block's stage, with its default kernel, stride,
# padding and filters. VGG16's are the printed ones; the paper prints none for the others.
FAMILIES = {
    "vgg16": (
        ("conv", 4, 2, 1, 14), ("conv", 3, 1, 1, 10), ("pool", 8, 1, 0, 0),
        ("conv", 7, 1, 1, 8), ("conv", 7, 2, 0, 8), ("pool", 3, 1, 1, 0),
        ("conv", 5, 1, 0, 5), ("conv", 3, 2, 1, 10), ("conv", 3, 1, 1, 7), ("pool", 5, 1, 0, 0),
        ("conv", 3, 1, 1, 6), ("conv", 3, 1, 0, 5), ("conv", 4, 1, 0, 5), ("pool", 4, 1, 1, 0),
        ("conv", 5, 1, 1, 5), ("conv", 3, 1, 0, 4), ("conv", 8, 1, 3, 4), ("pool", 8, 1, 3, 0),
    ),
    "alexnet": (
        ("conv", 11, 4, 2, 6), ("pool", 3, 2, 0, 0), ("conv", 5, 1, 2, 10), ("pool", 3, 2, 0, 0),
        ("conv", 3, 1, 1, 15), ("conv", 3, 1, 1, 15), ("conv", 3, 1, 1, 10), ("pool", 3, 2, 0, 0),
    ),
    "resnet34": (
        ("conv", 7, 2, 3, 6), ("pool", 3, 2, 1, 0),
        ("stage", 3, 1, 0, 6), ("stage", 3, 2, 0, 9),
        ("stage", 3, 2, 0, 12), ("stage", 3, 2, 0, 15),
    ),
}  # fmt: skip
BLOCKS = (3, 4, 6, 3)  # in ResNet34's stages
SMALLEST_MAP = 4  # a stride may not shrink a map below this
LARGEST_FLAT = 16  # a last map with a longer side is averaged down, to bound the dense layer


@dataclass(frozen=True)
class LayerSizes:
    kind: str
    kernel: int
    stride: int
    padding: int
    filters: int

    def side(self, given: int) -> int:
        """Of the output map. A stage pads to keep its size."""
        if self.kind == "stage":
            return -(-given // self.stride)
        return (given - self.kernel + 2 * self.padding) // self.stride + 1

    def repaired(self, given: int) -> "LayerSizes":
        layer = replace(self, kernel=min(self.kernel, given + 2 * self.padding))
        return layer if layer.side(given) >= SMALLEST_MAP else replace(layer, stride=1)


@dataclass(frozen=True)
class Topology:
    layers: tuple[LayerSizes, ...]
    activation: str
    pooling: str
    normalise: bool = False

    @classmethod
    def decode(
        cls, hp: keras_tuner.HyperParameters, family: str, side: int, normalise: bool = False
    ) -> "Topology":
        layers = []
        for i, (kind, kernel, stride, padding, filters) in enumerate(FAMILIES[family], 1):
            layer = LayerSizes(
                kind,
                hp.Int(f"kernel_{i}", 3, 14, default=kernel),
                hp.Int(f"stride_{i}", 1, 5, default=stride),
                0 if kind == "stage" else hp.Int(f"padding_{i}", 0, 6, default=padding),
                0 if kind == "pool" else hp.Int(f"filters_{i}", 4, 15, default=filters),
            ).repaired(side)
            layers.append(layer)
            side = layer.side(side)
        activation = hp.Choice("activation", ["relu", "sigmoid"])
        pooling = hp.Choice("pooling", ["max", "min", "average"])
        return cls(tuple(layers), activation, pooling, normalise)

    def model(self, shape: tuple[int, ...], outcome: Outcome) -> keras.Model:
        """The compiled network on 0 to 255 pixels."""
        pixels = keras.Input(shape)
        x, blocks = keras.layers.Rescaling(1 / 64, -2)(pixels), iter(BLOCKS)
        for layer in self.layers:
            if layer.padding:
                x = keras.layers.ZeroPadding2D(layer.padding)(x)
            if layer.kind == "conv":
                x = self._convolve(x, layer, "valid")
            elif layer.kind == "pool":
                x = self._pool(x, layer)
            else:
                x = self._stage(x, layer, next(blocks))
        if (factor := -(-max(x.shape[1:3]) // LARGEST_FLAT)) > 1:
            x = keras.layers.AveragePooling2D(factor, padding="same")(x)
        x = keras.layers.Flatten()(x)
        for units in (120, 120, 84):
            x = keras.layers.Dense(units, self.activation)(x)
        last = keras.layers.Dense(
            outcome.units,
            outcome.activation,
            kernel_initializer="zeros",
            name=FEATURES,
            dtype="float32",
        )
        model = keras.Model(pixels, last(x))
        model.compile(keras.optimizers.Adam(), outcome.loss.keras_loss())
        return model

    def _convolve(self, x: keras.KerasTensor, layer: LayerSizes, padding: str) -> keras.KerasTensor:
        sizes = layer.filters, layer.kernel, layer.stride, padding
        x = keras.layers.Conv2D(*sizes, kernel_initializer="he_normal")(x)
        if self.normalise:  # or else, with so few filters, some layer is often dead from the start
            x = keras.layers.LayerNormalization((1, 2, 3), center=False, scale=False)(x)
        return keras.layers.Activation(self.activation)(x)

    def _pool(self, x: keras.KerasTensor, layer: LayerSizes) -> keras.KerasTensor:
        if self.pooling == "average":
            return keras.layers.AveragePooling2D(layer.kernel, layer.stride)(x)
        pool = keras.layers.MaxPooling2D(layer.kernel, layer.stride)
        if self.pooling == "max":
            return pool(x)
        return keras.layers.Rescaling(-1)(pool(keras.layers.Rescaling(-1)(x)))

    def _stage(self, x: keras.KerasTensor, layer: LayerSizes, blocks: int) -> keras.KerasTensor:
        """Each block starts as the identity, which trains without batch normalisation."""
        shortcut = keras.layers.Conv2D(layer.filters, 1, layer.stride)(x)
        for _ in range(blocks):
            change = keras.layers.Conv2D(
                layer.filters, layer.kernel, padding="same", kernel_initializer="zeros"
            )(self._convolve(x, layer, "same"))
            x = keras.layers.Activation(self.activation)(keras.layers.Add()([shortcut, change]))
            shortcut, layer = x, replace(layer, stride=1)
        return x
