"""Training tile networks through their pooling, so that a bag's label finds the tiles that matter.

The networks of all candidates and folds that share a pooling train together, on the same bags.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import keras_tuner
import numpy as np
import tensorflow as tf

from oncozoo.layers.bags import AttentionPooling, LogSumExpPooling, MeanPooling, Pooling
from oncozoo.layers.tile_networks import tile_outputs
from oncozoo.learning.folds import Folds
from oncozoo.oracles.batched import Loss
from oncozoo.oracles.batched.tracing import trace
from oncozoo.outcomes import Outcome

MEAN, LOG_SUM_EXP, ATTENTION = POOLINGS = ("mean", "log-sum-exp", "attention")
HIDDEN, GATES = 32, 8  # units; some hundred labels cannot support more
BAGS_PER_STEP = 32
TILES_PER_STEP = 128  # of each bag, drawn anew: most draws hold a lesion of 1% of a slide
EPOCHS, FEWEST_STEPS, MOST_STEPS = 10, 120, 600
SEARCH_SHARE = 0.25  # of the steps: enough to rank candidates
RATE, MOMENTUM, SQUARES_MOMENTUM, EPSILON = 0.01, 0.9, 0.99, 1e-7  # of Adam
TILES_PER_CALL = 2**11  # when whole bags are scored

Weights = dict[str, np.ndarray]  # those of `tile_outputs`


def pooling_layer(pooling: str, networks: int) -> Pooling:
    """The layer that pools the outputs of so many tile networks."""
    if pooling == ATTENTION:
        return AttentionPooling(networks)
    return LogSumExpPooling() if pooling == LOG_SUM_EXP else MeanPooling()


@dataclass(frozen=True, eq=False)
class HeldBags:
    """Some tiles of each bag, in memory."""

    tiles: np.ndarray  # a float32 vector for each
    sizes: np.ndarray  # each bag's number of them, which is at least 1

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    def whole(self, bags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of these bags' tiles, and each one's place in `bags`."""
        sizes = self.sizes[bags]
        owners = np.repeat(np.arange(len(bags), dtype=np.int32), sizes)
        offsets = self.starts[bags] - (np.cumsum(sizes) - sizes)
        return np.arange(len(owners)) + offsets[owners], owners

    def batches(self, bags: np.ndarray) -> list[np.ndarray]:
        """These bags in parts of about TILES_PER_CALL tiles."""
        return np.array_split(bags, min(len(bags), 1 + self.sizes[bags].sum() // TILES_PER_CALL))

    def means(self, describe: Callable[[np.ndarray], Any]) -> np.ndarray:
        """Each bag's mean of what `describe` makes of its tiles."""
        parts = map(self.whole, self.batches(np.arange(len(self.sizes))))
        means = [tf.math.segment_mean(describe(self.tiles[at]), owners) for at, owners in parts]
        return np.concatenate(means)

    def drawn(self, bags: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """As `whole`, with at most about TILES_PER_STEP of each bag."""
        positions, owners = self.whole(bags)
        kept = rng.random(len(owners)) * self.sizes[bags][owners] < TILES_PER_STEP
        return positions[kept], owners[kept]


@dataclass(frozen=True, eq=False)
class PoolingSearch:
    """A hypermodel over the pooling and the penalty. A candidate has a network for each fold."""

    bags: HeldBags
    targets: np.ndarray
    folds: Folds
    outcome: Outcome
    null: np.ndarray  # the scores of a model without features, which the networks add to
    seed: int

    def declare(self, hp: keras_tuner.HyperParameters) -> tuple[str, float]:
        penalty = hp.Float("l2", 1e-3, 0.1, sampling="log", default=0.01)
        return hp.Choice("pooling", POOLINGS, default=LOG_SUM_EXP), penalty

    def fit_batch(self, hps: Sequence[keras_tuner.HyperParameters], **_: Any) -> list[float]:
        """Each candidate's mean loss out of fold."""
        candidates, losses = list(map(self.declare, hps)), {}
        for pooling in {pooling for pooling, _ in candidates}:
            penalties = [penalty for kind, penalty in candidates if kind == pooling]
            evidence = self.held_out(pooling, self.train(pooling, penalties, SEARCH_SHARE))
            for penalty, scores in zip(penalties, self.null + evidence, strict=True):
                losses[pooling, penalty] = self.outcome.loss_and_gradient(scores, self.targets)[0]
        return [losses[candidate] / len(self.targets) for candidate in candidates]

    def train(self, pooling: str, penalties: Sequence[float], share: float = 1.0) -> Weights:
        """A network for each penalty and, within that, each fold, after a share of the steps."""
        rng, count, units = np.random.default_rng(self.seed), len(self.targets), self.outcome.units
        shapes = _shapes(pooling, self.bags.tiles.shape[1], units)
        start = np.hstack([_initial(name, shape, len(self.folds), rng) for name, shape in shapes])
        state = np.zeros((3, len(penalties) * len(start), start.shape[1]), np.float32)
        state[0] = np.tile(start, (len(penalties), 1))
        is_kernel = np.concatenate([np.full(np.prod(s), "bias" not in name) for name, s in shapes])
        l2 = np.float32(np.outer(np.repeat(penalties, len(start)), is_kernel))
        is_seen = [np.isin(np.arange(count), seen) for seen, _ in self.folds] * len(penalties)
        row_weights = (is_seen / np.mean(is_seen, axis=1, keepdims=True)).astype(np.float32)
        targets = self.outcome.loss.targets(self.targets, units).astype(np.float32)
        step, null = _step(pooling, shapes, self.outcome.loss), np.float32(self.null)
        steps = int(share * np.clip(EPOCHS * count // BAGS_PER_STEP, FEWEST_STEPS, MOST_STEPS))
        size = min(BAGS_PER_STEP, count)
        order = np.concatenate([rng.permutation(count) for _ in range(steps * size // count + 1)])
        for number, bags in enumerate(order[: steps * size].reshape(steps, size), 1):
            positions, owners = self.bags.drawn(bags, rng)
            correction = np.sqrt(1 - SQUARES_MOMENTUM**number) / (1 - MOMENTUM**number)
            rate = np.float32(RATE * correction * (1 - (number - 1) / steps))
            tiles = self.bags.tiles[positions]
            state = step(state, tiles, owners, targets[bags], row_weights[:, bags], null, l2, rate)
        return {name: x.numpy() for name, x in _unpacked(state[0], shapes).items()}

    def held_out(self, pooling: str, weights: Weights) -> np.ndarray:
        """(candidate, bag, unit): what the network that did not see a bag adds to `null`."""
        candidates = len(weights["score"]) // len(self.folds)
        layer = pooling_layer(pooling, candidates)
        evidence = np.zeros((len(self.targets), candidates * self.outcome.units))
        for fold, (_, validation) in enumerate(self.folds):
            of_fold = {name: x[fold :: len(self.folds)] for name, x in weights.items()}
            for bags in self.bags.batches(validation):
                positions, owners = self.bags.whole(bags)
                outputs = tile_outputs(of_fold, self.bags.tiles[positions])
                evidence[bags] = layer.call([outputs, owners])
        return evidence.reshape(len(evidence), candidates, -1).transpose(1, 0, 2)


Shapes = tuple[tuple[str, tuple[int, int]], ...]


def _shapes(pooling: str, width: int, units: int) -> Shapes:
    shapes = {"hidden": (width, HIDDEN), "hidden_bias": (1, HIDDEN)}
    shapes |= {"score": (HIDDEN, units), "score_bias": (1, units)}
    if pooling == ATTENTION:
        shapes |= {"gates": (HIDDEN, 2 * GATES), "attention": (GATES, 1)}
    return tuple(shapes.items())


def _initial(name: str, shape: tuple[int, int], count: int, rng: np.random.Generator) -> np.ndarray:
    """Last layers start at zero, so a network starts as the null model with even attention."""
    deviation = (name in ("hidden", "gates")) / np.sqrt(shape[0])
    return rng.normal(0, deviation, (count, np.prod(shape)))


def _unpacked(vectors: tf.Tensor, shapes: Shapes) -> dict[str, tf.Tensor]:
    """The weights by name, from one vector for each network."""
    parts = tf.split(vectors, [rows * columns for _, (rows, columns) in shapes], axis=1)
    return {
        name: tf.reshape(x, [-1, *shape]) for (name, shape), x in zip(shapes, parts, strict=True)
    }


@cache
def _step(pooling: str, shapes: Shapes, loss: Loss) -> Callable[..., tf.Tensor]:
    """One step of Adam, on a state of the weights and their two moments. It is traced once."""
    matrix, units = tf.TensorSpec([None, None]), dict(shapes)["score"][1]
    signature = [tf.TensorSpec([3, None, None]), matrix, tf.TensorSpec([None], tf.int32)]
    signature += [matrix, matrix, tf.TensorSpec([units]), matrix, tf.TensorSpec([])]

    def step(*arguments: tf.Tensor) -> tf.Tensor:
        state, tiles, owners, targets, row_weights, null, l2, rate = arguments
        vectors, slopes, squares = tf.unstack(state)
        networks, bags = tf.unstack(tf.shape(row_weights))
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            outputs = tile_outputs(_unpacked(vectors, shapes), tiles)
            pooled = pooling_layer(pooling, networks).call([outputs, owners])
            scores = tf.transpose(tf.reshape(pooled, [bags, networks, units]), [1, 0, 2]) + null
        by_score = loss.gradient(scores[None], targets[None, None])[0] * row_weights[:, :, None]
        gradient = tape.gradient(scores, vectors, by_score / tf.cast(bags, tf.float32))
        gradient += 2 * l2 * vectors
        slopes += (1 - MOMENTUM) * (gradient - slopes)
        squares += (1 - SQUARES_MOMENTUM) * (gradient**2 - squares)
        return tf.stack([vectors - rate * slopes / (tf.sqrt(squares) + EPSILON), slopes, squares])

    return trace(step, *signature)
