"""Measured outcomes through `auto`."""

from dataclasses import replace

import cohorts
import numpy as np
import pytest
import tensorflow as tf
from sklearn.metrics import r2_score

import oncozoo
from oncozoo.outcomes import Quantity

QUICK = {"trials": 1, "verbose": False}


def simulated(samples, seed=0, noise=1.0, columns=40):
    """A cohort in units far from zero. Its label is partly linear in the features, partly not."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(samples, columns))
    values = 500 + 20 * (x[:, 0] - x[:, 1] + np.abs(x[:, 2]) + noise * rng.normal(size=samples))
    return replace(cohorts.of_arrays(np.zeros(samples, int), rna=x), labels=values, classes=())


def test_predictions_are_in_the_labels_units_and_intervals_hold_nine_in_ten():
    new = simulated(3000, seed=1)
    answers = oncozoo.train("auto", simulated(800), **QUICK).predict(new)
    assert list(answers)[:4] == ["sample", "prediction", "low", "high"]
    assert r2_score(new.labels, answers["prediction"]) > 0.58  # the truth explains 0.70
    assert 0.87 < np.mean((answers["low"] <= new.labels) & (new.labels <= answers["high"])) < 0.93


def test_a_run_is_scored_and_served(tmp_path):
    cohort = simulated(80, noise=0.1, columns=4)
    run = oncozoo.fit("auto", cohort, tmp_path, folds=2, **QUICK)
    assert list(run.metrics)[:3] == ["r2", "pearson", "mae"]
    expected = r2_score(run.predictions["label"], run.predictions["prediction"])
    assert run.metrics["r2"]["value"] == pytest.approx(expected, abs=1e-4) and expected > 0.7
    serve = tf.saved_model.load(str(tmp_path / "serving" / "1")).signatures["serving_default"]
    served = serve(rna=cohort.modalities["rna"].values)
    answers = oncozoo.load(tmp_path).predict(cohort)
    for column in ("prediction", "low", "high"):
        np.testing.assert_allclose(served[column], answers[column], rtol=1e-5)


@pytest.mark.parametrize("scale", [0.0, 0.2, 1.0, 5.0])
def test_calibration_undoes_a_wrong_scale_and_leaves_an_interval(scale):
    truth = np.random.default_rng(0).normal(7, 2, 200)
    outcome = Quantity().fitted(truth)
    scores = scale * outcome.targets(truth)[:, None] + 3
    value, low, high = outcome.calibrated(scores, outcome.targets(truth)).finish(scores).T
    np.testing.assert_allclose(value, truth if scale else truth.mean(), atol=0.01)
    assert (low < value).all() and (value < high).all()
