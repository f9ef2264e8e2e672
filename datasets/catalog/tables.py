"""The catalog's table cohorts."""

from urllib.parse import quote

from oncozoo.datasets.catalog import builds
from oncozoo.datasets.catalog.record import Record, Source

TCGA_TERMS = "TCGA open-access data: acknowledge the TCGA Research Network."


def _github(repo: str, commit: str, path: str, folder: str, sha256: str) -> Source:
    """A file at a fixed commit, kept under its own name in `folder`."""
    url = f"https://raw.githubusercontent.com/{repo}/{commit}/{quote(path)}"
    return Source(f"{folder}/{path.rpartition('/')[2]}", url, sha256)


def _metabric(name: str, sha256: str) -> Source:
    commit = "f356b1fbddcd68d3960b71cc7d160950376bd78d"
    return _github("USTC-HIlab/MDNNMD", commit, f"data/METABRIC_{name}.txt", "metabric", sha256)


def _gpmkl(name: str, sha256: str) -> Source:
    commit = "b47ca791854624d842a26349993cf8f854b40f3a"
    return _github("sddchina/GPMKL", commit, f"dataset/{name}.txt", "tcga_brca_survival", sha256)


def _lusc(name: str, sha256: str) -> Source:
    commit = "bc02130705bb6b4f6b8991b0784dd1dbbe642485"
    return _github("USTC-HIlab/LSCDFS-MKL", commit, f"data/lusc_{name}.txt", "tcga_lusc", sha256)


_DICER = "Take data-raw/hgsc-raw.rda from github.com/AlineTalhouk/diceR and save"
_OVARIAN = {
    "expression": Source(
        "tcga_ov/expression_321.tsv.gz",
        obtain=f"{_DICER} its expression values as a table with TCGA barcodes for sample IDs.",
    ),
    "cnv": Source(
        "tcga_ov/cnv_gistic2.tsv.gz",
        obtain="Take data/ovCNV_df.rda from github.com/gabrielodom/Bioc2019pathwayPCA and save it "
        "as a table with TCGA barcodes for sample IDs.",
    ),
}
_OVARIAN_CITATION = (
    "The Cancer Genome Atlas Research Network. Integrated genomic analyses of ovarian carcinoma. "
    "Nature, 2011."
)
_OVARIAN_TERMS = (
    f"{TCGA_TERMS} Copy number from Bioc2019pathwayPCA (CC BY 4.0); expression and subtypes from "
    "diceR (MIT)."
)
_SINGH = (
    "Singh et al. Gene expression correlates of clinical prostate cancer behavior. Cancer Cell, "
    "2002."
)

