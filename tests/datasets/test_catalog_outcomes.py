"""The catalog's survival cohorts, and its measured outcome."""

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import load, read


@pytest.mark.parametrize(
    ("name", "patients", "events", "longest", "widths"),
    [
        ("gbsg", 686, 299, 7.3, [8]),
        ("rotterdam", 2982, 1272, 19.3, [9]),
        ("metabric_survival", 1904, 1103, 29.6, [5, 489]),
        ("tcga_blca_omics", 373, 169, 13.6, [4, 1554, 256, 370]),
        ("tcga_gbmlgg_omics", 569, 187, 17.6, [4, 1544, 30, 15]),
        ("tcga_luad_omics", 453, 158, 19.8, [3, 1555, 517, 861]),
        ("tcga_lusc_omics", 450, 192, 14.5, [3, 1556, 848]),
    ],
)
def test_survival_cohorts(shared, name, patients, events, longest, widths):
    cohort = load(name)
    assert cohort.outcome == "survival"
    assert (len(set(cohort.groups)), cohort.labels.sum()) == (patients, events)
    assert cohort.time.max() == pytest.approx(longest, abs=0.05)
    tables = cohort.modalities.values()
    assert [len(table.features) + len(table.text_features) for table in tables] == widths


def test_a_survival_cohort_takes_a_horizon(shared):
    whole = load("metabric_survival")
    for source in ("metabric_survival", "metabric_survival:clinical"):
        cohort = read(source, years=5)
        assert cohort.years == 5
        np.testing.assert_array_equal(cohort.time, whole.time)
        np.testing.assert_array_equal(cohort.labels, whole.labels)


@pytest.fixture
def gdsc(tmp_path, monkeypatch):
    """Three made-up cell lines in the owners' layout."""
    columns = {"sample_id": [1, 2, 3], "PD-0325901": [-3.5, 0.25, 2], "AZD6244": [-1, 1, 3]}
    columns |= {"digestive_system": [0, 1, 0], "skin": [1, 0, 0], "bone": [0, 0, 1]}
    columns |= {"FUS": [5, 6, 7], "FUS.CNV": [2, 2, 3], "BRAF.MUT": [1, 0, 0]}
    (tmp_path / "gdsc").mkdir()
    pd.DataFrame(columns).to_csv(tmp_path / "gdsc/release5.csv.gz", index=False)
    monkeypatch.setenv("ONCOZOO_DATA", str(tmp_path))


def test_no_drug_is_a_feature_of_gdsc(gdsc):
    cohort = read("gdsc_pd0325901")
    assert (cohort.outcome, cohort.labels.tolist()) == ("quantity", [-3.5, 0.25, 2])
    assert {name: table.features for name, table in cohort.modalities.items()} == {
        "tissue": (),
        "expression": ("FUS",),
        "cnv": ("FUS",),
        "mutation": ("BRAF",),
    }
    assert cohort.modalities["tissue"].text[:, 0].tolist() == ["skin", "digestive_system", "bone"]


def first_example(name, folder):
    import tensorflow_datasets as tfds

    import oncozoo.datasets.tfds  # noqa: F401  (registers the builders)

    dataset = tfds.load(f"oncozoo_{name}", split="train", data_dir=folder, as_supervised=True)
    return next(dataset.as_numpy_iterator())


def test_tfds_gives_a_measurement(gdsc, tmp_path):
    inputs, label = first_example("gdsc_pd0325901", tmp_path / "tfds")
    assert label == {5: -3.5, 6: 0.25, 7: 2}[inputs["expression"][0]]


def test_tfds_gives_time_and_event(shared, tmp_path):
    inputs, (time, event) = first_example("gbsg", tmp_path)
    cohort = load("gbsg")
    (row,) = np.flatnonzero((cohort.modalities["clinical"].values == inputs["clinical"]).all(1))
    assert (time, event) == (pytest.approx(cohort.time[row]), cohort.labels[row])
