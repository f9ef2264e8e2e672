"""The catalog's table cohorts with classes."""

from pathlib import Path

from oncozoo.datasets.catalog import builds, citations, conversions
from oncozoo.datasets.catalog.citations import TCGA_TERMS
from oncozoo.datasets.catalog.record import Commit, Converted, Download, Folder, Record, Source

PORPOISE = Commit("mahmoodlab/PORPOISE", "3390dc40e15995ba852d7a561faf0e996cf20501", "originals")
_SFS = Commit("EhsanR47/SFS", "309fd47ca28447cd5ba9132d1e902e1eaa41dee4", "prostate_singh")
_MDNNMD = Commit("USTC-HIlab/MDNNMD", "f356b1fbddcd68d3960b71cc7d160950376bd78d", "metabric")
_GPMKL = Commit("sddchina/GPMKL", "b47ca791854624d842a26349993cf8f854b40f3a", "tcga_brca_survival")
_LSCDFS = Commit("USTC-HIlab/LSCDFS-MKL", "bc02130705bb6b4f6b8991b0784dd1dbbe642485", "tcga_lusc")
_DOPE = Commit("cancan233/DOPE-Autoencoder", "87ef42369de18ffce8b59abf067965e4df47584a", "tcga_ov")
_BRCA_M2C = Commit(
    "TopoXLab/Dataset-BRCA-M2C", "90e595410a9c5f0baa6b45aecf671bc87f576d1e", "tcga_brca_paired"
)
_SINGH = Commit(
    "ramhiser/datamicroarray", "a95f6f68ed3debf48ee54f198435fa12aa655b16", "originals"
).file("data/singh.RData", "5197cdae41c6e25b9a59cfda23fd9434c25b7406ed1942c5ca074e140e5c2cff")
_OVARIAN_EXPRESSION = Commit(
    "AlineTalhouk/diceR", "d92113bda9478a86170b97255f060d04a10953cf", "originals"
).file("data-raw/hgsc-raw.rda", "a9610222527bcf9cebb6561a9a91a5cdab50f10c7deb218b5136e0e2736b1a6b")
_OVARIAN_COPY_NUMBER = Commit(
    "gabrielodom/Bioc2019pathwayPCA", "302f6b92f77507494476e08f66d4aa0ba84f0dc5", "originals"
).file("data/ovCNV_df.rda", "8c1f60bf7cbe5238b3c80d8479832bb18e36890ce71864ebefa97d97a621cd12")
_BREAST_OMICS = PORPOISE.file(
    "datasets_csv_mutsig/tcga_brca_all_clean.csv.zip",
    "4bc9de58ef6e8f8f7566fef6512c6c7db62cb827e4117b6f356d679e26e3e5f8",
)


def _metabric(name: str, sha256: str) -> Download:
    return _MDNNMD.file(f"data/METABRIC_{name}.txt", sha256)


def _gpmkl(name: str, sha256: str) -> Download:
    return _GPMKL.file(f"dataset/{name}.txt", sha256)


def _lusc(name: str, sha256: str) -> Download:
    return _LSCDFS.file(f"data/lusc_{name}.txt", sha256)


_OVARIAN: dict[str, Source] = {
    "expression": Converted(
        "tcga_ov/expression_321.tsv.gz", conversions.ovarian_expression, (_OVARIAN_EXPRESSION,)
    ),
    "cnv": Converted(
        "tcga_ov/cnv_gistic2.tsv.gz", conversions.ovarian_copy_number, (_OVARIAN_COPY_NUMBER,)
    ),
}
_OVARIAN_TERMS = (
    f"{TCGA_TERMS} Copy number from Bioc2019pathwayPCA (CC BY 4.0); expression and subtypes from "
    "diceR (MIT)."
)

RECORDS = (
    Record(
        "wdbc",
        "Wisconsin breast cancer: 569 patients, 30 measures of cell nuclei",
        citations.WDBC,
        "CC BY 4.0 (UCI Machine Learning Repository). Ships with scikit-learn.",
        "https://scikit-learn.org/stable/datasets/toy_dataset.html",
        {},
        builds.wdbc,
    ),
    Record(
        "prostate_singh",
        "Prostate tumour against normal tissue: 102 samples, 2,135 logged probes",
        f"{citations.SINGH} Prepared by {citations.GLAAB}",
        "No licence stated.",
        "http://ico2s.org/datasets/microarray.html",
        {
            "table": _SFS.file(
                "prostate_preprocessed.txt",
                "78540b057ea73f3b907f057cca89b199f2c3a8652bba57d0dc1e72e7c2f0bcb7",
            )
        },
        builds.prostate_singh,
    ),
    Record(
        "prostate_singh_full",
        "Prostate tumour against normal tissue: 102 samples, 12,600 unlogged probes",
        citations.SINGH,
        "No licence stated for the data; from the R package datamicroarray (MIT).",
        "https://github.com/ramhiser/datamicroarray",
        {"table": Converted("prostate_singh/singh_12600.csv.gz", conversions.singh, (_SINGH,))},
        builds.prostate_singh_full,
    ),
    Record(
        "metabric",
        "METABRIC breast cancer, survival under five years: 1,980 patients, three tables",
        f"{citations.CURTIS} Prepared by {citations.MDNNMD}",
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
        citations.TCGA_OVARIAN,
        _OVARIAN_TERMS,
        "https://portal.gdc.cancer.gov/",
        _OVARIAN
        | {
            "labels": _DOPE.file(
                "data/biomed_clinic_data/00_raw_data/gdc_download_clinical_ov/"
                "nationwidechildrens.org_clinical_patient_ov.txt",
                "06544f6a75f75caf2beef3248754e81d1d9ec634a802b54a791807e3010a5619",
            )
        },
        builds.tcga_ov_stage,
    ),
    Record(
        "tcga_ov_subtype",
        "TCGA ovarian cancer, four expression subtypes: expression and copy number",
        citations.TCGA_OVARIAN,
        _OVARIAN_TERMS,
        "https://portal.gdc.cancer.gov/",
        _OVARIAN
        | {
            "labels": Converted(
                "tcga_ov/subtype.tsv", conversions.ovarian_subtypes, (_OVARIAN_EXPRESSION,)
            )
        },
        builds.tcga_ov_subtype,
    ),
    Record(
        "tcga_brca_survival",
        "TCGA breast cancer, survival under five years: 585 patients, five tables",
        citations.GPMKL,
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
        citations.LSCDFS,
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
        f"Patches: {citations.BRCA_M2C} Omics: {citations.PORPOISE}",
        f"{TCGA_TERMS} Patches: BSD-3-Clause. {citations.PORPOISE_TERMS}",
        "https://github.com/TopoXLab/Dataset-BRCA-M2C",
        {
            "omics": Converted(
                "tcga_brca_paired/omics_porpoise.csv",
                conversions.porpoise_patients,
                (_BREAST_OMICS,),
            ),
            "images": Folder(
                f"{_BRCA_M2C.folder}/images",
                _BRCA_M2C.url("images"),
                Path(__file__).with_name("brca_m2c_images.txt"),
            ),
        },
        builds.tcga_brca_paired,
    ),
)
