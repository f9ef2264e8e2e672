"""The time of `fit auto` on small, wide tables, beside that of another installed release.

    python benchmarks/auto_speed.py DATA OTHER_PYTHON

Each fit has a new process, and is timed from after its imports. The two releases take turns.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import markdown
from sweep_inputs import expression, labels

ROUNDS = 3


def tables(data: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    """Real ones, and last a made-up one with next to no signal, on which searches end soonest."""
    import table_tasks

    for name, patients, genes in [
        ("tcga_er", 50, 2000),
        ("prostate_singh", 102, 2135),
        ("crc_msi", 91, 7000),
        ("gse3143_er", 158, 5000),
        ("tcga_pam50", 200, 2500),
    ]:
        cohort = table_tasks.subsample(table_tasks.task(name, data), patients, 0)
        (table,) = cohort.modalities.values()
        frame = pd.DataFrame(table.values, columns=table.features).iloc[:, :genes]
        yield f"`{name}`", frame.assign(label=[f"class {c}" for c in cohort.labels])
    made_up = expression(200, 7000) + np.linspace(0, 8, 7000)  # genes differ in level
    yield "Made up", made_up.join(labels(made_up))


def one_fit(path: str) -> float:
    import oncozoo

    cohort, fit = oncozoo.datasets.read(pd.read_pickle(path), label="label"), oncozoo.fit
    oncozoo.models.entry("auto")
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        fit("auto", cohort, folder, verbose=False)
        return time.perf_counter() - start


def row(other: str, name: str, table: pd.DataFrame) -> list[object]:
    with tempfile.NamedTemporaryFile() as file:
        table.to_pickle(file.name)
        commands = [[python, __file__, "--once", file.name] for python in (sys.executable, other)]
        rounds = [list(map(float, map(subprocess.check_output, commands))) for _ in range(ROUNDS)]
    ours, theirs = np.median(rounds, axis=0)
    return [f"{name}, {len(table)} x {table.shape[1] - 1:,}", ours, theirs, ours / theirs]


if __name__ == "__main__":
    if sys.argv[1] == "--once":
        print(one_fit(sys.argv[2]))
    else:
        rows = (row(sys.argv[2], *named) for named in tables(Path(sys.argv[1])))
        markdown("Seconds, median of three", ["Table", "This release", "The other", "Ratio"], rows)
