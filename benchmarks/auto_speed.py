"""The time of `fit auto` on small, wide tables, beside that of another installed release.

    python benchmarks/auto_speed.py OTHER_PYTHON

Each fit has a new process, and is timed from after its imports. The two releases take turns.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import markdown
from sweep_inputs import expression, labels

SIZES, ROUNDS = [(50, 2000), (100, 4000), (200, 7000)], 3


def one_fit(patients: int, genes: int) -> float:
    import oncozoo

    table = expression(patients, genes) + np.linspace(0, 8, genes)  # genes differ in level
    cohort, fit = oncozoo.datasets.read(table.join(labels(table)), label="label"), oncozoo.fit
    oncozoo.models.entry("auto")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        fit("auto", cohort, folder, verbose=False)
        return time.perf_counter() - start


def row(other: str, patients: int, genes: int) -> list[object]:
    command = [Path(__file__), "--once", str(patients), str(genes)]
    rounds = [
        [float(subprocess.check_output([python, *command])) for python in (sys.executable, other)]
        for _ in range(ROUNDS)
    ]
    ours, theirs = np.median(rounds, axis=0)
    return [f"{patients} x {genes:,}", ours, theirs, ours / theirs]


if __name__ == "__main__":
    if sys.argv[1] == "--once":
        print(one_fit(*map(int, sys.argv[2:])))
    else:
        rows = (row(sys.argv[1], *size) for size in SIZES)
        markdown("Seconds, median of three", ["Table", "This release", "The other", "Ratio"], rows)
