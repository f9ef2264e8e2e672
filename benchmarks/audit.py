"""The audit: its time on a large table, the replicates it finds and the patients it merges.

python benchmarks/audit.py
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import markdown, seconds

from oncozoo.datasets import read

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared" / "data"
sys.path.append(str(ROOT / "tests"))
import real_cohorts  # noqa: E402


def with_replicates(values: np.ndarray, count: int) -> pd.DataFrame:
    """The first rows again, with noise of a third of each column's deviation."""
    noise = np.random.default_rng(1).standard_normal((count, values.shape[1]), np.float32)
    twins = values[:count] + noise * np.nanstd(values, axis=0) / 3
    return pd.DataFrame(np.concatenate([values, twins])).add_prefix("g")


def replicates_found(table: pd.DataFrame, count: int) -> int:
    groups = read(table, labels=np.arange(len(table)) % 2).groups
    return int((groups[:count] == groups[-count:]).sum())


def large_tables() -> Iterator[list[object]]:
    for samples in (1000, 10_000):
        count, found = samples // 10, []
        values = np.random.default_rng(0).standard_normal((samples - count, 20_000), np.float32)
        table = with_replicates(values, count)
        time = seconds(lambda: found.append(replicates_found(table, count)))  # noqa: B023
        yield [f"{samples:,} x 20,000", time, f"{found[0]} of {count}"]


def real_replicates() -> Iterator[list[object]]:
    for path in sorted(SHARED.glob("studies/**/expression.tsv.gz")):
        values = pd.read_csv(path, sep="\t", index_col=0).to_numpy(np.float32)
        count = len(values) // 4
        found = replicates_found(with_replicates(values, count), count)
        yield [path.parent.relative_to(SHARED), count, found]


def real_merges() -> Iterator[list[object]]:
    for name in real_cohorts.NAMES:
        data, options = real_cohorts.call(SHARED, name)
        cohort = read(data, **options)
        yield [name, len(cohort), len(cohort) - len(set(cohort.groups))]


if __name__ == "__main__":
    markdown("Reading and auditing a DataFrame", ["Table", "Seconds", "Found"], large_tables())
    markdown("Replicates added to real studies", ["Study", "Added", "Found"], real_replicates())
    markdown("One sample for each patient", ["Cohort", "Patients", "Merged"], real_merges())
