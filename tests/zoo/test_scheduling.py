"""Folds that run side by side, and the device that a run names."""

import random
import threading
import time
from dataclasses import dataclass

import cohorts
import keras
import pandas as pd
import pytest

import oncozoo
from oncozoo.models.auto.entry import Auto
from oncozoo.workflows import hardware

QUICK = {"folds": 3, "trials": 2, "verbose": False}


@pytest.mark.parametrize("entry", ["auto", "aifsdl_pcd"])
def test_results_do_not_depend_on_the_cores_and_leave_the_generators(entry, tmp_path, monkeypatch):
    cohort, runs, state = cohorts.for_entry("aifsdl_pcd", tmp_path), [], random.getstate()
    for cores in (1, 3):
        monkeypatch.setattr("oncozoo.oracles.threads.CORES", cores)
        options = cohorts.SMALL.get(entry)
        runs.append(oncozoo.fit(entry, cohort, tmp_path / str(cores), options=options, **QUICK))
    assert random.getstate() == state
    pd.testing.assert_frame_equal(runs[0].predictions, runs[1].predictions, check_exact=True)
    pd.testing.assert_frame_equal(*(run.model.predict(cohort) for run in runs), check_exact=True)


def test_ctrl_c_ends_the_folds_that_are_running(tmp_path, monkeypatch):
    monkeypatch.setattr("oncozoo.oracles.threads.CORES", 2)
    both_run = threading.Barrier(3, timeout=60)

    @dataclass(frozen=True)
    class Endless(Auto):
        def fit(self, rows, job):
            both_run.wait()
            while job.folder.name != "final":
                job.status("working")
                time.sleep(0.01)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        oncozoo.fit(Endless(), cohorts.for_entry("aifsdl_pcd", tmp_path), tmp_path / "run", **QUICK)
    assert not both_run.broken and not both_run.n_waiting  # the third fold never began


@pytest.mark.parametrize(
    ("files", "visible", "warned"),
    [(["nvidia0"], "0", True), (["nvidia0"], "", False), ([], "0", False)],
)
def test_a_gpu_that_cannot_be_used_is_named(files, visible, warned, tmp_path, monkeypatch):
    for name in ["nvidiactl", *files]:
        (tmp_path / name).touch()
    monkeypatch.setattr(hardware, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(hardware, "accelerators", dict)
    monkeypatch.setattr(hardware.tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert "CPU core" in hardware.announcement()
    assert ("`gpu` extra" in hardware.announcement()) == warned


def test_a_run_names_its_device(tmp_path, capsys):
    cohort = cohorts.for_entry("aifsdl_pcd", tmp_path)
    run = oncozoo.fit("auto", cohort, tmp_path / "run", folds=2, trials=1)
    assert f"Training on {run.details['device']}." in capsys.readouterr().err
    assert f"on {hardware.device()}; seed" in (run.folder / "report.html").read_text()


@pytest.mark.parametrize("preset", ["auto_wdbc", "idl_ccdc_glas"])
def test_beside_a_gpu_keras_does_not_compile_a_model_with_xla(preset, monkeypatch):
    model = oncozoo.load(preset)
    gpu = hardware.tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    monkeypatch.setattr(hardware.tf.config, "list_physical_devices", lambda *kind: [gpu])
    assert keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)]).jit_compile
    assert not any(part.jit_compile for part in [model.keras, model.head, *model.encoders.values()])
