"""mRMR against mrmr-selection and mrmrs, picking 400 of 24,776 genes from 500 patients.

    python benchmarks/mrmr.py [PYTHON]

PYTHON is an interpreter that has both peers; by default it is this one. The peers use their own
defaults, F statistics and correlation, where we use mutual information. Ours is timed with its
discretisation. mrmr-selection needs 5 GB, and its time is extrapolated from a few picks.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS, GENES, PICKS = 500, 24_776, 400
FEW = 5


def ours(x: np.ndarray, y: np.ndarray) -> float:
    from oncozoo.preprocessing.mrmr import levels, mrmr

    start = time.perf_counter()
    mrmr(levels((x - x.mean(axis=0)) / x.std(axis=0))[0], y, PICKS)
    return time.perf_counter() - start


def mrmrs(x: np.ndarray, y: np.ndarray) -> float:
    import mrmrs
    import polars

    frame, labels = polars.from_numpy(x.astype(float)), polars.Series(y)
    start = time.perf_counter()
    mrmrs.mrmr(frame, labels, PICKS, "classification")
    return time.perf_counter() - start


def mrmr_selection(x: np.ndarray, y: np.ndarray) -> float:
    """Its start, and every other pick at the cost of the quickest of the first few."""
    import mrmr
    import pandas as pd

    calls = []

    def correlation(**given: object) -> pd.Series:
        calls.append(time.perf_counter())
        return mrmr.pandas.correlation(**given, n_jobs=-1)

    frame, labels = pd.DataFrame(x).add_prefix("g"), pd.Series(y)
    start = time.perf_counter()
    mrmr.mrmr_classif(frame, labels, FEW, redundancy=correlation, show_progress=False)
    return calls[0] - start + (PICKS - 1) * float(np.diff(calls).min())


METHODS = {"OncoZoo": ours, "mrmrs": mrmrs, "mrmr-selection (extrapolated)": mrmr_selection}


def main(peers: str = sys.executable) -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=ROWS)
    pathways = rng.normal(size=(ROWS, 200)) + 0.5 * rng.normal(size=200) * y[:, None]
    x = (pathways[:, rng.integers(200, size=GENES)] + rng.normal(size=(ROWS, GENES))).astype("f4")
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(data := Path(folder, "data.npz"), x=x, y=y)
        for name, method in METHODS.items():
            # -P keeps this folder off the path, where this file would hide the package `mrmr`.
            command = [sys.executable if method is ours else peers, "-P", __file__, name, data]
            seconds[name] = float(subprocess.check_output(command))
    print("| Package | Seconds | Times ours |\n|---|---|---|")
    for name, own in seconds.items():
        print(f"| {name} | {own:,.1f} | {own / seconds['OncoZoo']:,.1f} |")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        print(METHODS[sys.argv[1]](**np.load(sys.argv[2])))
    else:
        main(*sys.argv[1:])
