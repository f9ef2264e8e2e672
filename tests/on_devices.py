"""Trains on the plain CPU path and then on two logical devices, and prints what it found.

Devices must be set up before TensorFlow's first op, so test_devices.py runs this as a script.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

import oncozoo

oncozoo.import_tensorflow()

import bare  # noqa: E402
import cohorts  # noqa: E402
import keras  # noqa: E402
import keras_tuner  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.python.framework import op_def_registry  # noqa: E402
from tensorflow.python.framework.kernels import get_registered_kernels_for_op  # noqa: E402

from oncozoo.layers.image_moments import StageMoments  # noqa: E402
from oncozoo.learning.job import Job  # noqa: E402
from oncozoo.learning.sequences import InSteps  # noqa: E402
from oncozoo.models.alo_fusion.images import ImageNetwork  # noqa: E402
from oncozoo.models.idl_ccdc.vae import VAE  # noqa: E402
from oncozoo.models.twin_cnn.network import network  # noqa: E402
from oncozoo.oracles.batched import (  # noqa: E402
    GRU,
    LSTM,
    Batch,
    Conv1D,
    Dense,
    Dropout,
    Plan,
    devices,
)
from oncozoo.oracles.batched.graph import graphs  # noqa: E402
from oncozoo.outcomes import Classes  # noqa: E402
from oncozoo.serving import request  # noqa: E402
from oncozoo.vision import acceleration, training  # noqa: E402
from oncozoo.vision.fine_tuning import TopBlocks  # noqa: E402

KIND, FOLDER = sys.argv[1], Path(sys.argv[2])
PLANS = [
    *(Plan([Dropout(0.2), Dense(w, "relu", 0.01), Dense(2)], 0.01, "rmsprop", 2) for w in (3, 4)),
    Plan([Dense(6), InSteps(4, 2), Conv1D(2, 3), LSTM(2, True), GRU(2), Dense(2)], 0.01, "adam", 2),
]
RANDOM = Plan([VAE(4, 2, 0.1), Dense(2)], 0.01, "sgd", 1, clip=1.0)
RNG = np.random.default_rng(0)
X, PIXELS = RNG.normal(size=(40, 6)), RNG.integers(0, 255, (40, 16, 16, 3), np.uint8)
Y, ROWS = (X[:, 0] > 0).astype(int), np.arange(40)


def use(kind):
    devices.KIND = kind
    devices.accelerators.cache_clear()
    graphs.cache_clear()


def trained(name):
    batch = Batch([*PLANS, RANDOM], X, Y, [ROWS])
    batch.train()
    build = partial(network, (16, 16, 3), Classes.numbered(2), 2, dropout=0.0)
    # One batch an epoch, so that the order of rows does not matter. Neither size splits in two.
    data = build, PIXELS, Y, np.linspace(0.5, 2, 40)
    cnns = [training.train(Job(FOLDER / name), str(n), *data, ROWS[:n], epochs=3) for n in (1, 7)]
    return batch, {
        "tables": np.array(list(batch.predict([ROWS]).values())).tolist(),
        "images": [training.extract(cnn, PIXELS).tolist() for cnn in cnns],
    }


def with_gradients(model):
    @tf.function(autograph=False)
    def step(x):
        with tf.GradientTape() as tape:
            y = model(x, training=True)
        return y, tape.gradient(y, model.trainable_weights)

    return step.get_concrete_function(tf.TensorSpec(model.input.shape))


def without_gpu_kernel(functions):
    found = [own.graph.as_graph_def() for own in functions]
    nodes = [n for g in found for n in g.node]
    nodes += [n for g in found for f in g.library.function for n in f.node_def]
    kinds = {
        op: {kernel.device_type for kernel in get_registered_kernels_for_op(op).kernel}
        for op in {node.op for node in nodes}
    }
    return {
        "checked": len(kinds),
        "lacking": [o for o in kinds if not kinds[o] & {"GPU", "DEFAULT"}],
    }


def waits_in_a_step(function):
    """The inputs of a training step's ops that a GPU would have to copy back to the host."""
    functions = function.graph.as_graph_def().library.function
    bodies = [f for f in functions if any("ResourceApply" in node.op for node in f.node_def)]

    def on_host(node, kind):
        """The arguments that the node's GPU kernel keeps on the host, each with a flag."""
        kernels = [
            kernel
            for kernel in get_registered_kernels_for_op(node.op).kernel
            if kernel.device_type in ("GPU", "DEFAULT")
            and all(
                node.attr[rule.name].type in rule.allowed_values.list.type
                for rule in kernel.constraint
            )
        ]
        kernel = max(kernels, key=lambda each: each.device_type == "GPU", default=None)
        for argument in getattr(op_def_registry.get(node.op), kind):
            count = node.attr[argument.number_attr].i if argument.number_attr else 1
            is_host = kernel is None or argument.name in kernel.host_memory_arg
            yield from [(argument.name, is_host)] * count

    waits = []
    for body in bodies:
        # An inner loop is no kernel: it is unfolded into its own ops.
        nodes = {node.name: node for node in body.node_def if "While" not in node.op}
        for node in nodes.values():
            for source, (_, is_host) in zip(node.input, on_host(node, "input_arg"), strict=False):
                name, _, output = source.partition(":")
                if is_host and name in nodes and nodes[name].op != "Const":
                    outputs = dict(on_host(nodes[name], "output_arg"))
                    waits += (
                        [] if outputs[output.partition(":")[0]] else [f"{source} > {node.name}"]
                    )
    return {"steps": len(bodies), "waits": waits}


