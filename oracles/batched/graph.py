"""The traced graphs: a whole training loop, and a forward pass, for many networks at once.

Sizes, rates and data are all tensors, so one trace serves every search of the same structure.

TensorFlow's fused optimizer kernels take one learning rate. To give each candidate its own, the
weights are stored divided by that rate, and so is its loss. The gradient of the stored weights is
then that of the true ones, and a step at rate 1 is the true step.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import tensorflow as tf

from oncozoo.oracles.batched.layers import Step, per_candidate
from oncozoo.oracles.batched.plan import Structure
from oncozoo.oracles.batched.tracing import trace

SLOTS = {"adam": 2, "rmsprop": 2, "sgd": 0}
EPSILON = 1e-7
LEAST_NOISE = 2**14  # values, so that a small network's masks do not repeat
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # TensorFlow's name for a one-call resource

Weights = list[list[tf.Tensor]]
Numbers = list[dict[str, tf.Tensor]]


@dataclass(frozen=True)
class Graphs:
    train: Callable
    predict: Callable


def forward(
    structure: Structure,
    weights: Weights,
    numbers: Numbers,
    rates: tf.Tensor,
    x: tf.Tensor,
    seed: tf.Tensor | None = None,
    noise: tf.Tensor | None = None,
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """Logits as (set, candidate, row, class), and the layers' extra losses."""
    x = x[:, None]
    losses: list[tf.Tensor] = []
    for i, layer in enumerate(structure.layers):
        own = None if seed is None else seed + tf.constant([i, 0])
        x = layer.batched(x, weights[i], Step(numbers[i], rates, own, noise, losses))
    # Without the rank, some versions' graph optimiser prints a warning at the softmax.
    return tf.ensure_shape(x, [None] * 4), losses


def update(optimizer: str, handles: list[tf.Tensor], gradient: tf.Tensor, t: tf.Tensor) -> None:
    """One step at rate 1 with Keras's default settings; `handles` is the weight, then its slots."""
    if optimizer == "adam":
        tf.raw_ops.ResourceApplyAdam(
            **dict(zip(("var", "m", "v"), handles, strict=True)),
            **{"beta1_power": 0.9**t, "beta2_power": 0.999**t, "beta1": 0.9, "beta2": 0.999},
            lr=1.0,
            epsilon=EPSILON,
            grad=gradient,
        )
    elif optimizer == "rmsprop":
        tf.raw_ops.ResourceApplyRMSProp(
            **dict(zip(("var", "ms", "mom"), handles, strict=True)),
            **{"lr": 1.0, "rho": 0.9, "momentum": 0.0, "epsilon": EPSILON, "grad": gradient},
        )
    else:
        tf.raw_ops.ResourceApplyGradientDescent(var=handles[0], alpha=1.0, delta=gradient)


def hold(value: tf.Tensor) -> tf.Tensor:
    """A variable that lasts for one call, so that calls can run side by side."""
    handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=value.shape, shared_name=ANONYMOUS)
    tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle


def read(handle: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)


@functools.lru_cache(maxsize=64)
def graphs(structure: Structure, ranks: tuple[tuple[int, ...], ...], binary: bool) -> Graphs:
    """Trace both graphs. `ranks` gives the rank of each layer's weights in a single network."""

    def logits(z: tf.Tensor) -> tf.Tensor:
        return tf.concat([tf.zeros_like(z), z], 3) if binary else z

    def train(
        state: list[Weights],
        numbers: Numbers,
        rates: tf.Tensor,
        x: tf.Tensor,
        y: tf.Tensor,
        rows: tf.Tensor,
        shares: tf.Tensor,
        done: tf.Tensor,
        seed: tf.Tensor,
        noisy: tf.Tensor,
    ) -> list[Weights]:
        count = tf.maximum(2 * noisy * tf.shape(rows)[2], LEAST_NOISE)
        noise = tf.random.stateless_uniform([count], tf.stack([seed, -1]), alg="philox")
        # An epoch's last batch is padded with rows of no weight, which need not run.
        places = tf.range(tf.shape(rows)[2]) + 1
        sizes, rate_column = tf.reduce_max(tf.where(shares > 0, places, 1), (1, 2)), rates[:, None]
        held = tf.nest.map_structure(hold, state)
        variables = list(zip(*(tf.nest.flatten(part) for part in held), strict=True))

        def step(i: tf.Tensor) -> tuple[tf.Tensor]:
            size = [-1, tf.gather(sizes, i)]
            batch, share = (tf.slice(tf.gather(own, i), [0, 0], size) for own in (rows, shares))
            share = tf.expand_dims(share, 1) / rate_column
            weights = tf.nest.map_structure(read, held[0])
            with tf.GradientTape() as tape:
                tape.watch(weights)
                inputs, draw = tf.gather(x, batch), tf.stack([seed, done + i])
                z, losses = forward(structure, weights, numbers, rates, inputs, draw, noise)
            chance = tf.sigmoid(z) if binary else tf.nn.softmax(z)
            error = (chance - tf.gather(y, batch)[:, None]) * share[..., None]
            gradients = tape.gradient([z, *losses], weights, [error, *[share] * len(losses)])
            for own, weight, gradient in zip(numbers, weights, gradients, strict=True):
                if "l2" in own:
                    gradient[0] += per_candidate(2 * own["l2"] * rates, weight[0]) * weight[0]
            flat = tf.nest.flatten(gradients)
            if structure.clip:
                flat = [tf.clip_by_value(g, -structure.clip, structure.clip) for g in flat]
            # A weight that is still being read would be copied before its update.
            with tf.control_dependencies(flat):
                t = tf.cast(done + i + 1, tf.float32)
                for handles, gradient in zip(variables, flat, strict=True):
                    update(structure.optimizer, list(handles), gradient, t)
            return (i + 1,)

        steps = tf.shape(rows)[0]
        tf.while_loop(lambda i: i < steps, step, (0,), parallel_iterations=1)
        return tf.nest.map_structure(read, held)

    def predict(
        weights: Weights, numbers: Numbers, rates: tf.Tensor, x: tf.Tensor, rows: tf.Tensor
    ) -> tf.Tensor:
        z, _ = forward(structure, weights, numbers, rates, tf.gather(x, rows))
        return tf.nn.softmax(logits(z))

    def spec(rank: int, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
        return tf.TensorSpec([None] * rank, dtype)

    weights = [[spec(rank + 2) for rank in own] for own in ranks]
    numbers = [{name: spec(1) for name in layer.numbers()} for layer in structure.layers]
    common = (numbers, spec(1), spec(structure.rank + 1))
    state = [weights] * (1 + SLOTS[structure.optimizer])
    schedule = (spec(2), spec(3, tf.int32), spec(3), *[spec(0, tf.int32)] * 3)
    return Graphs(
        trace(train, state, *common, *schedule),
        trace(predict, weights, *common, spec(2, tf.int32)),
    )
