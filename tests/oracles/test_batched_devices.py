"""The path that GPUs take. It runs on logical CPU devices, and on GPUs where there are some."""

import json
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

SCRIPT = """
import json, sys
import numpy as np, oncozoo, tensorflow as tf
from tensorflow.python.framework.kernels import get_registered_kernels_for_op
from oncozoo.oracles.batched import *
from oncozoo.oracles.batched import batch, graph, tracing

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 3)
x = np.random.default_rng(0).normal(size=(40, 6, 2))
y, rows = (x[:, 0, 0] > 0).astype(int), np.arange(40)
plans = [
    Plan([Dense(4, "relu", 0.01), Dropout(0.2), Dense(2)], 0.01, "rmsprop", 2),
    Plan([Conv1D(2, 3), LSTM(2, True), GRU(2), Dense(2)], 0.01, "adam", 2),
]
found = []
for devices in [], [d.name for d in tf.config.list_logical_devices(sys.argv[1])][-2:]:
    tracing.accelerators = batch.accelerators = lambda: devices
    graph.graphs.cache_clear()
    networks = Batch(plans, x, y, [rows])
    networks.train()
    found.append(np.array(list(networks.predict([rows]).values())).tolist())
graphs = [block.graphs.train.args[0].graph.as_graph_def() for block in networks.blocks]
ops = {n.op for g in graphs for f in g.library.function for n in [*g.node, *f.node_def]}
kinds = {op: {k.device_type for k in get_registered_kernels_for_op(op).kernel} for op in ops}
print(json.dumps({
    "probabilities": found,
    "asked": devices,
    "placed": [block.state[0][0][0].device for block in networks.blocks],
    "cpu_only": [op for op, own in kinds.items() if not own & {"GPU", "DEFAULT"}],
}))
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["CPU", "GPU"])
def test_blocks_spread_over_devices_and_stay_there(kind):
    if not tf.config.list_physical_devices(kind):
        pytest.skip("no GPU")
    found = json.loads(subprocess.check_output([sys.executable, "-c", SCRIPT, kind]))
    np.testing.assert_allclose(*found["probabilities"], atol=1e-5 if kind == "CPU" else 1e-2)
    assert all(any(place.endswith(own) for place in found["placed"]) for own in found["asked"])
    if tf.test.is_built_with_cuda():
        assert found["cpu_only"] == []
