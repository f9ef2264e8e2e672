"""Cohorts whose hospital or batch is known."""

from dataclasses import replace

import cohorts
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import oncozoo
from oncozoo import models
from oncozoo.evaluation import sites
from oncozoo.evaluation.nested import Study, outer_folds, over_folds
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import KINDS

SETTINGS = Settings("auto", folds=3)
QUICK = {"trials": 1, "verbose": False}


def in_batches(agreement, batches=4, patients=160):
    """The features show only the batch. Odd batches hold class 1, at the given share."""
    rng = np.random.default_rng(0)
    batch = np.arange(patients) % batches
    y = np.where(rng.random(patients) < agreement, batch % 2, 1 - batch % 2)
    x = rng.normal(size=(patients, 60)) + rng.normal(size=(batches, 60))[batch]
    names = np.array([f"<b>batch {number}" for number in batch], object)
    return replace(cohorts.of_arrays(y, rna=x), sites=names)


def checked(cohort):
    study = Study(models.entry("auto"), Rows.of(cohort), SETTINGS)
    tested = over_folds(cohort, outer_folds(cohort, SETTINGS), study.linear)
    in_order = tested.take(np.argsort(np.concatenate(outer_folds(cohort, SETTINGS))))
    return sites.check(cohort, SETTINGS, in_order, study.linear)


def test_a_class_that_nearly_coincides_with_the_batch_is_pointed_out(tmp_path):
    cohort = in_batches(0.95)
    run = oncozoo.fit("auto", cohort, tmp_path, folds=2, **QUICK)
    scores, verdict = run.metrics["sites"], run.metrics["verdict"]
    assert run.metrics["auc"]["value"] > 0.85 and scores["auc"]["value"] > 0.85
    assert scores["linear_held_out"]["auc"]["low"] < 0.5  # four batches may rank well by luck
    assert "The site alone predicts the outcome" in verdict
    assert (
        f"the linear baseline's AUC is {scores['linear_held_out']['auc']['value']:.3f}" in verdict
    )
    at_site = run.predictions[cohort.sites == "<b>batch 0"]
    accuracy = np.mean(at_site["label"] == at_site["prediction"])
    assert scores["each"]["<b>batch 0"]["accuracy"]["value"] == pytest.approx(accuracy)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "whole sites held out" in page and "&lt;b&gt;batch 3" in page and "<b>" not in page


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_site_that_predicts_the_outcome_is_held_out_unasked(kind):
    related, unrelated = (checked(cohorts.with_outcome(in_batches(x), kind)) for x in (0.95, 0.5))
    assert related.predicts_outcome and related.linear_held_out is not None
    assert not unrelated.predicts_outcome and unrelated.linear_held_out is None
    assert [site.samples for site in unrelated.each.values()] == [40] * 4


def test_two_batches_that_are_the_two_classes_leave_nothing_to_learn_across_them():
    scores = checked(in_batches(1, batches=2))
    assert scores.measures["auc"]["value"] == 1
    assert scores.linear_held_out["accuracy"]["value"] == 0
    assert all(site.measures["auc"]["value"] is None for site in scores.each.values())


def test_one_site_or_none_gives_no_scores_by_site():
    assert checked(in_batches(0.5, batches=1)) is None
    assert checked(replace(in_batches(0.5), sites=None)) is None


def test_three_sites_that_are_held_out_give_three_folds(tmp_path):
    cohort = replace(in_batches(0.6, batches=3, patients=90), hold_out_sites=True)
    run = oncozoo.fit("auto", cohort, tmp_path, **QUICK)
    table = run.predictions.assign(site=cohort.sites)
    assert table.groupby("site")["fold"].unique().map(list).sort_values().tolist() == [
        [0],
        [1],
        [2],
    ]
    assert "had seen none of its patients" in run.metrics["verdict"]
    for site, rows in table.groupby("site"):
        expected = roc_auc_score(rows["label"], rows["p_class 1"])
        assert run.metrics["sites"]["each"][site]["auc"]["value"] == pytest.approx(expected)
    assert "3 outer folds, by site" in (tmp_path / "report.html").read_text(encoding="utf-8")
