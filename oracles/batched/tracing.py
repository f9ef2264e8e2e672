"""Tracing a function for the device at hand.

On a CPU, the ops of small networks are too short to share between cores. Running each call on one
core, with several calls side by side, is twice as fast, and gives the same numbers whatever the
core count. Only a session can have its own thread settings, so CPU calls go through one. That takes
TF_OVERRIDE_GLOBAL_THREADPOOL, which `import oncozoo` sets, before TensorFlow runs its first op.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from oncozoo.oracles.batched.devices import accelerators

EXECUTOR = "SINGLE_THREADED_EXECUTOR"  # runs ops in order, without handing each to a thread pool


def call_on_device(concrete: tf.types.experimental.ConcreteFunction, *arguments: Any) -> Any:
    return concrete(*tf.nest.map_structure(tf.convert_to_tensor, arguments))


def trace(function: Callable[..., Any], *specs: Any) -> Callable[..., Any]:
    """The function as a graph. It takes and returns nests of arrays."""
    if accelerators():  # not XLA, which would compile again for the sizes of every block
        concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
        return functools.partial(call_on_device, concrete)

    with tf.Graph().as_default() as graph, tf.experimental.function_executor_type(EXECUTOR):
        inputs = tf.nest.map_structure(lambda s: tf.compat.v1.placeholder(s.dtype, s.shape), specs)
        outputs = tf.function(function, autograph=False)(*inputs)
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1, device_count={"GPU": 0}
    )
    config.experimental.executor_type = EXECUTOR
    session = tf.compat.v1.Session(graph=graph, config=config)
    feeds = tf.nest.flatten(inputs)
    return lambda *arguments: session.run(
        outputs, dict(zip(feeds, map(np.asarray, tf.nest.flatten(arguments)), strict=True))
    )
