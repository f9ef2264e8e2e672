"""The classification tasks on tables that the benchmarks share. DATA is the folder of cohorts.

No default was chosen on the tasks that are `SET_ASIDE`.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.model_selection import train_test_split

from oncozoo.datasets import Cohort, Table, load, read

CATALOG = [
    "prostate_singh",
    "prostate_singh_full",
    "metabric",
    "tcga_ov_stage",
    "tcga_ov_subtype",
    "tcga_brca_survival",
    "tcga_lusc",
    "tcga_brca_paired",
]
# The study's folder, and the label in its clinical table. The features are its expression alone.
STUDIES = {
    "metabric_er": ("breast/metabric", "er"),
    "metabric_pam50": ("breast/metabric", "pam50"),
    "tcga_er": ("breast/tcga", "er"),
    "tcga_pam50": ("breast/tcga", "pam50"),
    "vdx_er": ("breast/vdx", "er"),
    "nki_er": ("breast/nki", "er"),
    "nki_grade": ("breast/nki", "grade"),
    "gse3143_er": ("breast/gse3143", "er"),
    "gse26712_debulking": ("ovarian/gse26712", "suboptimal_debulking"),
    "gse9891_debulking": ("ovarian/gse9891", "suboptimal_debulking"),
    "ovarian_tcga_debulking": ("ovarian/tcga", "suboptimal_debulking"),
    "glioma_type": ("tcga_multiomics/gbmlgg", "tumour_type"),
    "glioma_grade": ("tcga_multiomics/gbmlgg", "grade"),
    "tissue_tcga": ("tissue/tcga", "tissue"),
    "tissue_u133a": ("tissue/u133a", "tissue"),
    "crc_msi": ("user_files/tcga_crc_counts", "msi"),
    "crc_cms": ("user_files/tcga_crc_counts", "cms"),
}
# The features, the labels if they are apart, and the label's column.
FILES = {
    "leukaemia": ("gct_cls/Leukemia_hgu95av2.gct", "gct_cls/Leukemia.cls", None),
    "liver": ("geo/GSE14520-GPL571_series_matrix.txt", None, "Tissue"),
    "nsclc_benefit": ("cbioportal_nsclc", None, "DURABLE_CLINICAL_BENEFIT"),
    "kidney": ("xena/miRNA_HiSeq_gene.gz", "xena/KIRC_clinicalMatrix.gz", "sample_type"),
}
TASKS = [*CATALOG, *STUDIES, *FILES]
SET_ASIDE = [
    "gse3143_er",
    "nki_er",
    "nki_grade",
    "crc_cms",
    "crc_msi",
    "glioma_grade",
    "tcga_brca_paired",
    "gse26712_debulking",
]
# Their features were chosen on all their patients, so every model scores too high on them.
PRESELECTED = [
    "prostate_singh",
    "metabric",
    "tcga_ov_subtype",
    "tcga_brca_survival",
    "tcga_lusc",
    "tcga_er",
    "tcga_pam50",
]
FEWEST_IN_CLASS = 5  # one for each fold


def task(name: str, data: Path) -> Cohort:
    """One task's tables."""
    if name in CATALOG:
        os.environ["ONCOZOO_DATA"] = str(data)
        cohort = load(name)
        tables = {m: x for m, x in cohort.modalities.items() if isinstance(x, Table)}
        return replace(cohort, modalities=tables)
    if name in STUDIES:
        folder, label = data / "studies" / STUDIES[name][0], STUDIES[name][1]
        genes = next(folder.glob("[ec][xo]*.tsv.gz"))
        cohort = read(genes, labels=folder / "clinical.tsv", label=label, outcome="classes")
    else:
        features, labels, column = FILES[name]
        folder = data / "formats"
        cohort = read(folder / features, labels=labels and folder / labels, label=column)
    return without_rare_classes(cohort)


def subsample(cohort: Cohort, patients: int, seed: int) -> Cohort:
    """So many patients with one sample each, in the cohort's mix of classes."""
    order = np.random.default_rng(seed).permutation(len(cohort))
    firsts = order[np.unique(cohort.groups[order], return_index=True)[1]]
    if len(firsts) < patients + len(cohort.classes):
        return cohort
    labels = cohort.labels[firsts]
    drawn = train_test_split(firsts, train_size=patients, stratify=labels, random_state=seed)[0]
    return without_rare_classes(cohort.take(np.sort(drawn)))


def without_rare_classes(cohort: Cohort) -> Cohort:
    sizes = np.bincount(cohort.labels, minlength=len(cohort.classes))
    kept = np.flatnonzero(sizes >= FEWEST_IN_CLASS)
    cohort = cohort.take(np.flatnonzero(np.isin(cohort.labels, kept)))
    classes = tuple(cohort.classes[number] for number in kept)
    return replace(cohort, labels=np.searchsorted(kept, cohort.labels), classes=classes)