def image_networks():
    hp, pixels = keras_tuner.HyperParameters, keras.Input((None, None, 3))
    yield network((16, 16, 3), Classes.numbered(2), 2)
    yield ImageNetwork((32, 32, 3), Classes.numbered(2), "resnet34", 1).build(hp())
    yield ImageNetwork((32, 32, 3), Classes.numbered(2), "vgg16", 1).build(hp())
    yield TopBlocks((2, 2, 192), Classes.numbered(2)).network(hp())
    yield keras.Model(pixels, StageMoments()(pixels))


def exported():
    """A whole run on the devices, and what its export answers in a process that has none."""
    cohort = cohorts.for_entry("alo_fusion", FOLDER / "data", classes=2)
    options = {"cnn": "alexnet", "size": 16, "epochs": 1}
    run = oncozoo.fit(
        "alo_fusion", cohort, FOLDER / "run", trials=1, folds=2, options=options, verbose=False
    )
    body, _ = request(run.model, cohort)
    version = FOLDER / "run" / "serving" / "1"
    return {
        "served": bare.run_in_c(version, bare.feed_of_rest(version, body))[
            "probabilities"
        ].tolist(),
        "predicted": run.model.predict(cohort).filter(like="p_").to_numpy().tolist(),
        "policies": sorted({own.dtype_policy.name for own in run.model.keras._flatten_layers()}),
    }


if KIND == "CPU":
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
usual, acceleration.precision = acceleration.precision, lambda: "float32"
use("TPU")  # there is none
_, plain = trained("plain")
use(KIND)
batch, spread = trained("spread")
# As on Colab's T4, whatever this CPU could do.
acceleration.precision = usual if KIND == "GPU" else lambda: "mixed_float16"
mixed = acceleration.accelerated(partial(network, (16, 16, 3), Classes.numbered(2), 2))
hot = [own.args[0] for block in batch.blocks for own in (block.graphs.train, block.graphs.predict)]
found = {
    "plain": plain,
    "spread": spread,
    "devices": list(devices.accelerators()),
    "weights": [block.state[0][-1][0].device for block in batch.blocks],
    "data": [batch.x.on(block.device).device for block in batch.blocks],
    "replicas": mixed.distribute_strategy.num_replicas_in_sync,
    "kernels": without_gpu_kernel([*hot, *map(with_gradients, image_networks())]),
    "host": [waits_in_a_step(block.graphs.train.args[0]) for block in batch.blocks],
    **exported(),
}
print(json.dumps(found))
