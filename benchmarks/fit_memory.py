"""The memory that `fit` adds to a process that has read its cohort.

`oncozoo.workflows.checking` takes its constants from this. Each fit runs in a process of its own.
"""

import resource
import subprocess
import sys
import tempfile

import numpy as np
import psutil

import oncozoo
from oncozoo.datasets import Cohort, Table

ENTRIES = ("auto", "aifsdl_pcd", "alo_fusion", "cnn_rnn_vote")
SHAPES = ((200, 100), (200, 150_000), (3000, 10_000))  # the first shows the fixed part


def added_bytes(entry: str, samples: int, features: int) -> int:
    values = np.random.default_rng(0).standard_normal((samples, features), np.float32)
    names = np.array([f"s{i}" for i in range(samples)], object)
    cohort = Cohort({"table": Table.of(values)}, names, names, np.arange(samples) % 2, ("a", "b"))
    before = psutil.Process().memory_info().rss
    with tempfile.TemporaryDirectory() as out:
        oncozoo.fit(entry, cohort, out, folds=2, trials=1, verbose=False)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before


def main() -> None:
    print(
        "| Entry | Fixed, MB | "
        + " | ".join(f"Bytes a cell, {s:,} x {f:,}" for s, f in SHAPES[1:])
        + " |"
    )
    print("|---" * (1 + len(SHAPES)) + "|")
    for entry in ENTRIES:
        commands = [[sys.executable, __file__, entry, *map(str, shape)] for shape in SHAPES]
        fixed, *larger = (int(subprocess.check_output(command)) for command in commands)
        per_cell = [
            (size - fixed) / np.prod(shape) for size, shape in zip(larger, SHAPES[1:], strict=True)
        ]
        print(f"| {entry} | {fixed / 1e6:.0f} | " + " | ".join(f"{b:.0f}" for b in per_cell) + " |")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(added_bytes(sys.argv[1], *map(int, sys.argv[2:])))
    else:
        main()
