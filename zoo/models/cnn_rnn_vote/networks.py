"""A table's convolutional network, and the recurrent classifiers of the stacked features."""

import math
from dataclasses import dataclass

import keras
import keras_tuner
import numpy as np

from oncozoo.learning.schedules import schedule
from oncozoo.learning.sequences import InSteps, OneValuePerStep
from oncozoo.oracles.batched import (
    GRU,
    LSTM,
    BatchedHyperModel,
    Conv1D,
    Dense,
    Dropout,
    Layer,
    Plan,
    Shape,
)
from oncozoo.outcomes import Outcome

CELLS = {"LSTM": LSTM, "GRU": GRU}
CLINICAL = 50  # a table of more features than this is taken for omics
HIDDEN = "hidden"  # the name of the layer whose output is stacked


@dataclass(frozen=True)
class PrintedConv1D(Conv1D):
    """A convolution that starts from Glorot's normal values, with a bias of 0.1."""

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        size, channels, filters = shapes[0]
        kernel = rng.normal(0, math.sqrt(2 / (size * (channels + filters))), shapes[0])
        return [kernel.astype(np.float32), np.full(shapes[1], 0.1, np.float32)]

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        layer = keras.layers.Conv1D(self.filters, self.size, self.stride, "same", activation="relu")
        layer.build(x.shape)
        layer.set_weights(self.initial(self.shapes(x.shape[1:])[0], np.random.default_rng(0)))
        return layer(x)


@dataclass(frozen=True)
class Conv1DFromIdentity(PrintedConv1D):
    """A convolution that starts by passing on the positive and negative part of every value.

    Neighbouring columns of a table are mostly unrelated, and a random start would blur them.
    """

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        kernel, bias = (np.zeros(shape, np.float32) for shape in shapes)
        for i in range(self.filters):
            kernel[(self.size - self.stride) // 2 + i // 2 % self.stride, :, i] = (-1) ** i
        return [kernel, bias]


@dataclass(frozen=True)
class DenseFromFixedStart(Dense):
    """A layer with one start for all folds, so that a hidden unit means much the same in each."""

    def initial(self, shapes: list[Shape], rng: np.random.Generator) -> list[np.ndarray]:
        return super().initial(shapes, np.random.default_rng(0))


@dataclass(frozen=True)
class HiddenFeatures(DenseFromFixedStart):
    """The layer whose output is stacked. In the Keras model that output has a name."""

    def keras(self, x: keras.KerasTensor) -> keras.KerasTensor:
        return keras.layers.Identity(name=HIDDEN)(super().keras(x))


class Extractor(BatchedHyperModel):
    """On a vector: a convolution, a tanh layer whose output is stacked, and an output layer."""

    def __init__(
        self,
        shape: Shape,
        outcome: Outcome,
        hidden: int = 150,
        rows: int = 1000,
        epochs: int = 0,
        paper: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(shape, seed, stop_early=paper)
        self.outcome, self.hidden, self.paper = outcome, hidden, paper
        passes, self.batch_size = (20, 8) if paper else schedule(rows, 16, 320)
        self.epochs = epochs or passes

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        omics = self.shape[0] > CLINICAL
        # Adam moves every weight by about the rate, so a wider table needs a lower one.
        usual = 1e-3 if self.paper else min(0.01, 0.015 / math.sqrt(self.shape[0]))
        rate = hp.Float("learning_rate", usual / 3, usual * 3, sampling="log", default=usual)
        l2 = hp.Float("l2", 1e-3 if self.paper else 0.01, 0.2, sampling="log", default=0.03)
        layers: list[Layer] = [OneValuePerStep(None)]
        if self.paper:
            layers += [PrintedConv1D(4, 15, 2), Dropout(0.5 if omics else 0.0)]
        else:
            layers += [
                Dropout(hp.Float("dropout", 0.0, 0.5, default=0.3)),
                Conv1DFromIdentity(4, 15, 2),
            ]
        layers += [
            HiddenFeatures(self.hidden, "tanh", l2),
            DenseFromFixedStart(self.outcome.fewest_units),
        ]
        return Plan(layers, rate, "adam", self.epochs, self.batch_size, loss=self.outcome.loss)


class Classifier(BatchedHyperModel):
    """Recurrent layers that each halve the width, over a vector of stacked features.

    As printed there are four, which read one value a step. Otherwise two read it in `steps`.
    """

    def __init__(
        self,
        shape: Shape,
        outcome: Outcome,
        cell: str = "LSTM",
        steps: int = 3,
        rows: int = 1000,
        epochs: int = 0,
        paper: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(shape, seed, stop_early=True)
        self.outcome, self.cell, self.steps, self.paper = outcome, CELLS[cell], steps, paper
        passes, self.batch_size = (40, 128) if paper else schedule(rows, 16, 120)
        self.epochs = epochs or passes

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        layers: list[Layer]
        if self.paper:
            rate = hp.Float("learning_rate", 1e-4, 3e-3, sampling="log", default=1e-3)
            layers = [OneValuePerStep(None)]
            for units in (128, 64, 32, 16):
                layers += [self.cell(units, True), Dropout(0.2)]
            layers += [Dense(units, "relu") for units in (8, 4, 2)]
        else:
            rate = hp.Float("learning_rate", 2e-3, 1e-2, sampling="log", default=5e-3)
            units = hp.Int("units", 16, 32, 8, default=16)
            l2 = hp.Float("l2", 1e-3, 0.05, sampling="log", default=0.01)
            layers = [InSteps(self.shape[0], self.steps), self.cell(units, True, l2), Dropout(0.2)]
            layers += [self.cell(units // 2, True), Dropout(0.2)]
        layers.append(Dense(self.outcome.fewest_units))
        return Plan(layers, rate, "adam", self.epochs, self.batch_size, loss=self.outcome.loss)
