"""pycox's side of survival_networks.py. It reads a job as JSON, and prints its results as JSON.

It is timed in two set-ups: one network after another in one process, as pycox's manual trains them,
and with a single-threaded process on each core, which is faster for such small networks. Starting
the processes, and one epoch to warm each up, are not timed.
"""

import json
import multiprocessing
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import joblib
import numpy as np
import torch
import torchtuples
from pycox.models import CoxPH, PCHazard

job: dict[str, Any] = {}  # of this process
ONE_PROCESS_NETWORKS = 8  # the first ones, since this set-up is slow


def prepare(given: dict[str, Any]) -> None:
    warnings.simplefilter("ignore")
    job.update(given)
    job["x"] = np.array(job["x"], np.float32)
    target = tuple(np.array(job[name][: job["patients"]], np.float32) for name in ("time", "event"))
    if job["model"] == "PCHazard":
        target = PCHazard.label_transform(len(job["ends"])).fit_transform(*target)
    job["target"] = target
    held_out_risks([8, 8], epochs=1)


def start_worker(given: dict[str, Any], ready: Any) -> None:
    torch.set_num_threads(1)
    prepare(given)
    ready.wait()


def held_out_risks(widths: list[int], epochs: int | None = None) -> list[float]:
    torch.manual_seed(0)
    training, held_out = np.split(job["x"], [job["patients"]])
    is_cox = job["model"] == "CoxPH"
    outputs = 1 if is_cox else len(job["ends"])
    network = torchtuples.practical.MLPVanilla(
        job["features"], widths, outputs, batch_norm=False, dropout=job["dropout"]
    )
    model = (CoxPH if is_cox else PCHazard)(network, torchtuples.optim.Adam(job["rate"]))
    model.fit(training, job["target"], job["batch_size"], epochs or job["epochs"], verbose=False)
    risks = model.predict(held_out) if is_cox else model.predict_hazard(held_out)
    return risks.sum(axis=1).tolist()


def main() -> None:
    given, cores = json.load(sys.stdin), joblib.cpu_count()
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(cores)
    with ProcessPoolExecutor(cores, context, start_worker, (given, ready)) as pool:
        list(pool.map(abs, range(cores)))  # starts the workers, and waits until all are ready
        start = time.perf_counter()
        risks = list(pool.map(held_out_risks, given["widths"]))
        per_core_rate = len(risks) / (time.perf_counter() - start)
    prepare(given)
    start = time.perf_counter()
    trained = [held_out_risks(widths) for widths in given["widths"][:ONE_PROCESS_NETWORKS]]
    one_process_rate = len(trained) / (time.perf_counter() - start)
    print(json.dumps({"rates": [one_process_rate, per_core_rate], "risks": risks}))


if __name__ == "__main__":
    main()
