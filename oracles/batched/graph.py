"""The traced graphs: a whole training loop, and a forward pass, for many networks at once.

Sizes, rates and data are all tensors, so one trace serves every search of the same structure.

TensorFlow's fused optimizer kernels take one learning rate. To give each candidate its own, the
weights are stored divided by that rate, and so is its loss. The gradient of the stored weights is
then that of the true ones, and a step at rate 1 is the true step.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tensorflow as tf

from oncozoo.oracles.batched.layers import Step, per_candidate
from oncozoo.oracles.batched.plan import Structure
from oncozoo.oracles.batched.tracing import trace

SLOTS = {"adam": 2, "rmsprop": 2, "sgd": 0}  # arrays that each optimizer keeps beside a weight
BETA_1, BETA_2, RHO, EPSILON = 0.9, 0.999, 0.9, 1e-7  # Keras's defaults for Adam and RMSprop
# TensorFlow's kernels give a variable of this name to the call that made it, and to no other.
# No public function returns the name.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
CACHED_GRAPHS = 64  # more than the structures of any entry's searches, and a bound on memory

Weights = list[list[tf.Tensor]]  # by layer
Numbers = list[dict[str, tf.Tensor]]  # each layer's tuned fields, with a value per candidate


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
    starts: Sequence[tf.Tensor] = (),
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The last layer's output as (set, candidate, row, output), and the layers' extra losses."""
    x = x[:, None]
    losses: list[tf.Tensor] = []
    for i, layer in enumerate(structure.layers):
        layer_seed = None if seed is None else seed + tf.constant([i, 0])
        start = starts[i] if starts else None
        x = layer.batched(x, weights[i], Step(numbers[i], rates, layer_seed, noise, start, losses))
    # Without the rank, some versions' graph optimiser prints a warning at the softmax.
    return tf.ensure_shape(x, [None] * 4), losses


def update(optimizer: str, handles: list[tf.Tensor], gradient: tf.Tensor, t: tf.Tensor) -> None:
    """Step number `t`, at rate 1. `handles` holds the weight's variable, then its slots'."""
    if optimizer == "adam":
        weight, mean, square = handles
        tf.raw_ops.ResourceApplyAdam(
            var=weight,
            m=mean,
            v=square,
            beta1_power=BETA_1**t,
            beta2_power=BETA_2**t,
            lr=1.0,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=gradient,
        )
    elif optimizer == "rmsprop":
        weight, square, momentum = handles
        tf.raw_ops.ResourceApplyRMSProp(
            var=weight,
            ms=square,
            mom=momentum,
            lr=1.0,
            rho=RHO,
            momentum=0.0,
            epsilon=EPSILON,
            grad=gradient,
        )
    else:
        tf.raw_ops.ResourceApplyGradientDescent(var=handles[0], alpha=1.0, delta=gradient)


def temporary_variable(value: tf.Tensor) -> tf.Tensor:
    """The handle of a variable that lasts for one call, so that calls can run side by side."""
    handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=value.shape, shared_name=ANONYMOUS)
    tf.raw_ops.AssignVariableOp(resource=handle, value=value)
    return handle


def read(handle: tf.Tensor) -> tf.Tensor:
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32)


def train(
    structure: Structure,
    state: list[Weights],
    numbers: Numbers,
    rates: tf.Tensor,
    x: tf.Tensor,
    targets: tf.Tensor,
    rows: tf.Tensor,
    shares: tf.Tensor,
    bounds: tf.Tensor,
    steps_done: tf.Tensor,
    seed: tf.Tensor,
    noise_size: tf.Tensor,
) -> list[Weights]:
    """The `state` (weights, then optimizer slots) after some more steps.

    `rows` indexes `x` and `targets` as (step, set, place in batch), and `shares` gives each of
    those rows its share of the step's loss. For each step, `bounds` has the size of its batch and
    then, for each layer, where its stretch of noise starts.

    TensorFlow keeps int32 tensors on the host, and others on the GPU. A step works out its sizes
    from int32 inputs alone, so the host never waits for the GPU.
    """
    noise = tf.random.stateless_uniform([noise_size], tf.stack([seed, -1]), alg="philox")
    rate_column = rates[:, None]
    variables = tf.nest.map_structure(temporary_variable, state)
    weights_with_slots = list(zip(*(tf.nest.flatten(part) for part in variables), strict=True))

    def step(i: tf.Tensor) -> tuple[tf.Tensor]:
        size, *starts = tf.unstack(bounds[i], 1 + len(structure.layers))
        batch, share = rows[i, :, :size], shares[i, :, None, :size] / rate_column
        weights = tf.nest.map_structure(read, variables[0])
        with tf.GradientTape() as tape:
            tape.watch(weights)
            inputs, step_seed = tf.gather(x, batch), tf.stack([seed, steps_done + i])
            chance = step_seed, noise, starts
            z, losses = forward(structure, weights, numbers, rates, inputs, *chance)
        by_z = structure.loss.gradient(z, tf.gather(targets, batch)[:, None]) * share[..., None]
        gradients = tape.gradient([z, *losses], weights, [by_z, *[share] * len(losses)])
        for tuned, layer_weights, layer_gradients in zip(numbers, weights, gradients, strict=True):
            if "l2" in tuned:
                kernel = layer_weights[0]
                layer_gradients[0] += per_candidate(2 * tuned["l2"] * rates, kernel) * kernel
        gradients = tf.nest.flatten(gradients)
        if structure.clip:
            gradients = [tf.clip_by_value(g, -structure.clip, structure.clip) for g in gradients]
        # A weight that is still being read would be copied before its update.
        with tf.control_dependencies(gradients):
            t = tf.cast(steps_done + i + 1, tf.float32)
            for handles, gradient in zip(weights_with_slots, gradients, strict=True):
                update(structure.optimizer, list(handles), gradient, t)
        return (i + 1,)

    steps = tf.shape(rows)[0]
    tf.while_loop(lambda i: i < steps, step, (0,), parallel_iterations=1)
    return tf.nest.map_structure(read, variables)


def predict(
    structure: Structure,
    weights: Weights,
    numbers: Numbers,
    rates: tf.Tensor,
    x: tf.Tensor,
    rows: tf.Tensor,
) -> tf.Tensor:
    """Predictions as (set, candidate, row, output). `rows` indexes `x` as (set, row)."""
    z, _ = forward(structure, weights, numbers, rates, tf.gather(x, rows))
    return structure.loss.predict(z)


@functools.lru_cache(maxsize=CACHED_GRAPHS)
def graphs(structure: Structure, ranks: tuple[tuple[int, ...], ...]) -> Graphs:
    """Trace `train` and `predict`. `ranks` has the rank of each weight of a single network."""

    def spec(rank: int, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
        return tf.TensorSpec([None] * rank, dtype)

    weights = [[spec(rank + 2) for rank in layer_ranks] for layer_ranks in ranks]
    state = [weights] * (1 + SLOTS[structure.optimizer])
    numbers = [{name: spec(1) for name in layer.numbers()} for layer in structure.layers]
    rates, x, targets = spec(1), spec(structure.input_rank + 1), spec(2)
    rows, shares, counters = spec(3, tf.int64), spec(3), [spec(0, tf.int32)] * 3
    training = state, numbers, rates, x, targets, rows, shares, spec(2, tf.int32), *counters
    return Graphs(
        trace(functools.partial(train, structure), *training),
        trace(functools.partial(predict, structure), weights, numbers, rates, x, spec(2, tf.int32)),
    )
