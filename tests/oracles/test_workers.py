"""KerasTuner's chief and workers, on a loopback port of the test's own."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import keras_tuner
import pytest
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer, exit_chief
from oracle_tools import batched, bowl, distinct, stock

from oncozoo.oracles import ORACLES, AntLionOracle


def conditional(hp):
    hp.Boolean("decay", default=True)
    rate = hp.Float("rate", 0, 1, parent_name="decay", parent_values=[True])
    return bowl(hp) + (rate or 0.1)


@pytest.fixture
def serve(monkeypatch):
    """Starts a chief's server for an oracle, and makes the tuners built afterwards workers."""
    server = grpc.server(ThreadPoolExecutor(1))

    def start(oracle):
        protos.get_service_grpc().add_OracleServicer_to_server(OracleServicer(oracle), server)
        monkeypatch.setenv("KERASTUNER_ORACLE_IP", "127.0.0.1")
        monkeypatch.setenv("KERASTUNER_ORACLE_PORT", str(server.add_insecure_port("127.0.0.1:0")))
        server.start()

    yield start
    server.stop(None)


@pytest.mark.parametrize("name", ORACLES)
def test_workers_finish_a_search_and_a_dead_ones_trial(name, serve, tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("oncozoo.oracles.tuning.leases.monotonic", lambda: clock[0])
    chief = stock(ORACLES[name](max_trials=12, seed=0), conditional, tmp_path).oracle
    serve(chief)
    workers = []
    for number, kind in enumerate([stock, stock, batched]):
        monkeypatch.setenv("KERASTUNER_TUNER_ID", f"worker{number}")
        workers.append(kind(ORACLES[name](max_trials=12, seed=0), conditional, tmp_path))
    lost = workers[0].oracle.create_trial("worker0")
    clock[0] += 1000  # and is never heard from again
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda worker: worker.search(), workers[1:]))

    values = [trial.hyperparameters.values for trial in chief.get_best_trials(99)]
    assert distinct(values) == 12 and exit_chief(chief)
    assert all(("rate" in one) == one["decay"] for one in values)
    assert chief.trials[lost.trial_id].score == pytest.approx(conditional(lost.hyperparameters))


def test_a_trial_is_given_out_again_only_when_overdue_and_counts_once(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("oncozoo.oracles.tuning.leases.monotonic", lambda: clock[0])
    hp = keras_tuner.HyperParameters()
    bowl(hp)
    oracle = AntLionOracle(max_trials=1, hyperparameters=hp, lease=60)
    trial = oracle.create_trial("slow")
    clock[0] = 59
    assert oracle.create_trial("spare").status == "IDLE"
    clock[0] = 61
    assert oracle.create_trial("spare").trial_id == trial.trial_id
    for score in (1.0, 2.0):
        oracle.update_trial(trial.trial_id, {"default_objective": score})
        oracle.end_trial(trial)
    assert (oracle.end_order, trial.score) == ([trial.trial_id], 1.0)
    assert oracle.create_trial("slow").status == "STOPPED"


SCRIPT = """
import os, sys
from oracle_tools import batched, bowl
from oncozoo.oracles import AntLionOracle
tuner = batched(AntLionOracle(max_trials=15, seed=0, lease=2), bowl, sys.argv[1])
if os.environ["KERASTUNER_TUNER_ID"] == "doomed":
    tuner.hypermodel.fit_batch = lambda hps: os.kill(os.getpid(), 9)
tuner.search()
"""


@pytest.mark.slow
def test_real_processes_with_a_worker_killed(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def start(name):
        settings = {
            "KERASTUNER_ORACLE_IP": "127.0.0.1",
            "KERASTUNER_ORACLE_PORT": str(port),
            "KERASTUNER_TUNER_ID": name,
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        processes.append(
            subprocess.Popen(
                [sys.executable, "-c", SCRIPT, tmp_path], env=os.environ | settings, cwd=tmp_path
            )
        )
        return processes[-1]

    processes = []
    try:
        chief = start("chief")
        assert start("doomed").wait(120) == -9
        assert start("worker").wait(120) == 0
        assert chief.wait(120) == 0
    finally:
        for process in processes:
            process.kill()
    tuner = batched(AntLionOracle(max_trials=15, seed=0), bowl, tmp_path)
    assert len(tuner.get_best_hyperparameters(99)) == 15
