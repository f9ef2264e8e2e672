"""The time that a model of expression takes to answer, served and from a large file of counts."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import markdown, seconds
from serving import bare

import oncozoo
from oncozoo.datasets import Cohort, Table, genes

SERVED_GENES, GENES, PATIENTS, TRAINING_PATIENTS = 2500, 20_000, 10_000, 200
DISTINCT_PATIENTS = 500  # their rows are repeated, which makes the file quick to write


def counts(patients: int, seed: int) -> np.ndarray:
    """Made-up counts. Odd rows have more of every twentieth gene."""
    levels, rng = np.random.default_rng(0).uniform(0, 11, GENES), np.random.default_rng(seed)
    logged = levels.astype("float32") + rng.standard_normal((patients, GENES), "float32")
    logged[1::2, ::20] += 1
    return np.exp2(logged).astype("int32")


def trained(symbols: list[str]) -> oncozoo.Model:
    table = Table.of(counts(TRAINING_PATIENTS, 1)[:, : len(symbols)], tuple(symbols))
    samples = np.array([f"t{i}" for i in range(TRAINING_PATIENTS)], object)
    cohort = Cohort({"rna": table}, samples, samples, np.arange(len(samples)) % 2, ("a", "b"))
    return oncozoo.train("auto", cohort, trials=2, verbose=False)


def main() -> None:
    ids = [f"ENSG{number:011}" for number in range(300_000)]
    symbols = pd.Series(genes.approved_symbols(ids), ids)
    symbols = symbols[symbols != ""].drop_duplicates()[:GENES]
    with tempfile.TemporaryDirectory() as folder:
        model = trained(list(symbols[:SERVED_GENES]))
        row = counts(1, 2)[:, :SERVED_GENES].astype("float32")
        with bare(model.export(Path(folder, "serving"))) as answer:
            served = seconds(partial(answer, {"rna": row}), 500)
        markdown("A served row", ["Genes", "ms"], [[SERVED_GENES, 1000 * served]])

        model, path = trained(list(symbols)), Path(folder, "counts.csv")
        lines = [",".join(map(str, row)) for row in counts(DISTINCT_PATIENTS, 3).tolist()]
        with path.open("w") as file:
            print("sample", *symbols.index, sep=",", file=file)
            file.writelines(f"s{i},{lines[i % len(lines)]}\n" for i in range(PATIENTS))
        times = [seconds(partial(work, path)) for work in (model.read, model.predict)]
        markdown("10,000 x 20,000 Ensembl counts", ["Read (s)", "Predict (s)"], [times])
