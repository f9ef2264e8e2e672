"""Training every candidate on every training set."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cache, partial
from threading import Lock
from typing import TypeVar

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched import packing
from oncozoo.oracles.batched.block import Block
from oncozoo.oracles.batched.cores import THREADS, Chain, run_chains
from oncozoo.oracles.batched.devices import Resident, accelerators
from oncozoo.oracles.batched.plan import Plan

T = TypeVar("T")


class Batch:
    """One network per plan and training set, trained together.

    `x` holds all rows, `y` their class indices, and each of `sets` indexes the rows to train on.
    """

    def __init__(
        self,
        plans: Sequence[Plan],
        x: np.ndarray | Resident,
        y: np.ndarray,
        sets: Sequence[np.ndarray],
        seed: int = 0,
        sample_weight: np.ndarray | None = None,
    ) -> None:
        self.sets, self.seed = sets, seed
        self.sample_weight = np.ones(len(y)) if sample_weight is None else sample_weight
        shape = tuple(x.shape[1:])
        shapes = [plan.shapes(shape) for plan in plans]
        outputs = {own[-1][1] for own in shapes}
        width = next(iter(outputs))[-1]
        if outputs != {(width,)} or not 0 <= np.min(y) <= np.max(y) < max(width, 2):
            raise ValueError("Every plan must end in one logit per class, and y hold class indices")
        self.x = resident(x)
        self.y = Resident(np.eye(max(width, 2), dtype=np.float32)[y][:, -width:])

        gpus = accelerators()
        self._turns: dict = {name: Lock() for name in gpus} or {None: nullcontext()}
        devices = itertools.cycle(self._turns)
        alike = defaultdict(list)
        for c, plan in enumerate(plans):
            alike[plan.structure(shape), plan.epochs, plan.batch_size].append(c)
        self.blocks: list[Block] = []
        for (_, _, size), candidates in alike.items():
            by_steps = defaultdict(list)
            for s, rows in enumerate(sets):
                by_steps[math.ceil(len(rows) / size)].append(s)
            own = {c: shapes[c] for c in candidates}
            for same in by_steps.values():
                for members, part, work in packing.pack(own, same, shape, size, gpus.values()):
                    chosen = {c: plans[c] for c in members}
                    self.blocks.append(Block(chosen, part, shape, seed, work, next(devices)))
        self._orders: dict[tuple[int, int], np.ndarray] = {}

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
            epochs = range(block.epochs, math.ceil(round(progress * block.plan.epochs, 6)))
            if not epochs:
                continue
            rows, shares = schedule(tuple(block.sets), epochs, block.plan.batch_size)
            run = partial(self._placed, Block.train, block, self.x, self.y, rows, shares)
            chains.append(Chain(run, len(rows), block.work))
            block.epochs = epochs.stop
        self._orders.clear()
        run_chains(chains)

    def predict(
        self, rows: Sequence[np.ndarray], x: np.ndarray | Resident | None = None
    ) -> dict[int, list[np.ndarray]]:
        """For each candidate, the probabilities that its network of set s gives to `rows[s]`.

        They index the batch's own rows, unless `x` gives others.
        """
        table = self.x if x is None else resident(x)
        results = self._each(lambda block: block.predict(table, [rows[s] for s in block.sets]))
        found: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        for block, result in zip(self.blocks, results, strict=True):
            for j, c in enumerate(block.plans):
                for i, s in enumerate(block.sets):
                    found[c][s] = result[i, j, : len(rows[s])]
        return {c: [found[c][s] for s in range(len(rows))] for c in sorted(found)}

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
        rows = np.zeros((len(sets), len(epochs), math.ceil(longest / size) * size), np.int32)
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
        return list(THREADS.map(partial(self._placed, call), self.blocks))

    def _placed(self, call: Callable[..., T], block: Block, *arguments: object) -> T:
        """Blocks run side by side on the cores, or one at a time on each GPU."""
        with self._turns[block.device], tf.device(block.device):
            return call(block, *arguments)


def resident(x: np.ndarray | Resident) -> Resident:
    return x if isinstance(x, Resident) else Resident(x)
