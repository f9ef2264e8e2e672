import cohorts
import numpy as np
import pandas as pd
import pytest

import oncozoo
from oncozoo import models
from oncozoo.datasets import Table
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.models.aifsdl_pcd.genes import useful_count


def test_pure_noise_scores_chance(tmp_path):
    """Choosing genes before the split scores above 0.8 on such a table."""
    x, y = np.random.default_rng(0).normal(size=(200, 2000)), np.arange(200) % 2
    metrics = oncozoo.fit("aifsdl_pcd", cohorts.of_arrays(y, table=x), tmp_path, trials=8).metrics
    assert 0.38 < metrics["accuracy"]["value"] < 0.62 and 0.38 < metrics["auc"]["value"] < 0.62
    assert "no better than chance" in metrics["verdict"]


@pytest.mark.parametrize("selector", ["ciwo", "beosa"])
def test_selection_finds_the_planted_genes_within_its_cap(selector, tmp_path):
    x, y = np.random.default_rng(0).normal(size=(80, 1200)), np.arange(80) % 2
    x[:, [7, 500, 1100]] += 2 * y[:, None]
    rows = Rows.of(cohorts.of_arrays(y, table=x), {})
    entry = models.entry("aifsdl_pcd", selector=selector, masks=60, max_genes=9)
    job = Study(entry, rows, Settings("aifsdl_pcd", trials=1)).learn(rows, tmp_path).job
    chosen = set(job.record.chosen["table"])
    assert {"f7", "f500", "f1100"} <= chosen and len(chosen) <= 9


@pytest.mark.slow
def test_the_prostate_cohort_scores_near_its_baseline(shared, tmp_path):
    metrics = oncozoo.fit("aifsdl_pcd", "prostate_singh", tmp_path).metrics
    assert 0.88 < metrics["accuracy"]["value"] < 0.97 and metrics["auc"]["value"] > 0.93


def test_a_table_that_gave_no_gene_is_still_an_input(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    cohort = cohorts.of_arrays(
        y, rna=rng.normal(size=(40, 3)) + 4 * y[:, None], flat=np.ones((40, 2))
    )
    options = {"masks": 5, "max_genes": 1}
    run = oncozoo.fit("aifsdl_pcd", cohort, tmp_path, trials=1, folds=2, options=options)
    assert list(run.details["final"]["chosen"]) == ["rna"]
    assert set(run.model.keras.input) == {"rna", "flat"} and len(run.model.predict(cohort)) == 40


def test_selection_on_a_large_cohort_sees_a_sample_and_keeps_its_folds(tmp_path, monkeypatch):
    from oncozoo.learning import job

    def select(x, y, folds, *args, **kwargs):
        assert len(x) == job.SEARCH_ROWS and (y == x[:, 0] % 2).all()
        assert [set(x[b, 0] % 3) for _, b in folds] == [{0}, {1}, {2}]
        assert [set(x[a, 0] % 3) for a, _ in folds] == [{1, 2}, {0, 2}, {0, 1}]
        return real(x, y, folds, *args, **kwargs)

    real, rows = job.select_features, np.arange(9000)
    monkeypatch.setattr(job, "select_features", select)
    folds = [(rows[rows % 3 != k], rows[rows % 3 == k]) for k in range(3)]
    mask = job.Job(tmp_path).select("genes", np.c_[rows, rows % 2], rows % 2, folds, "ciwo", 3)
    assert mask.tolist() == [False, True]


@pytest.mark.parametrize("kind", ["survival", "quantity"])
def test_clinical_columns_bypass_selection_and_the_head_scales_as_training_did(kind, tmp_path):
    """A hundred genes each rank above age, which tells what none of them does."""
    rng = np.random.default_rng(0)
    program, age = rng.integers(2, size=(2, 500))
    rna = 3 * program[:, None] + rng.normal(size=(500, 100))
    sheet = np.column_stack([age, rng.normal(size=500)])
    cohort = cohorts.with_outcome(cohorts.of_arrays(2 * program + age, rna=rna, sheet=sheet), kind)
    rows, entry = Rows.of(cohort), models.entry("aifsdl_pcd", masks=20, max_genes=30)
    fold = Study(entry, rows, Settings("aifsdl_pcd", trials=4)).fold(np.arange(200), tmp_path)
    assert fold.record.chosen["sheet"] == ["f0", "f1"] and len(fold.record.chosen["rna"]) <= 30
    assert np.corrcoef(fold.prediction[:, 0], (2 * program + age)[:200])[0, 1] > 0.95


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "loss"), [("survival", "integrated_brier"), ("quantity", "rmse")])
def test_oracles_are_compared_by_the_outcomes_loss(kind, loss, tmp_path):
    cohort = cohorts.with_outcome(cohorts.for_entry("aifsdl_pcd", tmp_path, 200), kind)
    quick = {"repeats": 2, "trials": 2, "folds": 2, "options": {"masks": 5}, "verbose": False}
    scores = oncozoo.compare("aifsdl_pcd", cohort, ["alo"], tmp_path, **quick).scores
    assert scores["oracle"].tolist() == ["alo", "alo", "random", "random"]
    # Knowing nothing gives about 0.2, and the values' deviation of 17.
    assert scores[loss].between(0, {"survival": 0.2, "quantity": 17}[kind]).all()


@pytest.mark.parametrize(
    ("planted", "shift", "allowed"), [(5, 1, (10, 30)), (600, 0.2, (300, 1000))]
)
def test_as_many_genes_are_offered_as_hold_signal(planted, shift, allowed):
    y, x = np.arange(400) % 2, np.random.default_rng(0).normal(size=(400, 3000)).astype("f")
    x[:, :planted] += shift * y[:, None]
    rows = Rows.of(cohorts.of_arrays(y, rna=x)).refolded(3, 0)
    assert useful_count(x, np.arange(3000), rows) in allowed


def test_the_paper_averages_a_gene_s_repeats():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    x = rng.normal(size=(60, 4)) + np.outer(y, [2, 0, 2, 0])
    cohort = cohorts.of_arrays(y, rna=Table.of(x, ("TP53", "MYC", "TP53.1", "AC01.2")))
    options = {"masks": 7, "max_genes": 1}
    model = oncozoo.train(
        "aifsdl_pcd", cohort, paper=True, trials=1, options=options, verbose=False
    )
    assert model.inputs["rna"]["features"] == ["TP53", "TP53.1"]
    opposed = x.mean(axis=0)[[0, 2]] + x.std(axis=0)[[0, 2]] * np.array([[0, 0], [1, -1], [1, 1]])
    p = model.predict(pd.DataFrame(opposed, columns=["TP53", "TP53.1"]))["p_class 1"]
    assert p[0] == pytest.approx(p[1], abs=1e-4) and p[2] > p[0] + 0.1
