"""How each table cohort with classes is made from its files."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets.assembly.labelled import read_sources
from oncozoo.datasets.catalog.record import Paths
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.modalities import Table
from oncozoo.datasets.words import left_out

CHOSEN_UPSTREAM = "The cohort's authors chose its features on all patients, so scores run high."
SURVIVAL = ("5 years or more", "under 5 years")

# The file has no header. These names come from matching its columns to cBioPortal's METABRIC
# tables; a question mark stands where the match is likely but not exact.
METABRIC_CLINICAL = (
    "IntClust?", "cohort", "age", "laterality", "NPI", "ER by IHC?", "menopause",
    "positive nodes?", "surgery", "grade?", "size", "stage?", "cellularity", "HER2 SNP6",
    "subtype?", "three-gene class", "ER", "HER2", "PR", "claudin subtype", "chemotherapy",
    "hormone therapy", "radiotherapy",
)  # fmt: skip


def table_of(frame: pd.DataFrame) -> Table:
    """A table in which every column is known to be a feature."""
    numbers, text = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    return Table(
        np.ascontiguousarray(numbers.to_numpy(np.float32)),
        tuple(numbers.columns),
        text.fillna("").to_numpy(object),
        tuple(text.columns),
    )


def _aligned(
    tables: Mapping[str, Table], labels: np.ndarray, classes: tuple[str, ...], *notes: str
) -> Cohort:
    """A cohort without IDs: rows are patients, numbered from 1."""
    samples = np.array([str(i + 1) for i in range(len(labels))], object)
    return Cohort(tables, samples, samples, labels.astype(int), classes, notes=notes)


def _numbered(paths: Paths) -> dict[str, Table]:
    return {
        name: Table.of(np.loadtxt(path, np.float32))
        for name, path in paths.items()
        if name != "labels"
    }


def _noted(cohort: Cohort, *notes: str) -> Cohort:
    return replace(cohort, notes=(*cohort.notes, *notes))


def _with_modality(cohort: Cohort, modality: str) -> Cohort:
    """The samples that have this modality."""
    present = cohort.modalities[modality].present
    absent = left_out(int((~present).sum()), f"without {modality}")
    return _noted(cohort.take(np.flatnonzero(present)), *absent)


def wdbc(paths: Paths) -> Cohort:
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    table = Table.of(data.data, tuple(data.feature_names.tolist()))
    return _aligned({"table": table}, data.target == 0, ("benign", "malignant"))


def prostate_singh(paths: Paths) -> Cohort:
    *rows, last = (line.split() for line in paths["table"].read_text().splitlines())
    values = np.array([row[1:] for row in rows], np.float32).T.copy()
    table = Table.of(values, tuple(row[0] for row in rows))
    return _aligned({"table": table}, np.array(last[1:]) != "normal", ("normal", "tumor"))


def metabric(paths: Paths) -> Cohort:
    tables = _numbered(paths)
    tables["clinical"] = Table.of(tables["clinical"].values[:, 2:].copy(), METABRIC_CLINICAL)
    return _aligned(
        tables,
        np.loadtxt(paths["labels"]),
        SURVIVAL,
        "clinical: left out the first two columns, which are the patient's vital status.",
        "64 of the 491 patients under 5 years were censored, not dead; the files do not say which.",
        CHOSEN_UPSTREAM,
    )


def tcga_brca_survival(paths: Paths) -> Cohort:
    return _aligned(
        _numbered(paths),
        np.loadtxt(paths["labels"]) == 0,
        SURVIVAL,
        "The authors' label counts a short follow-up as under 5 years, and most were censored.",
        CHOSEN_UPSTREAM,
    )


def tcga_lusc(paths: Paths) -> Cohort:
    values = np.concatenate([np.loadtxt(paths[key]) for key in ("table", "more")])
    labels = np.concatenate([np.loadtxt(paths[key]) for key in ("labels", "more_labels")])
    return _aligned(
        {"table": Table.of(values)},
        labels,
        ("0", "1"),
        "The authors' 91 training and 10 validation patients are pooled.",
        CHOSEN_UPSTREAM,
    )


def prostate_singh_full(paths: Paths) -> Cohort:
    return read_sources(paths["table"], label="label")


def _ovarian(paths: Paths, label: str, **options: Any) -> Cohort:
    tables = {name: paths[name] for name in ("expression", "cnv")}
    cohort = read_sources(tables, labels=paths["labels"], label=label, **options)
    return _with_modality(cohort, "expression")


def tcga_ov_stage(paths: Paths) -> Cohort:
    stages = ("Stage II", "Stage III", "Stage IV")
    return _ovarian(paths, "clinical_stage", fold_stages=True, classes=stages)


def tcga_ov_subtype(paths: Paths) -> Cohort:
    cohort = _ovarian(paths, "subtype")
    return _noted(cohort, "The subtypes were clustered from expression, so they are easy to call.")


def tcga_brca_paired(paths: Paths) -> Cohort:
    omics = pd.read_csv(paths["omics"], index_col="case_id", low_memory=False)
    omics = omics[~omics.index.duplicated()]  # there is one equal row for each slide
    data: dict[str, Any] = {
        name: omics.filter(regex=f"{suffix}$").rename(columns=lambda c: c.rpartition("_")[0])
        for name, suffix in (("rna", "_rnaseq"), ("cnv", "_cnv"), ("mutation", "_mut"))
    }
    data["histology"] = paths["images"]
    cohort = read_sources(data, labels=omics[["oncotree_code"]], classes=("IDC", "ILC"))
    return _with_modality(cohort, "histology")
