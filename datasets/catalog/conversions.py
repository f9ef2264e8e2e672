"""From the owners' files to the text tables that the catalog keeps.

Each function takes local paths and gives one table. The first column names the rows.
"""

import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

DAYS_PER_MONTH = 365.25 / 12
_DECIMALS = 2  # of z-scores and months, which are not measured more finely
_FIRST_METABRIC_GENE = 31  # the columns before it are clinical
_STAGES = {"I": 1, "II": 2, "III": 3, "IV": 4}
_GRADES = {"Low Grade": 1, "G2": 2, "G3": 3, "High Grade": 3}


def r_object(path: Path, name: str) -> Any:
    """One of the objects in an R data file."""
    import rdata

    # These files are ASCII, and rdata warns of each string that does not say so.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return rdata.read_rda(path)[name]


def singh(path: Path) -> pd.DataFrame:
    study = r_object(path, "singh")
    samples = [f"s{number}" for number in range(1, len(study["y"]) + 1)]
    labels = pd.DataFrame({"sample": samples, "label": study["y"]})
    return pd.concat([labels, study["x"].reset_index(drop=True)], axis=1)


def ovarian_expression(path: Path) -> pd.DataFrame:
    """Genes in rows. The owners name a column as TCGA.04.1331_PRO.C5: patient, then subtype."""
    genes = r_object(path, "hgsc").rename(columns={"UNIQID": "gene"})
    return genes.rename(columns=lambda name: name.partition("_")[0].replace(".", "-"))


def ovarian_subtypes(path: Path) -> pd.DataFrame:
    names = [name.split("_") for name in r_object(path, "hgsc").columns[1:]]
    rows = [(patient.replace(".", "-"), subtype) for patient, subtype in names]
    return pd.DataFrame(rows, columns=["patient", "subtype"])


def ovarian_copy_number(path: Path) -> pd.DataFrame:
    genes = r_object(path, "ovCNV_df").set_index("Sample").T
    return genes.rename_axis("gene").reset_index()


def porpoise_patients(path: Path) -> pd.DataFrame:
    """One row per patient. The owners repeat it for each slide."""
    slides = pd.read_csv(path, low_memory=False)
    return slides.drop_duplicates("case_id").sort_values("case_id")


def porpoise_genes(suffix: str, path: Path, hgnc: Path) -> pd.DataFrame:
    """The columns that end in `suffix`, such as "_cnv"."""
    genes = porpoise_patients(path).set_index("case_id").filter(regex=f"{suffix}$")
    return with_current_symbols(genes.rename(columns=lambda x: x.removesuffix(suffix)), hgnc)


def tcga_clinical(omics: Path, pan_cancer: Path) -> pd.DataFrame:
    """Overall survival and covariates of the patients in a PORPOISE table."""
    samples = pd.read_csv(pan_cancer, sep="\t").drop_duplicates("patient_id")
    patients = samples.set_index("patient_id").loc[porpoise_patients(omics)["case_id"]]
    stages = patients["ajcc_stage"].astype(str).str.extract("Stage ([IV]+)", expand=False)
    columns = {
        "time_months": (patients["days_survived"] / DAYS_PER_MONTH).round(_DECIMALS),
        "event": patients["dead"].astype(int),
        "age": patients["age_diagnosed"],
        "sex": patients["gender"].str.lower(),
        "stage": stages.map(_STAGES),
        "grade": patients["histological_grade"].map(_GRADES),
        "tumour_type": patients["acronym"],
    }
    return pd.DataFrame(columns).rename_axis("sample_id").reset_index()


def metabric_clinical(path: Path) -> pd.DataFrame:
    patients = _metabric_patients(path)
    columns = {
        "time_months": patients["overall_survival_months"].round(_DECIMALS),
        "event": 1 - patients["overall_survival"],  # the file has 1 for a patient who is alive
        "age": patients["age_at_diagnosis"],
        "grade": patients["neoplasm_histologic_grade"],
        "size_mm": patients["tumor_size"],
        "nodes": patients["lymph_nodes_examined_positive"],
        "er": patients["er_status_measured_by_ihc"].map({"Negative": 0, "Positve": 1}),  # sic
    }
    return pd.DataFrame(columns).rename_axis("sample_id").reset_index()


def metabric_expression(path: Path, hgnc: Path) -> pd.DataFrame:
    genes = _metabric_patients(path).iloc[:, _FIRST_METABRIC_GENE:]
    return with_current_symbols(genes.loc[:, ~genes.columns.str.endswith("_mut")], hgnc)


def gdsc_cell_lines(path: Path) -> pd.DataFrame:
    """Seven drugs, then a 0/1 column per tissue, then the genes. The lines have no names."""
    matrix = r_object(path, "exampleGDSC")["data"]
    lines = pd.DataFrame(matrix.to_numpy(), columns=matrix.coords[matrix.dims[1]].to_numpy())
    lines.index = pd.RangeIndex(1, len(lines) + 1, name="sample_id")
    return lines.reset_index()


def _metabric_patients(path: Path) -> pd.DataFrame:
    patients = pd.read_csv(path, low_memory=False)
    return patients.set_axis([f"MB-{number:04d}" for number in patients["patient_id"]])


def with_current_symbols(genes: pd.DataFrame, hgnc: Path) -> pd.DataFrame:
    """The columns under HGNC's approved symbols, sorted, less those that name no one gene."""
    symbols = genes.columns.str.upper().map(_current_symbols(hgnc))
    named = genes.set_axis(symbols, axis=1).loc[:, symbols.notna()].sort_index(axis=1)
    values = np.round(named.to_numpy(float), _DECIMALS) + 0.0  # the sum turns -0.0 into 0.0
    return pd.DataFrame(values, named.index, named.columns).rename_axis("sample_id").reset_index()


@lru_cache(maxsize=1)
def _current_symbols(hgnc: Path) -> dict[str, str]:
    """By upper-case name. An approved symbol outranks a previous one, and that an alias."""
    kinds = ["alias_symbol", "prev_symbol", "symbol"]
    genes = pd.read_csv(hgnc, sep="\t", usecols=kinds, dtype=str)
    current: dict[str, str] = {}
    for kind in kinds:
        names = genes[kind].set_axis(genes["symbol"]).dropna().str.upper().str.split("|").explode()
        unambiguous = names.drop_duplicates(keep=False)
        current.update(zip(unambiguous, unambiguous.index, strict=True))
    return current
