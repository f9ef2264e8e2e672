"""Each folder of tests/cases, called as its README says, gives the result that it states."""

from pathlib import Path

import numpy as np
import pytest

from oncozoo.datasets import InputError, read
from oncozoo.datasets.images import read_images

CASES = Path(__file__).resolve().parents[1] / "cases"
LABELS = {"labels": "labels.csv"}
GDC_TIME = "demographic.days_to_death,diagnoses.days_to_last_follow_up"
# The call, then the samples, patients, sizes of the classes and features of each table.
EXPECTED = {
    "cbioportal_armlevel": ("study", {"label": "SUBTYPE"}, 12, 12, [6, 6], None),
    "cbioportal_download_followup": (
        "clinical_data.tsv",
        {"label": "Overall Survival Status", "time": "Overall Survival (Months)", "years": 5},
        *(12, 12, [6, 6], 1),
    ),
    "csv_zip": ("table.csv.zip", {}, 12, 12, [6, 6], 8),
    "ddsm_csv_two_lesions": (
        "images",
        {"labels": "cases.csv", "label": "pathology"},
        *(6, 3, [3, 3], None),
    ),
    "dicom_jpeg_lossless": ("images", {}, 4, 4, [2, 2], None),
    "featurecounts_paths": ("counts.txt", LABELS, 12, 12, [6, 6], 8),
    "firehose_columns_per_sample": ("methylation.data.txt", LABELS, 12, 12, [6, 6], 8),
    "gdc_clinical_diagnoses": (
        "clinical.tsv",
        {"label": "demographic.vital_status", "time": GDC_TIME, "years": 3},
        *(12, 12, [6, 6], None),
    ),
    "gdc_clinical_join": (
        "rna.tsv",
        {"labels": "clinical.tsv", "label": "demographic.vital_status"},
        *(12, 12, [6, 6], 8),
    ),
    "gdc_star_folder": (
        "download",
        {"labels": "gdc_sample_sheet.tsv", "label": "Sample Type"},
        *(4, 4, [2, 2], 8),
    ),
    "geo_gds_soft": ("GDS0.soft", {"label": "disease state"}, 12, 12, [6, 6], 8),
    "geo_packed_characteristics": ("series_matrix.txt", {"label": "er"}, 12, 12, [6, 6], 8),
    "geo_pairs_in_titles": ("series_matrix.txt", {"label": "tissue"}, 12, 6, [6, 6], 8),
    "h5ad": ("table.h5ad", {"label": "label"}, 12, 12, [6, 6], 8),
    "htseq_counters": ("counts.tsv", LABELS, 12, 12, [6, 6], 8),
    "image_masks": ("images", {}, 9, 9, [3, 3, 3], None),
    "image_organ_class_folders": ("images", {"label": "folder2"}, 15, 15, [3] * 5, None),
    "kaggle_call_columns": ("train.csv", {"labels": "actual.csv"}, 12, 12, [6, 6], 8),
    "maf": ("m.maf", LABELS, 12, 12, [6, 6], None),
    "positive_class": ("table.csv", {}, 12, 12, [6, 6], 1),
    "rds": ("table.rds", {}, 12, 12, [6, 6], 8),
    "target_barcodes": ("rna.tsv", {"labels": "clinical.csv"}, 12, 12, [6, 6], 8),
}


@pytest.fixture
def case(monkeypatch):
    def case(name):
        monkeypatch.chdir(CASES / name)
        return read(EXPECTED[name][0], **EXPECTED[name][1])

    return case


def test_every_folder_has_a_test():
    assert {folder.name for folder in CASES.iterdir()} == {*EXPECTED, "ome_tiff_small"}


@pytest.mark.parametrize("name", EXPECTED)
def test_counts(case, name):
    cohort = case(name)
    samples, patients, sizes, features = EXPECTED[name][2:]
    assert (len(cohort), len(set(cohort.groups))) == (samples, patients)
    assert np.bincount(cohort.labels).tolist() == sizes
    if features:
        table = cohort.modalities["table"]
        assert len(table.features + table.text_features) == features


def test_names_and_labels(case):
    assert case("positive_class").classes == ("untreated", "treated")
    assert case("geo_packed_characteristics").classes == ("neg", "pos")
    assert case("featurecounts_paths").samples[0] == "S01"
    assert case("gdc_clinical_diagnoses").samples[0] == "TCGA-ZZ-9000"
    assert case("gdc_star_folder").samples.tolist().count("TCGA-ZZ-9001-11A") == 1
    assert case("target_barcodes").groups[0] == "TARGET-99-PZZZZA"
    assert case("kaggle_call_columns").modalities["table"].features[0] == "Z99000_at"
    assert case("cbioportal_download_followup").modalities["table"].features == ("Diagnosis Age",)
    assert {"clinical", "mrna"} <= set(case("cbioportal_armlevel").modalities)
    films = case("ddsm_csv_two_lesions")
    assert [films.classes[i] == "BENIGN" for i in films.labels] == [
        "LEFT" in s for s in films.samples
    ]
    pairs = case("geo_pairs_in_titles").groups
    assert pairs[::2].tolist() == pairs[1::2].tolist()


def test_organ_folders_are_read_right_or_asked_about():
    try:
        assert len(read(CASES / "image_organ_class_folders" / "images").classes) == 5
    except InputError as question:
        assert "--label folder2" in str(question)


def test_a_small_ome_tiff_is_a_slide():
    slide = read_images(CASES / "ome_tiff_small" / "slide.ome.tif").pictures[0]
    assert len(list(slide.tiles())) == 4
