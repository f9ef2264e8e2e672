"""Scoring a stored model on an outside cohort."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import oncozoo
from oncozoo import cli
from oncozoo.datasets import InputError, read
from oncozoo.datasets.genes import approved_symbols
from oncozoo.workflows.baseline import LinearBaseline

pytestmark = pytest.mark.xdist_group("validate")

ENTREZ = [str(number) for number in range(7000, 7400, 2)]
GENES = {
    symbol: entrez
    for symbol, entrez in zip(approved_symbols(ENTREZ), ENTREZ, strict=True)
    if symbol
}
LEVELS = np.random.default_rng(0).normal(8, 2, len(GENES))


def tumours(seed, count=80):
    """Log2 values, with an outcome of each kind. Every laboratory calls its samples S1, S2..."""
    rng = np.random.default_rng(seed)
    cause = np.where(np.arange(count) % 2, 1, -1) + rng.normal(0, 0.3, count)
    effect = np.resize([0.6, -0.6, 0, 0, 0], len(GENES))
    values = LEVELS + np.outer(cause, effect) + rng.normal(size=(count, len(GENES)))
    ids = pd.Index([f"S{i + 1}" for i in range(count)], name="sample")
    outcomes = {
        "er": np.where(np.arange(count) % 2, "positive", "negative"),
        "dose": (20 + 5 * cause).round(2),
        "years": (3 * rng.weibull(2, count) * np.exp(-cause)).round(3) + 0.01,
        "died": (rng.random(count) < 0.8).astype(int),
    }
    return pd.DataFrame(values, ids, list(GENES)).round(3), pd.DataFrame(outcomes, ids)


def cohort_of(genes, labels, label="er", **reading):
    return read(genes, labels=labels, label=label, one_class=True, **reading)


def fit(out, **reading):
    cohort = cohort_of(*tumours(1), **reading)
    return oncozoo.fit(LinearBaseline(), cohort, out, folds=2, verbose=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return fit(tmp_path_factory.mktemp("run"))


def test_another_laboratorys_counts_are_scored_as_scikit_learn_would(run, tmp_path):
    genes, labels = tumours(2)
    counts = (2**genes).round().rename(columns=GENES).iloc[:, 20:]
    counts.iloc[:3, 5:] = np.nan
    labels["er"] = labels["er"].map({"positive": "ER+", "negative": "ER-"})
    labels["hospital"] = np.repeat(["north", "south"], 40)
    result = oncozoo.validate(run.folder, cohort_of(counts, labels, site="hospital"), tmp_path)
    scores, table = result.metrics, result.predictions
    assert (scores["samples"], scores["withheld"], sum(scores["reasons"].values())) == (80, 3, 3)
    assert table["p_positive"].isna().tolist() == [True] * 3 + [False] * 77
    truth, chance = table["label"][3:] == "positive", table["p_positive"][3:]
    assert scores["auc"]["value"] == pytest.approx(metrics.roc_auc_score(truth, chance))
    assert scores["brier"]["value"] == pytest.approx(metrics.brier_score_loss(truth, chance), 1e-3)
    assert scores["accuracy"]["value"] > 0.9
    # The run's entry is the linear baseline itself.
    assert scores["baselines"]["linear"]["log_loss"] == pytest.approx(scores["log_loss"], 1e-3)
    assert {site: each["samples"] for site, each in scores["sites"].items()} == {
        "north": 37,
        "south": 40,
    }
    (difference,) = scores["differences"].values()
    assert difference["absent"] == 20 and difference["median_shift"] > 50
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "It withheld 3 of 80 samples" in page and "ER+ as positive" in page
    assert not (tmp_path / "model").exists()


def test_a_cohort_of_one_class_has_an_accuracy_and_no_auc(run, tmp_path):
    genes, labels = tumours(3)
    scores = oncozoo.validate(run, cohort_of(genes[1::2], labels[1::2]), tmp_path).metrics
    assert scores["accuracy"]["value"] > 0.9 and scores["auc"]["value"] is None


@pytest.mark.parametrize(
    ("reading", "measure", "least"),
    [({"label": "dose"}, "r2", 0.7), ({"label": "died", "time": "years"}, "c_index", 0.7)],
)
def test_quantities_and_survival_are_scored(reading, measure, least, run, tmp_path):
    model, cohort = fit(tmp_path / "run", **reading).model, cohort_of(*tumours(4), **reading)
    result = oncozoo.validate(model, cohort, tmp_path / "outside")
    assert result.metrics[measure]["value"] > least and "linear baseline" in str(result)
    predicted = model.predict(cohort).select_dtypes("number")
    np.testing.assert_allclose(result.predictions[predicted.columns], predicted, 1e-5)
    with pytest.raises(InputError, match="predicts the classes negative, positive"):
        oncozoo.validate(run, cohort, tmp_path / "wrong")


def test_training_patients_are_refused_under_other_ids_genes_and_scale(run, tmp_path):
    (old, old_labels), (new, new_labels) = tumours(1), tumours(5)
    genes = pd.concat([old[:2], new], ignore_index=True).rename(index="X-{}".format)
    labels = pd.concat([old_labels[:2], new_labels]).set_axis(genes.index)
    cohort = cohort_of((2**genes).rename(columns=GENES), labels)
    for model in (run.folder, oncozoo.load(run.folder)):
        with pytest.raises(InputError, match=r"trained on 2 samples .*: X-0, X-1\."):
            oncozoo.validate(model, cohort, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_folder_that_holds_something_else_is_left_alone(run, tmp_path):
    cohort, before = cohort_of(*tumours(6)), (run.folder / "metrics.json").read_bytes()
    first = oncozoo.validate(run, cohort, tmp_path).metrics
    assert oncozoo.validate(run, cohort, tmp_path).metrics == first
    for out, align in [(run.folder, False), (tmp_path, True)]:
        with pytest.raises(InputError, match="give --out a new folder"):
            oncozoo.validate(run, cohort, out, align=align)
    assert (run.folder / "metrics.json").read_bytes() == before


def test_z_scores_are_withheld_until_they_are_aligned(run, tmp_path, monkeypatch, capsys):
    def call(*words):
        monkeypatch.setattr(sys, "argv", ["oncozoo", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    genes, labels = tumours(7)
    z = (genes - genes.mean()) / genes.std()
    z.to_csv("z.csv")
    labels["er"].str[0].to_csv("labels.csv")
    status, out, err = call("predict", run.folder, "--data", "z.csv")
    assert status == 2 and len(out.splitlines()) == 81 and "--align" in err
    status, _, err = call("predict", run.folder, "--data", "z.csv", "--align")
    assert status == 0 and "mix of patients" in err

    words = ["validate", run.folder, "--data", "z.csv", "--labels", "labels.csv", "--label", "er"]
    status, _, err = call(*words, "--out", "plain")
    assert status == 2 and "--rename n=negative" in err
    words += ["--rename", "n=negative", "--rename", "p=positive"]
    status, _, err = call(*words, "--out", "plain")
    assert status == 2 and "answered none of the 80 samples" in err
    assert "auc" not in json.loads((tmp_path / "plain" / "metrics.json").read_text())
    status, out, _ = call(*words, "--out", "aligned", "--align")
    aligned = oncozoo.Validation("aligned")
    assert status == 0 and "mix of patients" in out and aligned.metrics["accuracy"]["value"] > 0.9
    assert (tmp_path / "aligned" / "serving" / "1" / "saved_model.pb").is_file()
    alone = oncozoo.load("aligned").predict(z[4:5])["p_positive"][0]
    assert alone == pytest.approx(aligned.predictions["p_positive"][4], abs=1e-5)
    with pytest.raises(InputError, match="trained on 80 samples"):
        oncozoo.validate("aligned", cohort_of(*tumours(1)), "again")


def test_a_model_in_memory_is_scored_on_short_follow_up_and_on_one_patient(tmp_path):
    reading = {"label": "died", "time": "years"}
    model = oncozoo.train(LinearBaseline(), cohort_of(*tumours(1), **reading), verbose=False)
    genes, labels = tumours(8)
    early = labels.assign(
        died=labels["died"] * (labels["years"] < 1), years=labels["years"].clip(0, 1)
    )
    cohort = cohort_of(genes, early, **reading)
    scores = oncozoo.validate(model, cohort, tmp_path / "early").metrics
    assert scores["c_index"]["value"] > 0.7 and "linear" not in scores["baselines"]
    assert "could not be compared" in scores["notes"][0]
    alone = oncozoo.validate(model, cohort.take(np.arange(1)), tmp_path / "alone").metrics
    assert alone["c_index"]["value"] is None
