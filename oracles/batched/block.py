"""The padded weights of networks that train in the same call."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched.devices import Resident
from oncozoo.oracles.batched.graph import SLOTS, graphs
from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import Plan

ROWS_PER_CALL = 512  # bounds the memory of a prediction


def corner(shape: Shape) -> tuple[slice, ...]:
    return tuple(slice(size) for size in shape)


class Block:
    """Some candidates of one structure, each on some training sets."""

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
        self.plan = next(iter(plans.values()))
        self.shapes = {c: plan.shapes(shape) for c, plan in plans.items()}
        self.epochs = self.steps = 0
        self.rates = np.array([plan.learning_rate for plan in plans.values()], np.float32)
        self.numbers = [
            {
                name: np.array([p.layers[i].numbers()[name] for p in plans.values()], np.float32)
                for name in layer.numbers()
            }
            for i, layer in enumerate(self.plan.layers)
        ]
        # The most random values that a layer takes for one row.
        self.noisy = max(
            np.prod(np.max([output for _, output in own], axis=0)) * layer.noisy
            for layer, *own in zip(self.plan.layers, *self.shapes.values(), strict=True)
        )
        weights = self._initial()
        zeros = [[np.zeros(w.shape, np.float32) for w in own] for own in weights]
        self.state = [weights, *[zeros] * SLOTS[self.plan.optimizer]]
        ranks = tuple(tuple(w.ndim - 2 for w in own) for own in weights)
        binary = next(iter(self.shapes.values()))[-1][1] == (1,)
        self.graphs = graphs(self.plan.structure(shape), ranks, binary)

    def _initial(self) -> list[list[np.ndarray]]:
        """A network's start depends on its plan, the seed and its set, never on its block."""
        padded = [
            [
                np.zeros((len(self.sets), len(self.plans), *np.max(sizes, axis=0)), np.float32)
                for sizes in zip(*(weights for weights, _ in layer), strict=True)
            ]
            for layer in zip(*self.shapes.values(), strict=True)
        ]
        for j, (c, plan) in enumerate(self.plans.items()):
            for i, s in enumerate(self.sets):
                rng = np.random.default_rng([self.seed, s, 0])
                for layer, (shapes, _), own in zip(
                    plan.layers, self.shapes[c], padded, strict=True
                ):
                    for value, target in zip(layer.initial(shapes, rng), own, strict=True):
                        target[i, j][corner(value.shape)] = value / self.rates[j]
        return [
            [np.moveaxis(w, -1, 2).copy() if layer.outputs_first else w for w in own]
            for layer, own in zip(self.plan.layers, padded, strict=True)
        ]

    def train(
        self, x: Resident, y: Resident, rows: np.ndarray, shares: np.ndarray, steps: slice
    ) -> None:
        """Take these steps. Each has its `rows` as (set, batch), and their `shares` of the loss."""
        rows, shares = rows[steps], shares[steps]
        counters = np.int32(self.steps), np.int32(self.seed % 2**30), np.int32(self.noisy)
        data = x.on(self.device), y.on(self.device), rows, shares
        self.state = self.graphs.train(self.state, self.numbers, self.rates, *data, *counters)
        self.steps += len(rows)

    def predict(self, x: Resident, rows: Sequence[np.ndarray]) -> np.ndarray:
        """Probabilities as (set, candidate, row, class), padded to the longest set."""
        index = np.zeros((len(rows), max(1, *map(len, rows))), np.int32)
        for i, own in enumerate(rows):
            index[i, : len(own)] = own
        fixed = self.state[0], self.numbers, self.rates, x.on(self.device)
        parts = [
            self.graphs.predict(*fixed, index[:, start : start + ROWS_PER_CALL])
            for start in range(0, index.shape[1], ROWS_PER_CALL)
        ]
        return np.concatenate(parts, axis=2)

    def weights(self, candidate: int, training_set: int) -> list[np.ndarray]:
        i, j = self.sets.index(training_set), list(self.plans).index(candidate)
        layers = zip(self.plan.layers, self.state[0], self.shapes[candidate], strict=True)
        return [
            np.moveaxis(np.asarray(value)[i, j], 0, -1 if layer.outputs_first else 0)[corner(shape)]
            * self.rates[j]
            for layer, own, (shapes, _) in layers
            for value, shape in zip(own, shapes, strict=True)
        ]

    def keep(self, candidates: set[int]) -> None:
        kept = [j for j, c in enumerate(self.plans) if c in candidates]
        self.plans = {c: plan for c, plan in self.plans.items() if c in candidates}
        self.state = tf.nest.map_structure(lambda w: tf.gather(w, kept, axis=1), self.state)
        self.numbers, self.rates = tf.nest.map_structure(
            lambda values: values[kept], (self.numbers, self.rates)
        )
