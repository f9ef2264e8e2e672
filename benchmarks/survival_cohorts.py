"""The cohorts of the survival and quantity benchmarks, as the tables that a user would bring.

They are read from ../shared/data/studies, or from the folder that ONCOZOO_STUDIES names.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

STUDIES = Path(os.environ.get("ONCOZOO_STUDIES", "../shared/data/studies"))

WITH_GENES = [
    *(f"breast/{name}" for name in ("gse3143", "metabric", "nki", "tcga", "vdx")),
    *(f"ovarian/{name}" for name in ("e_mtab_386", "gse13876", "gse26712", "gse9891", "tcga")),
    *(f"tcga_multiomics/{name}" for name in ("blca", "gbmlgg", "luad", "lusc")),
]
DEEPSURV = {  # the C that Katzman et al. 2018 published on each split
    "classic/deepsurv_metabric": 0.643,
    "classic/deepsurv_gbsg": 0.668,
    "classic/deepsurv_support": 0.618,
}
OTHERS = [
    "classic/transbig",
    "classic/gbsg2",
    "classic/rotterdam",
    *(f"bags/tcga_{name}" for name in ("breast", "glioma", "lung")),
    "tissue/tcga",
]
DRUGS = [
    "Trametinib",
    "PD0325901",
    "Nutlin-3a (-)",
    "Irinotecan",
    "Paclitaxel",
    "Erlotinib",
    "Cisplatin",
]
CLINICAL = [
    *("age", "sex", "stage", "grade", "size_mm", "size_cm", "nodes", "node_positive", "er"),
    "suboptimal_debulking",
]
UNITS_PER_YEAR = {"classic/deepsurv_metabric": 12, "classic/deepsurv_gbsg": 12}
DAYS_PER_YEAR = 365.25


@dataclass(frozen=True)
class Study:
    """Tables by modality, with each patient's label: an event flag, or a measured value."""

    tables: dict[str, pd.DataFrame]
    labels: np.ndarray
    years: np.ndarray | None = None
    is_test: np.ndarray | None = None  # the authors' own split


def table(path: str) -> pd.DataFrame:
    return pd.read_csv(STUDIES / path, sep="\t", index_col="sample_id")


def survival_study(name: str) -> Study:
    """A cohort with its clinical columns and, where it has them, its genes or slide features."""
    if name.startswith("classic/"):
        return single_table(name)
    sheet = table(f"{name}/clinical.tsv").dropna(subset=["time_months", "event"])
    if "tumour_type" in sheet and "grade" in sheet:
        sheet.loc[sheet["tumour_type"] == "GBM", "grade"] = 4  # by definition
    if name.startswith("bags/"):
        wide = {"regions": table(f"{name}/regions.tsv.gz").groupby("sample_id").mean()}
    else:
        wide = {"expression": table(f"{name}/expression.tsv.gz")}
    tables = {modality: frame.loc[sheet.index] for modality, frame in wide.items()}
    tables["clinical"] = sheet[[column for column in CLINICAL if column in sheet]]
    return Study(tables, sheet["event"].to_numpy(int), sheet["time_months"].to_numpy() / 12)


def single_table(name: str) -> Study:
    if name == "classic/rotterdam":
        frame = pd.read_csv(STUDIES / f"{name}.csv").drop(columns=["pid", "rtime", "recur"])
        frame = frame.rename(columns={"dtime": "time", "death": "event"})
    else:
        frame = pd.read_csv(STUDIES / f"{name}.tsv.gz", sep="\t")
    frame.index = pd.Index([f"P{row:05}" for row in range(len(frame))], name="sample_id")
    years = frame.pop("time").to_numpy() / UNITS_PER_YEAR.get(name, DAYS_PER_YEAR)
    events = frame.pop("event").to_numpy(int)
    is_test = (frame.pop("split") == "test").to_numpy() if "split" in frame else None
    return Study({"table": frame}, events, years, is_test)


def drug_study(drug: str) -> Study:
    """The cell lines' expression, and their log IC50 for one drug of GDSC2."""
    response = table("gdsc/gdsc2_ln_ic50.tsv.gz")[drug].dropna()
    expression = table("gdsc/expression.tsv.gz").loc[response.index]
    return Study({"expression": expression}, response.to_numpy())


def simulated_study(patients: int, genes: int, seed: int) -> tuple[Study, np.ndarray]:
    """A cohort of which about 70% is censored, and each patient's true yearly hazard.

    Two of five clinical columns matter, and so does one of ten programs that the genes follow.
    """
    rng = np.random.default_rng(seed)
    clinical, programs = rng.normal(size=(patients, 5)), rng.normal(size=(patients, 10))
    expression = programs[:, np.arange(genes) % 10] + 2 * rng.normal(size=(patients, genes))
    hazard = 0.052 * np.exp(clinical[:, :2] @ [0.7, -0.5] + 0.7 * programs[:, 0] * (genes > 0))
    onset, leaving = rng.exponential(1 / hazard), rng.uniform(0, 12, patients)
    samples = pd.Index([f"P{row:05}" for row in range(patients)], name="sample_id")
    tables = {
        name: pd.DataFrame(values, samples).add_prefix(name[0])
        for name, values in {"expression": expression, "clinical": clinical}.items()
        if values.size
    }
    return Study(tables, (onset <= leaving).astype(int), np.minimum(onset, leaving)), hazard


def standardised(frame: pd.DataFrame, training: np.ndarray) -> np.ndarray:
    """Z-scores by the training rows, clipped at 5. Text is one-hot, and a gap is the mean."""
    values = pd.get_dummies(frame, dtype=float).to_numpy(float)
    known = np.isfinite(values[training]).any(axis=0)
    values = values[:, known]
    mean, deviation = np.nanmean(values[training], axis=0), np.nanstd(values[training], axis=0)
    varies = deviation > 1e-9
    scores = (values[:, varies] - mean[varies]) / deviation[varies]
    return np.nan_to_num(scores).clip(-5, 5).astype(np.float32)
