"""The catalog's cohorts with survival times."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pandas as pd

from oncozoo.datasets.catalog import citations, conversions
from oncozoo.datasets.catalog.builds import table_of
from oncozoo.datasets.catalog.record import Commit, Converted, Paths, Record
from oncozoo.datasets.catalog.tables import PORPOISE
from oncozoo.datasets.cohort import Cohort

_DAYS_PER_YEAR = 365.25
_Z_SCORED = "The owners z-scored each gene over all patients."

_R_SURVIVAL = Commit("cran/survival", "e4f35ec7d7d7da14bf678a48c4304bb57d7047bb", "originals").file(
    "data/cancer.rda", "31f15835cfc5cb7c3b1ba0556acc4c9a34f4ab318cb2a28ba47b2a6045cd773f"
)
HGNC = Commit(
    "maximilianh/phenotypes", "0236d05ae3c522657167250a4868bcb776f4d04e", "originals"
).file(
    "data/hgnc_complete_set.txt.gz",
    "aea1f28b19ca56552a74a28702ebb70dbea3ad134c0e4eafde164cb6e3ef0326",
)
_METABRIC = Commit(
    "yakdudi12/Breast-Cancer-Gene-Expression-Analysis-METABRIC-",
    "f3c6753926d455c34ac13146610f286ba967d2a6",
    "originals/metabric",
).file(
    "breast_cancer_dataset.zip", "a369d5a5db0304fa16c6f72bc227341faddb4238020e3171bea0a4b00613f6a3"
)
_PAN_CANCER = Commit(
    "cognoma/cancer-data", "da832c5edc1ca4d3f665b038d15b19fced724f4c", "originals/pan_cancer"
).file(
    "data/complete/samples.tsv", "8aaec9cb5a31c2140fe712d80c70690fa448327b926c474c1ee9302667971c2f"
)


def _cohort(
    tables: Mapping[str, pd.DataFrame], years: pd.Series, event: pd.Series, *notes: str
) -> Cohort:
    """The patients in the index of `years`, which each table must have."""
    patients = years.index.astype(str).to_numpy(object)
    return Cohort(
        {name: table_of(table.loc[years.index]) for name, table in tables.items()},
        patients,
        patients,
        event.to_numpy(int),
        ("censored", "event"),
        notes=notes,
        time=years.to_numpy(float),
    )


def _gbsg(paths: Paths) -> Cohort:
    patients = pd.read_csv(paths["clinical"], index_col="pid")
    return _cohort(
        {"clinical": patients.drop(columns=["rfstime", "status"])},
        patients["rfstime"] / _DAYS_PER_YEAR,
        patients["status"],
        "The event is recurrence or death.",
    )


def _rotterdam(paths: Paths) -> Cohort:
    patients = pd.read_csv(paths["clinical"], index_col="pid")
    return _cohort(
        {"clinical": patients.drop(columns=["year", "rtime", "recur", "dtime", "death"])},
        patients["dtime"] / _DAYS_PER_YEAR,
        patients["death"],
        "The event is death from any cause.",
        "clinical: left out relapse and its time, and the year of surgery, which limits follow-up.",
    )


def _with_omics(covariates: Sequence[str], paths: Paths) -> Cohort:
    tables = {name: pd.read_csv(path, sep="\t", index_col=0) for name, path in paths.items()}
    clinical = tables["clinical"]
    return _cohort(
        tables | {"clinical": clinical[list(covariates)]},
        clinical["time_months"] / 12,
        clinical["event"],
        "The event is death from any cause.",
        _Z_SCORED,
    )


def _classic(name: str, title: str, build: Callable[[Paths], Cohort]) -> Record:
    convert = partial(conversions.r_object, name=name)
    return Record(
        name,
        title,
        citations.ROYSTON,
        "From the R package survival (LGPL-2.0 or later).",
        "https://github.com/cran/survival",
        {"clinical": Converted(f"studies/classic/{name}.csv", convert, (_R_SURVIVAL,))},
        build,
    )


def _tcga(project: str, title: str, covariates: Sequence[str], sha256: str) -> Record:
    folder = f"studies/tcga_multiomics/{project}"
    omics = PORPOISE.file(f"datasets_csv_mutsig/tcga_{project}_all_clean.csv.zip", sha256)

    def genes(file: str, suffix: str) -> Converted:
        convert = partial(conversions.porpoise_genes, suffix)
        return Converted(f"{folder}/{file}.tsv.gz", convert, (omics, HGNC))

    sources = {
        "clinical": Converted(
            f"{folder}/clinical.tsv", conversions.tcga_clinical, (omics, _PAN_CANCER)
        ),
        "expression": genes("expression", "_rnaseq"),
        "cnv": genes("copy_number", "_cnv"),
        "mutation": genes("mutation", "_mut"),
    }
    if project == "lusc":  # its table has no copy number
        del sources["cnv"]
    return Record(
        f"tcga_{project}_omics",
        f"TCGA {title}, overall survival: clinical and omics tables",
        f"Omics: {citations.PORPOISE} Outcomes: {citations.TCGA_OUTCOMES}",
        f"{citations.TCGA_TERMS} {citations.PORPOISE_TERMS}",
        "https://github.com/mahmoodlab/PORPOISE",
        sources,
        partial(_with_omics, covariates),
    )


RECORDS = (
    _classic("gbsg", "GBSG breast cancer, recurrence-free survival: 686 patients", _gbsg),
    _classic("rotterdam", "Rotterdam breast cancer, overall survival: 2,982 patients", _rotterdam),
    Record(
        "metabric_survival",
        "METABRIC breast cancer, overall survival: 1,904 patients, clinical and 489 named genes",
        f"{citations.CURTIS} {citations.PEREIRA}",
        "No licence stated for this copy of cBioPortal's tables.",
        "https://www.cbioportal.org/study/summary?id=brca_metabric",
        {
            "clinical": Converted(
                "studies/breast/metabric/clinical.tsv", conversions.metabric_clinical, (_METABRIC,)
            ),
            "expression": Converted(
                "studies/breast/metabric/expression.tsv.gz",
                conversions.metabric_expression,
                (_METABRIC, HGNC),
            ),
        },
        partial(_with_omics, ("age", "grade", "size_mm", "nodes", "er")),
    ),
    _tcga(
        "blca",
        "bladder cancer (373 patients)",
        ("age", "sex", "stage", "grade"),
        "d432e00dca23c4c7bc7ad574c69f67dd4e3a4656a2d695ac3420427569e52728",
    ),
    _tcga(
        "gbmlgg",
        "glioma (569 patients)",
        ("age", "sex", "grade", "tumour_type"),
        "2d07efeaecddd185c41f2186280f5900f69df381efb40efb59016d61a84eb635",
    ),
    _tcga(
        "luad",
        "lung adenocarcinoma (453 patients)",
        ("age", "sex", "stage"),
        "75da300c70de2c3aa59ecf03bcf3ed66bae2a96731413c4188b24a5314259403",
    ),
    _tcga(
        "lusc",
        "lung squamous cell carcinoma (450 patients)",
        ("age", "sex", "stage"),
        "fbbdf5e3c9b467084e216ca9cc4a8bedc4c6e6f5493d3c1b7b17ae38418a478d",
    ),
)
