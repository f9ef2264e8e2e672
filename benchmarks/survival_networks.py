"""Survival networks trained per second, beside pycox.

    python benchmarks/survival_networks.py PYTHON

PYTHON is the interpreter of an environment with torch and pycox, which runs survival_pycox.py.
Both sides train the same two-layer networks (widths 8 to 128, ReLU, dropout) with Adam, for the
same epochs and batch size, on all cores, and then predict held-out patients once. The cohorts are
simulated, with the sizes of METABRIC's and SUPPORT's training sets and of a small one with genes.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import markdown
from scipy.stats import spearmanr

import oncozoo

oncozoo.import_tensorflow()

import keras_tuner  # noqa: E402

from oncozoo.oracles import ORACLES, Tuner  # noqa: E402
from oncozoo.oracles.batched import (  # noqa: E402
    Batch,
    BatchedHyperModel,
    Dense,
    Dropout,
    Hazards,
    Plan,
    hazard_targets,
)


class Case(NamedTuple):
    patients: int
    features: int
    epochs: int
    batch_size: int
    networks: int


CASES = [Case(1523, 9, 30, 64, 40), Case(7098, 14, 10, 256, 40), Case(400, 500, 30, 32, 40)]
WIDTHS = np.random.default_rng(0).integers(8, 129, (40, 2)).tolist()
RATE, DROPOUT = 1e-3, 0.1
ENDS = np.linspace(0.2, 2, 10).tolist()  # of the intervals
ROUNDS = 3  # the sides take turns, and each gets its median
# Each of pycox's models, with the outputs of our network that does the same work.
PEERS = {"PCHazard": len(ENDS), "CoxPH": 1}


class Networks(BatchedHyperModel):
    def __init__(self, case: Case, outputs: int) -> None:
        super().__init__((case.features,))
        self.case, self.outputs = case, outputs

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        return self.network(hp.Int("network", 0, self.case.networks - 1))

    def network(self, number: int) -> Plan:
        hidden = [
            layer for width in WIDTHS[number] for layer in (Dense(width, "relu"), Dropout(DROPOUT))
        ]
        layers = [*hidden, Dense(self.outputs)]
        return Plan(layers, RATE, "adam", self.case.epochs, self.case.batch_size, loss=Hazards())


def simulate(case: Case) -> dict[str, np.ndarray]:
    """Training patients, then a quarter as many to hold out. About half are censored."""
    rng, count = np.random.default_rng(1), case.patients * 5 // 4
    x = rng.standard_normal((count, case.features), np.float32)
    true_risk = x[:, :5].sum(axis=1) / 2
    death, censoring = rng.exponential(np.exp(-true_risk)), rng.uniform(0, ENDS[-1], count)
    times, events = np.minimum(death, censoring), death <= censoring
    return {"x": x, "time": times, "event": events, "true_risk": true_risk}


def our_seconds(networks: Networks, cohort: dict[str, np.ndarray]) -> float:
    """A whole search over the networks, with its targets, oracle and files."""
    x, split = cohort["x"], networks.case.patients
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        y, _ = hazard_targets(cohort["time"], cohort["event"], ENDS)
        oracle = ORACLES["random"]("val_loss", networks.case.networks, seed=0)
        tuner = Tuner(oracle, networks, folder)
        tuner.search(x[:split], y[:split], validation_data=(x[split:], y[split:]))
        return time.perf_counter() - start


def our_risks(networks: Networks, cohort: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Each network's held-out risks, which a search does not keep."""
    training, held_out = np.split(np.arange(len(cohort["x"])), [networks.case.patients])
    y, null = hazard_targets(cohort["time"], cohort["event"], ENDS)
    plans = [networks.network(number) for number in range(networks.case.networks)]
    batch = Batch(plans, cohort["x"], y, [training])
    batch.train()
    return [(null * np.exp(z)).sum(axis=1) for [z] in batch.predict([held_out]).values()]


def run_peer(python: str, model: str, case: Case, cohort: dict[str, np.ndarray]) -> dict:
    """pycox's `rates` in its two set-ups, and each network's held-out `risks`."""
    job = case._asdict() | {name: values.tolist() for name, values in cohort.items()}
    job |= {"model": model, "widths": WIDTHS[: case.networks], "ends": ENDS}
    job |= {"rate": RATE, "dropout": DROPOUT}
    command = [python, str(Path(__file__).with_name("survival_pycox.py"))]
    return json.loads(subprocess.check_output(command, input=json.dumps(job), text=True))


def rows(python: str, rounds: int) -> Iterator[list[object]]:
    for case in CASES:
        cohort = simulate(case)
        for model, outputs in PEERS.items():
            networks = Networks(case, outputs)
            risks = our_risks(networks, cohort)  # this also traces the graph
            rates = []
            for _ in range(rounds):
                peer = run_peer(python, model, case, cohort)
                rates.append([case.networks / our_seconds(networks, cohort), *peer["rates"]])
            ours, *theirs = np.median(rates, axis=0)
            truth = cohort["true_risk"][case.patients :]
            fits = [np.mean([spearmanr(r, truth)[0] for r in rs]) for rs in (risks, peer["risks"])]
            sizes = f"{case.patients:,} x {case.features}", f"{case.epochs}, {case.batch_size}"
            peers = (f"{rate:.3g} ({ours / rate:.1f}x)" for rate in theirs)
            yield [*sizes, f"`{model}`", ours, *peers, *fits]


def main() -> None:
    parser = argparse.ArgumentParser(description="Survival networks per second, beside pycox.")
    parser.add_argument("python", help="an interpreter that has torch and pycox")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    head = ["Table", "Epochs, batch", "pycox's model", "OncoZoo", "pycox", "A process per core"]
    head += ["Our rank correlation with the true risk", "pycox's"]
    markdown("Networks per second", head, rows(arguments.python, arguments.rounds))


if __name__ == "__main__":
    main()
