"""Every cohort under ../shared/data that is read from files, with the flags for its label."""

SURVIVAL = {"label": "event", "time": "time_months"}
OVARIAN = "e_mtab_386 gse13876 gse14764 gse18520 gse26193 gse26712 gse9891 tcga"
STUDIES = {
    **{f"breast/{name}": SURVIVAL for name in ("gse3143", "metabric", "nki", "tcga", "vdx")},
    **{f"ovarian/{name}": SURVIVAL for name in OVARIAN.split()},
    **{f"tcga_multiomics/{name}": SURVIVAL for name in ("blca", "gbmlgg", "luad", "lusc")},
    **{f"tissue/{name}": {"label": "tissue"} for name in ("tcga", "u133a")},
    "tissue/cptac": {"label": "histology"},
    "user_files/tcga_crc_counts": {"label": "msi"},
}
DAYS, MONTHS = ({"label": "event", "time": f"time:{unit}"} for unit in ("days", "months"))
GDC_TIME = "demographic.days_to_death,diagnoses.days_to_last_follow_up"
# Each has one sample for a patient.
SINGLE_FILES = {
    "studies/classic/deepsurv_gbsg.tsv.gz": MONTHS,
    "studies/classic/deepsurv_metabric.tsv.gz": MONTHS,
    "studies/classic/deepsurv_support.tsv.gz": DAYS,
    "studies/classic/gbsg2.tsv.gz": DAYS,
    "studies/classic/transbig.tsv.gz": DAYS,
    "studies/classic/gbsg.csv": {"label": "status", "time": "rfstime:days"},
    "studies/classic/rotterdam.csv": {"label": "death", "time": "dtime:days"},
    "studies/bags/tcga_lung/clinical.tsv": SURVIVAL,
    "formats/cbioportal_download/brca_clinical_data.tsv.gz": {
        "label": "Overall Survival Status",
        "time": "Overall Survival (Months)",
    },
    "formats/cbioportal_metabric": {"label": "OS_STATUS", "time": "OS_MONTHS"},
    "formats/cbioportal_nsclc": {"label": "PFS_STATUS", "time": "PFS_MONTHS"},
    "formats/gdc_current/lihc_clinical.tsv.gz": {
        "label": "demographic.vital_status",
        "time": GDC_TIME,
    },
    "formats/xena/KIRC_clinicalMatrix.gz": {"label": "OS", "time": "OS.time"},
    "tcga_ov/nationwidechildrens.org_clinical_patient_ov.txt": {"label": "vital_status"},
    "tcga_brca_paired/BRCA_XENA_clinical.csv": {"label": "PAM50Call_RNAseq"},
    "prostate_singh/prostate_preprocessed.txt": {"label": "ysingh"},
    "prostate_singh/singh_12600.csv.gz": {"label": "label"},
}
WITH_LABELS = {
    "studies/gdsc/expression.tsv.gz": ("studies/gdsc/gdsc2_ln_ic50.tsv.gz", "Trametinib"),
    "studies/gdsc/gdsc2_auc.tsv.gz": ("studies/gdsc/clinical.tsv", "tissue"),
    "studies/gdsc/ccle_activity_area.tsv.gz": ("studies/gdsc/clinical.tsv", "tissue"),
    "formats/gct_cls/Leukemia_hgu95av2.gct": ("formats/gct_cls/Leukemia.cls", None),
    "tcga_ov/expression_321.tsv.gz": ("tcga_ov/subtype.tsv", None),
    "tcga_ov/cnv_gistic2.tsv.gz": ("tcga_ov/subtype.tsv", None),
    "metabric/METABRIC_gene_exp_1980.txt": ("metabric/METABRIC_label_5year_positive491.txt", None),
    "metabric/METABRIC_cnv_1980.txt": ("metabric/METABRIC_label_5year_positive491.txt", None),
    "metabric/METABRIC_clinical_1980.txt": ("metabric/METABRIC_label_5year_positive491.txt", None),
    "tcga_brca_survival/protein_expression.txt": ("tcga_brca_survival/label_585.txt", None),
    "tcga_lusc/lusc_data.txt": ("tcga_lusc/lusc_label.txt", None),
}
NAMES = [*STUDIES, *SINGLE_FILES, *WITH_LABELS]


def call(shared, name):
    """The data and the keywords with which to read a cohort."""
    if name in STUDIES:
        return sorted((shared / "studies" / name).glob("*.tsv*")), STUDIES[name]
    if name in SINGLE_FILES:
        return shared / name, SINGLE_FILES[name]
    labels, label = WITH_LABELS[name]
    return shared / name, {"labels": shared / labels, "label": label}
