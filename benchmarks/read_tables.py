"""Reading a genes-in-rows table: `oncozoo.datasets.read` against pandas.

    python benchmarks/read_tables.py

It reads the TCGA-OV copy number table from the catalog, and the same with ten times the genes.
Each reading runs in a fresh process. Memory is the rise in peak resident size after imports.
"""

import gzip
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from oncozoo.datasets import CATALOG, Table, read
from oncozoo.datasets.catalog.fetch import fetch

READERS = {
    "oncozoo": "`oncozoo.datasets.read`",
    "pandas": "`pandas.read_csv`, transposed",
    "pyarrow": 'The same with `engine="pyarrow"`',
}


def peak_bytes() -> int:
    """Linux's high-water mark. Unlike getrusage, it is not inherited from the parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def measure(reader: str, path: str, labels: str) -> None:
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    if reader == "oncozoo":
        table = read(path, labels=labels).modalities["table"]
        assert isinstance(table, Table)
        values = table.values
    else:
        engine = "c" if reader == "pandas" else reader
        values = pd.read_csv(path, sep="\t", index_col=0, engine=engine).T
    seconds, peak = time.perf_counter() - start, peak_bytes() - before
    check = float(np.asarray(values)[:, ::997].astype(float).sum())
    print(json.dumps({"seconds": seconds, "peak": peak, "shape": values.shape, "check": check}))


def enlarged(source: Path, target: Path, times: int) -> None:
    """The table with its genes repeated under new names."""
    header, *lines = gzip.decompress(source.read_bytes()).splitlines(keepends=True)
    with gzip.open(target, "wb", compresslevel=1) as file:
        file.write(header)
        for copy in range(times):
            file.write(b"".join(b"C%d-%s" % (copy, line) for line in lines))


def main() -> None:
    source = fetch(CATALOG["tcga_ov_stage"].sources["cnv"])
    print("| Samples x genes | Reader | Seconds | Peak memory | Times the float32 array |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        large, labels = Path(folder, "large.tsv.gz"), Path(folder, "labels.csv")
        enlarged(source, large, 10)
        samples = pd.read_csv(source, sep="\t", nrows=0).columns[1:]
        pd.Series(np.arange(len(samples)) % 2, samples.rename("sample"), name="label").to_csv(
            labels
        )
        for path, repeats in ((source, 5), (large, 1)):
            checks = []
            for reader, title in READERS.items():
                command = [sys.executable, __file__, reader, str(path), str(labels)]
                runs = [json.loads(subprocess.check_output(command)) for _ in range(repeats)]
                seconds, peak = (np.median([run[k] for run in runs]) for k in ("seconds", "peak"))
                rows, columns = runs[0]["shape"]
                checks.append(runs[0]["check"])
                print(
                    f"| {rows} x {columns:,} | {title} | {seconds:.2f} | {peak / 1e6:,.0f} MB "
                    f"| {peak / (4 * rows * columns):.1f} |",
                    flush=True,
                )
            np.testing.assert_allclose(checks, checks[0], rtol=1e-5)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