RECORDS = (
    Record(
        "wdbc",
        "Wisconsin breast cancer: 569 patients, 30 measures of cell nuclei",
        "Street, Wolberg and Mangasarian. Nuclear feature extraction for breast tumor diagnosis. "
        "1993.",
        "CC BY 4.0 (UCI Machine Learning Repository). Ships with scikit-learn.",
        "https://scikit-learn.org/stable/datasets/toy_dataset.html",
        {},
        builds.wdbc,
    ),
    Record(
        "prostate_singh",
        "Prostate tumour against normal tissue: 102 samples, 2,135 logged probes",
        f"{_SINGH} Prepared by Glaab et al., 2012.",
        "No licence stated.",
        "http://ico2s.org/datasets/microarray.html",
        {
            "table": _github(
                "EhsanR47/SFS",
                "309fd47ca28447cd5ba9132d1e902e1eaa41dee4",
                "prostate_preprocessed.txt",
                "prostate_singh",
                "78540b057ea73f3b907f057cca89b199f2c3a8652bba57d0dc1e72e7c2f0bcb7",
            )
        },
        builds.prostate_singh,
    ),
    Record(
        "prostate_singh_full",
        "Prostate tumour against normal tissue: 102 samples, 12,600 unlogged probes",
        _SINGH,
        "No licence stated for the data; from the R package datamicroarray (MIT).",
        "https://github.com/ramhiser/datamicroarray",
        {
            "table": Source(
                "prostate_singh/singh_12600.csv.gz",
                obtain="Save `singh` of the R package at github.com/ramhiser/datamicroarray as a "
                "table with the columns sample, label and one for each probe.",
            )
        },
        builds.prostate_singh_full,
    ),
    Record(
        "metabric",
        "METABRIC breast cancer, survival under five years: 1,980 patients, three tables",
        "Curtis et al. The genomic and transcriptomic architecture of 2,000 breast tumours reveals "
        "novel subgroups. Nature, 2012. Prepared by Sun et al. for MDNNMD.",
        "No licence stated.",
        "https://github.com/USTC-HIlab/MDNNMD",
        {
            "clinical": _metabric(
                "clinical_1980", "8768855292ee4d66abed3b317e2474190bbc96bce3202296aa0f47c9158efac0"
            ),
            "expression": _metabric(
                "gene_exp_1980", "b19e4e4b22635d362b78115edd04840cecd2d9bb25c4f6813920d2e3e2c9eac8"
            ),
            "cnv": _metabric(
                "cnv_1980", "d2064abc8c807f23b2c6ef7664ab5a43da6cda1b359d7caf6d0c3d74d37e9c5a"
            ),
            "labels": _metabric(
                "label_5year_positive491",
                "d34384faa37b0eafa91339d9b53be62de6e4c0c15adc1224189e825847342d54",
            ),
        },
        builds.metabric,
    ),
    Record(
        "tcga_ov_stage",
        "TCGA ovarian cancer, stage II, III or IV: expression and copy number",
        _OVARIAN_CITATION,
        _OVARIAN_TERMS,
        "https://portal.gdc.cancer.gov/",
        _OVARIAN
        | {
            "labels": _github(
                "cancan233/DOPE-Autoencoder",
                "87ef42369de18ffce8b59abf067965e4df47584a",
                "data/biomed_clinic_data/00_raw_data/gdc_download_clinical_ov/"
                "nationwidechildrens.org_clinical_patient_ov.txt",
                "tcga_ov",
                "06544f6a75f75caf2beef3248754e81d1d9ec634a802b54a791807e3010a5619",
            )
        },
        builds.tcga_ov_stage,
    ),
    Record(
        "tcga_ov_subtype",
        "TCGA ovarian cancer, four expression subtypes: expression and copy number",
        _OVARIAN_CITATION,
        _OVARIAN_TERMS,
        "https://portal.gdc.cancer.gov/",
        _OVARIAN
        | {
            "labels": Source(
                "tcga_ov/subtype.tsv",
                obtain=f"{_DICER} its classes as a table with the columns patient and subtype.",
            )
        },
        builds.tcga_ov_subtype,
    ),
    Record(
        "tcga_brca_survival",
        "TCGA breast cancer, survival under five years: 585 patients, five tables",
        "Sun et al. Integrating genomic data and pathological images to effectively predict breast "
        "cancer clinical outcome. Computer Methods and Programs in Biomedicine, 2018.",
        f"{TCGA_TERMS} Prepared in GPMKL (GPL-3.0).",
        "https://github.com/sddchina/GPMKL",
        {
            "expression": _gpmkl(
                "gene_expression",
                "60ca50f3d4977e41b1f35d5e1771c3d9b7f89bb4578aa478e048eb2f154a67c8",
            ),
            "cnv": _gpmkl(
                "CNA", "c2919a03fa38dbe4bac3d8dc8fdf2ee55268ff373291017941b6d34952a4c910"
            ),
            "methylation": _gpmkl(
                "methylation", "521715fd4604a5f6a7fc2f29dc9b99eccf41c2ff697f7c81975921ef1f0ee4f6"
            ),
            "protein": _gpmkl(
                "protein_expression",
                "a0032bed6478e07b714bc2dcd60f138fbd909afdcd307fb036ca7d46037e1520",
            ),
            "image_features": _gpmkl(
                "pathological images",
                "0f67ab47565503931a52e86c83339a773c9b49f903e241ab28cf3bd564d4646a",
            ),
            "labels": _gpmkl(
                "label_585", "7b20c17a53ee187824b8fba62e1c20301d20eaf971e1e9f4d286d11c67672197"
            ),
        },
        builds.tcga_brca_survival,
    ),
    Record(
        "tcga_lusc",
        "TCGA lung squamous cell carcinoma, risk group: 101 patients, 83 gene and image features",
        "LSCDFS-MKL: A multiple kernel based method for lung squamous cell carcinomas disease-free "
        "survival prediction with pathological and genomic data.",
        f"{TCGA_TERMS} No licence stated for the prepared table.",
        "https://github.com/USTC-HIlab/LSCDFS-MKL",
        {
            "table": _lusc(
                "data", "2c233edc1d5d36343f30a58ad02088e83d4be990c2c8df99816165ba459a7296"
            ),
            "labels": _lusc(
                "label", "bf2ac92fdfab671092d7718ec69275f4063fa8d859fa0b12b7fc6417379e1a70"
            ),
            "more": _lusc(
                "validation_data",
                "abfd7cbd8b1204ae36a39d2cca28dfa47e932b31fde654f2a28662f894a9d844",
            ),
            "more_labels": _lusc(
                "validation_label",
                "870e03dbcc92ece1d8c10d749b65e408c8d584f930a419af287f963a74a827b3",
            ),
        },
        builds.tcga_lusc,
    ),
    Record(
        "tcga_brca_paired",
        "TCGA breast cancer, ductal against lobular: 90 patients, three tables and histology",
        "Patches: Abousamra et al. Multi-class cell detection using spatial context "
        "representation. ICCV, 2021. Omics: Chen et al. Pan-cancer integrative histology-genomic "
        "analysis via multimodal deep learning. Cancer Cell, 2022.",
        f"{TCGA_TERMS} Patches: BSD-3-Clause. Omics: GPL-3.0, non-commercial use only.",
        "https://github.com/TopoXLab/Dataset-BRCA-M2C",
        {
            "omics": Source(
                "tcga_brca_paired/omics_porpoise.csv",
                obtain="Take the TCGA-BRCA table (with case_id, oncotree_code and the _rnaseq, "
                "_cnv and _mut columns) from github.com/mahmoodlab/PORPOISE and unzip it.",
            ),
            "images": Source(
                "tcga_brca_paired/images",
                obtain="Take the images folder from github.com/TopoXLab/Dataset-BRCA-M2C.",
            ),
        },
        builds.tcga_brca_paired,
    ),
)
