"""The path that GPUs take. It runs on logical CPU devices, and on GPUs where there are some."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from oncozoo.models.twin_cnn.network import network
from oncozoo.oracles.batched import Dense, Plan, packing
from oncozoo.outcomes import Classes
from oncozoo.vision import acceleration


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["CPU", "GPU"])
def test_training_spreads_over_devices_and_the_export_needs_none(kind, tmp_path):
    if not tf.config.list_physical_devices(kind):
        pytest.skip("no GPU")
    script = Path(__file__).with_name("on_devices.py")
    found = json.loads(subprocess.check_output([sys.executable, script, kind, tmp_path]))
    near = 1e-4 if kind == "CPU" else 2e-2
    for work in ("tables", "images"):
        assert np.ptp(found["plain"][work]) > 0.1
        np.testing.assert_allclose(found["spread"][work], found["plain"][work], atol=near)
    assert found["weights"] == found["data"]
    assert {"/" + place.split("/")[-1] for place in found["weights"]} == set(found["devices"])
    assert found["replicas"] == len(found["devices"]) >= (2 if kind == "CPU" else 1)
    np.testing.assert_allclose(found["served"], found["predicted"], atol=near)
    assert found["policies"] == ["float32"]
    if tf.test.is_built_with_cuda():
        assert found["kernels"]["lacking"] == [] and found["kernels"]["checked"] > 50
        assert found["host"] == [{"steps": 1, "waits": []}] * len(found["host"])


@pytest.mark.parametrize("gpus", [[2**34], [2**34, 2**34], [2**27], [2**34, 2**27, 2**34], [1]])
def test_blocks_fit_the_smallest_gpu_and_leave_none_idle(gpus):
    widths, sets, rows = [128, 120, 64, 60, 16, 8], [0, 1, 2], 32
    shapes = dict(enumerate(Plan([Dense(w), Dense(2)]).shapes((5000,)) for w in widths))
    blocks = packing.pack(shapes, sets, (5000,), rows, gpus)
    networks = sorted((c, s) for members, own, _ in blocks for c in members for s in own)
    assert networks == [(c, s) for c in range(6) for s in sets]
    assert len(blocks) == len(gpus) if min(gpus) == 2**34 else len(blocks) > len(gpus) - 1
    for members, own, _ in blocks:
        count = len(members) * len(own)
        with_adam = 4 * count * 5000 * max(widths[c] for c in members) * 4
        assert count == 1 or with_adam < min(gpus) / 2


@pytest.mark.parametrize(
    ("capabilities", "flags", "onednn", "expected"),
    [
        ([(7, 5)], "", "1", "mixed_float16"),
        ([(8, 0), (9, 0)], "", "1", "mixed_bfloat16"),
        ([(8, 0), (6, 0)], "avx512_bf16", "1", "float32"),
        ([], "avx2 avx512f avx512_bf16", "1", "mixed_bfloat16"),
        ([], "avx2 avx512f avx512_bf16", "0", "float32"),
        ([], "avx2 avx512f", "1", "float32"),
    ],
)
def test_precision_follows_the_hardware(
    capabilities, flags, onednn, expected, tmp_path, monkeypatch
):
    (info := tmp_path / "cpuinfo").write_text(f"flags\t: fpu {flags}\n")
    monkeypatch.setattr(acceleration, "CPU_INFO", info)
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", onednn)
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: capabilities)
    details = lambda given: {"compute_capability": given}  # noqa: E731
    monkeypatch.setattr(tf.config.experimental, "get_device_details", details)
    model = acceleration.accelerated(lambda: network((16, 16, 3), Classes.numbered(2), 2))
    assert model.layers[2].dtype_policy.name == expected
    assert model.output.dtype == keras.config.dtype_policy().name == "float32"
