"""The catalog's cohort of several tumour types."""

from pathlib import Path

import pandas as pd

from oncozoo.datasets.catalog import citations, conversions
from oncozoo.datasets.catalog.builds import table_of
from oncozoo.datasets.catalog.prognosis import HGNC
from oncozoo.datasets.catalog.record import Commit, Converted, Download, Paths, Record
from oncozoo.datasets.cohort import Cohort

_COMMIT = "3f73ddd6705ec67d643020c5bb04fb13f9f382cc"


def _project(name: str, sha256: str, commit: str = _COMMIT) -> Download:
    repository = Commit("mahmoodlab/SurvPath", commit, f"originals/survpath/{name}")
    return repository.file(f"datasets_csv/raw_rna_data/xena/{name}/rna_clean.csv", sha256)


_TISSUES = {
    "bladder": _project("blca", "ac606737d57ff0a5dc7f2c1c1901704ee46bbae0336a081ded1715540dcb5535"),
    "colorectal": _project(
        "coadread", "f0788c6bf91e6d72d7aaeaafa9beb421174baeb4d467614fde1c058af626daec"
    ),
    "stomach": _project("stad", "a3044a51c98fdd08bcc589252abb95bfd7844b7d0f53464c9739d7dacc2356d1"),
    "endometrium": _project(
        "ucec",
        "87a8ca8731abac0e8e0e2b4748ebf34d026041f3069bdd565f22376757b78801",
        "c1092dbead7b74baf53674ebfc4c686e1f0fdbbc",  # later commits do not have it
    ),
}


def _patients(paths: tuple[Path, ...]) -> pd.DataFrame:
    """By tissue and ID. An ID that repeats does not say which row is the tumour, so both go."""
    tables = [pd.read_csv(path, index_col=0) for path in paths]
    patients = pd.concat(tables, keys=list(_TISSUES), names=["tissue", "sample_id"], join="inner")
    return patients[~patients.index.get_level_values("sample_id").duplicated(keep=False)]


def _expression(hgnc: Path, *paths: Path) -> pd.DataFrame:
    return conversions.with_current_symbols(_patients(paths).droplevel("tissue"), hgnc)


def _labels(*paths: Path) -> pd.DataFrame:
    return _patients(paths).index.to_frame(index=False)[["sample_id", "tissue"]]


def _cohort(paths: Paths) -> Cohort:
    genes, labels = (
        pd.read_csv(paths[key], sep="\t", index_col=0) for key in ("expression", "labels")
    )
    codes, tissues = pd.factorize(labels.loc[genes.index, "tissue"], sort=True)
    patients = genes.index.to_numpy(object)
    note = "The IDs give no sample type, so a few rows may be normal tissue."
    tables = {"expression": table_of(genes)}
    return Cohort(tables, patients, patients, codes, tuple(tissues), notes=(note,))


RECORDS = (
    Record(
        "tcga_tumour_type",
        "TCGA, four tumour types: 1,156 patients, 1,576 named genes",
        "Jaume et al. Modeling dense multimodal interactions between biological pathways and "
        "histology for survival prediction. CVPR, 2024.",
        f"{citations.TCGA_TERMS} {citations.PORPOISE_TERMS}",
        "https://github.com/mahmoodlab/SurvPath",
        {
            "expression": Converted(
                "studies/tissue/tcga/expression.tsv.gz", _expression, (HGNC, *_TISSUES.values())
            ),
            "labels": Converted(
                "studies/tissue/tcga/clinical.tsv", _labels, tuple(_TISSUES.values())
            ),
        },
        _cohort,
    ),
)
