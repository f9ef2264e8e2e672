"""Training every candidate on every training set."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import cache, partial
from threading import Lock
from typing import TypeVar

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched import packing
from oncozoo.oracles.batched.block import Block
from oncozoo.oracles.batched.cores import THREADS, Chain, run_chains
from oncozoo.oracles.batched.devices import DeviceArray, accelerators
from oncozoo.oracles.batched.layers import Shape
from oncozoo.oracles.batched.plan import Plan

T = TypeVar("T")


class Batch:
    """One network per plan and training set, trained together.

    Args:
        plans: the candidates. They must have the same loss, and last layers of the same width.
        x: all rows.
        y: what the loss takes for each row, such as its class index.
        sets: for each training set, the rows to train on.
        seed: sets the first weights, the order of the rows, and dropout.
        sample_weight: each row's weight in the loss.

    Example:
        >>> from oncozoo.oracles.batched import Dense, SquaredError
        >>> x = np.linspace(-1, 1, 64)[:, None]
        >>> plans = [Plan([Dense(1)], rate, epochs=99, loss=SquaredError()) for rate in (1e-4, 0.1)]
        >>> batch = Batch(plans, x, 3 * x[:, 0], sets=[np.arange(64)])
        >>> batch.train()
        >>> model = plans[1].model((1,), batch.weights(candidate=1, training_set=0))
        >>> round(float(model(np.array([[2.0]]))[0, 0]), 1)
        6.0
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        x: np.ndarray | DeviceArray,
        y: np.ndarray,
        sets: Sequence[np.ndarray],
        seed: int = 0,
        sample_weight: np.ndarray | None = None,
    ) -> None:
        self.sets, self.seed = sets, seed
        self.sample_weight = np.ones(len(y)) if sample_weight is None else sample_weight
        shape = tuple(x.shape[1:])
        self.loss, output_shape = plans[0].loss, plans[0].output_shape(shape)
        endings = {(plan.loss, plan.output_shape(shape)) for plan in plans}
        if len(endings) > 1 or len(output_shape) > 1:
            raise ValueError("All plans must have one loss, and end in a vector of the same width.")
        self.x = device_array(x)
        self.y = DeviceArray(self.loss.targets(np.asarray(y), output_shape[0]))
        self._device_locks: dict = {gpu: Lock() for gpu in accelerators()} or {None: nullcontext()}
        self.blocks = list(self._pack(plans, shape))
        self._orders: dict[tuple[int, int], np.ndarray] = {}

    def _pack(self, plans: Sequence[Plan], shape: Shape) -> Iterator[Block]:
        """Networks share a block only if they have the same structure and take the same steps."""
        devices, gpu_bytes = itertools.cycle(self._device_locks), accelerators().values()
        alike = defaultdict(list)
        for candidate, plan in enumerate(plans):
            alike[plan.structure(shape), plan.epochs, plan.batch_size].append(candidate)
        for (_, _, batch_size), candidates in alike.items():
            shapes = {candidate: plans[candidate].shapes(shape) for candidate in candidates}
            sets_by_steps = defaultdict(list)
            for training_set, rows in enumerate(self.sets):
                sets_by_steps[math.ceil(len(rows) / batch_size)].append(training_set)
            for sets in sets_by_steps.values():
                for members, part, work in packing.pack(shapes, sets, shape, batch_size, gpu_bytes):
                    member_plans = {candidate: plans[candidate] for candidate in members}
                    yield Block(member_plans, part, shape, self.seed, work, next(devices))

    def order(self, training_set: int, epoch: int) -> np.ndarray:
        """The rows of a training set, in the order of one epoch. All candidates share it."""
        if (training_set, epoch) not in self._orders:
            rng = np.random.default_rng([self.seed, training_set, epoch + 1])
            self._orders[training_set, epoch] = rng.permutation(self.sets[training_set])
        return self._orders[training_set, epoch]

    def train(self, progress: float = 1.0) -> None:
        """Train on until each network has had this share of its epochs."""
        schedule, chains = cache(self._schedule), []
        for block in self.blocks:
            # Rounding keeps a share such as 0.1 * 3 from asking for one epoch too many.
            epochs = range(block.epochs_done, math.ceil(round(progress * block.plan.epochs, 6)))
            if not epochs:
                continue
            rows, shares = schedule(tuple(block.sets), epochs, block.plan.batch_size)
            run = partial(self._on_device, Block.train, block, self.x, self.y, rows, shares)
            chains.append(Chain(run, len(rows), block.work))
            block.epochs_done = epochs.stop
        self._orders.clear()
        run_chains(chains)

    def predict(
        self, rows: Sequence[np.ndarray], x: np.ndarray | DeviceArray | None = None
    ) -> dict[int, list[np.ndarray]]:
        """Predict other rows for each training set.

        Args:
            rows: for each training set, the rows that its networks predict.
            x: the table that `rows` index, if not the one trained on.

        Returns:
            For each candidate and training set, an array of (row, output).
        """
        table = self.x if x is None else device_array(x)
        results = self._each(lambda block: block.predict(table, [rows[s] for s in block.sets]))
        by_set: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for block, result in zip(self.blocks, results, strict=True):
            for j, candidate in enumerate(block.plans):
                for i, training_set in enumerate(block.sets):
                    by_set[candidate][training_set] = result[i, j, : len(rows[training_set])]
        return {c: [by_set[c][s] for s in range(len(rows))] for c in sorted(by_set)}

    def weights(self, candidate: int, training_set: int) -> list[np.ndarray]:
        """One network's weights, for `Plan.model`."""
        block = next(b for b in self.blocks if candidate in b.plans and training_set in b.sets)
        return block.weights(candidate, training_set)

    def keep(self, candidates: Iterable[int]) -> None:
        """Stop training all other candidates."""
        kept = set(candidates)
        self.blocks = [block for block in self.blocks if kept & block.plans.keys()]
        self._each(lambda block: block.keep(kept))

    def _schedule(
        self, sets: tuple[int, ...], epochs: range, size: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows, and each one's share of its batch's loss, as (step, set, place in batch)."""
        longest = max(len(self.sets[s]) for s in sets)
        size = min(size, longest)
        rows = np.zeros((len(sets), len(epochs), math.ceil(longest / size) * size), np.int64)
        used = np.zeros(rows.shape, np.float32)
        for i, s in enumerate(sets):
            used[i, :, : len(self.sets[s])] = 1
            for j, epoch in enumerate(epochs):
                rows[i, j] = np.resize(self.order(s, epoch), rows.shape[2])
        rows = rows.reshape(len(sets), -1, size).swapaxes(0, 1)
        used = used.reshape(len(sets), -1, size).swapaxes(0, 1)
        shares = used * self.sample_weight[rows] / used.sum(axis=2, keepdims=True)
        return rows, shares.astype(np.float32)

    def _each(self, call: Callable[[Block], T]) -> list[T]:
        return list(THREADS.map(partial(self._on_device, call), self.blocks))

    def _on_device(self, call: Callable[..., T], block: Block, *arguments: object) -> T:
        """Blocks run side by side on the cores, or one at a time on each GPU."""
        with self._device_locks[block.device], tf.device(block.device):
            return call(block, *arguments)


def device_array(x: np.ndarray | DeviceArray) -> DeviceArray:
    return x if isinstance(x, DeviceArray) else DeviceArray(x)
