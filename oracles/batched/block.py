"""The padded weights of networks that train in the same call."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched.devices import DeviceArray
from oncozoo.oracles.batched.graph import SLOTS, graphs
from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import Plan

ROWS_PER_CALL = 512  # bounds the memory of a prediction
SEED_LIMIT = 2**30  # a graph's seed is an int32, to which each layer adds its position
LEAST_NOISE = 2**14  # random values, so that a small network's dropout masks do not repeat
TRACING = Lock()  # folds that run side by side wait for one trace


def unpadded(shape: Shape) -> tuple[slice, ...]:
    """The index of a weight of this shape inside its padded array."""
    return tuple(slice(size) for size in shape)


class Block:
    """Some candidates of one structure, each on some training sets.

    Args:
        plans: by candidate.
        sets: the numbers of the training sets.
        shape: of one row of input.
        work: the cost of one step, as `packing` counts it.
        device: the name of a GPU, or None for the CPU.
    """

    def __init__(
        self,
        plans: dict[int, Plan],
        sets: list[int],
        shape: Shape,
        seed: int,
        work: float,
        device: str | None,
    ) -> None:
        self.plans, self.sets, self.seed = plans, sets, seed
        self.work, self.device = work, device
        self.plan = next(iter(plans.values()))  # stands for all, in what they share
        self.shapes = {candidate: plan.shapes(shape) for candidate, plan in plans.items()}
        self.epochs_done = self.steps_done = 0
        self.rates = np.array([plan.learning_rate for plan in plans.values()], np.float32)
        self.numbers = [
            {
                name: np.array([p.layers[i].numbers()[name] for p in plans.values()], np.float32)
                for name in layer.numbers()
            }
            for i, layer in enumerate(self.plan.layers)
        ]
        # The most random values that any layer takes for one row.
        self.noise_per_row = max(
            np.prod(np.max([output for _, output in layer_shapes], axis=0)) * layer.takes_noise
            for layer, *layer_shapes in zip(self.plan.layers, *self.shapes.values(), strict=True)
        )
        weights = self._initial_weights()
        zeros = [[np.zeros(w.shape, np.float32) for w in layer] for layer in weights]
        self.state = [weights, *[zeros] * SLOTS[self.plan.optimizer]]
        ranks = tuple(tuple(w.ndim - 2 for w in layer) for layer in weights)
        with TRACING:
            self.graphs = graphs(self.plan.structure(shape), ranks)

    def _initial_weights(self) -> list[list[np.ndarray]]:
        """A network's start depends on its plan, the seed and its set, never on its block."""
        padded = [
            [
                np.zeros((len(self.sets), len(self.plans), *np.max(sizes, axis=0)), np.float32)
                for sizes in zip(*(weights for weights, _ in layer_shapes), strict=True)
            ]
            for layer_shapes in zip(*self.shapes.values(), strict=True)
        ]
        for j, (candidate, plan) in enumerate(self.plans.items()):
            for i, training_set in enumerate(self.sets):
                rng = np.random.default_rng([self.seed, training_set, 0])
                layers = zip(plan.layers, self.shapes[candidate], padded, strict=True)
                for layer, (shapes, _), arrays in layers:
                    for value, array in zip(layer.initial(shapes, rng), arrays, strict=True):
                        array[i, j][unpadded(value.shape)] = value / self.rates[j]
        return [
            [np.moveaxis(w, -1, 2).copy() if layer.outputs_first else w for w in arrays]
            for layer, arrays in zip(self.plan.layers, padded, strict=True)
        ]

    def train(
        self, x: DeviceArray, y: DeviceArray, rows: np.ndarray, shares: np.ndarray, steps: slice
    ) -> None:
        """Take these steps. Each has its `rows` as (set, batch), and their `shares` of the loss."""
        rows, shares = rows[steps], shares[steps]
        noise_size = max(2 * self.noise_per_row * rows.shape[2], LEAST_NOISE)
        # An epoch's last batch is padded with rows of no weight, which need not run.
        sizes = np.where(shares > 0, np.arange(rows.shape[2]) + 1, 1).max(axis=(1, 2))
        layers, stream = len(self.plan.layers), np.random.PCG64(self.seed)
        draws = stream.advance(self.steps_done * layers).random_raw((len(rows), layers))
        bounds = np.int32(np.c_[sizes, draws % np.uint64(noise_size // 2)])
        counters = map(np.int32, (self.steps_done, self.seed % SEED_LIMIT, noise_size))
        data = x.on(self.device), y.on(self.device), rows, shares, bounds
        self.state = self.graphs.train(self.state, self.numbers, self.rates, *data, *counters)
        self.steps_done += len(rows)

    def predict(self, x: DeviceArray, rows: Sequence[np.ndarray]) -> np.ndarray:
        """Predictions as (set, candidate, row, output), padded to the longest of `rows`."""
        index = np.zeros((len(rows), max(1, *map(len, rows))), np.int32)
        for i, set_rows in enumerate(rows):
            index[i, : len(set_rows)] = set_rows
        fixed = self.state[0], self.numbers, self.rates, x.on(self.device)
        parts = [
            self.graphs.predict(*fixed, index[:, start : start + ROWS_PER_CALL])
            for start in range(0, index.shape[1], ROWS_PER_CALL)
        ]
        return np.concatenate(parts, axis=2)

    def weights(self, candidate: int, training_set: int) -> list[np.ndarray]:
        """One network's true weights, without padding and with their axes in Keras's order."""
        i, j = self.sets.index(training_set), list(self.plans).index(candidate)
        weights = []
        layers = zip(self.plan.layers, self.state[0], self.shapes[candidate], strict=True)
        for layer, arrays, (shapes, _) in layers:
            for array, shape in zip(arrays, shapes, strict=True):
                stored = np.moveaxis(np.asarray(array)[i, j], 0, -1 if layer.outputs_first else 0)
                weights.append(stored[unpadded(shape)] * self.rates[j])
        return weights

    def keep(self, candidates: set[int]) -> None:
        """Drop all other candidates."""
        kept = [j for j, candidate in enumerate(self.plans) if candidate in candidates]
        self.plans = {c: plan for c, plan in self.plans.items() if c in candidates}
        self.state = tf.nest.map_structure(lambda w: tf.gather(w, kept, axis=1), self.state)
        self.numbers, self.rates = tf.nest.map_structure(
            lambda values: values[kept], (self.numbers, self.rates)
        )
