import cohorts
import numpy as np
import pandas as pd
import pytest
from bag_tools import regions
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import log_loss, roc_auc_score

import oncozoo
from oncozoo import models
from oncozoo.datasets import read
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.settings import Settings
from oncozoo.layers.perceptrons import Perceptrons
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import linear, trees
from oncozoo.models.auto.stacking import stacking_weights
from oncozoo.oracles.batched import Dense, Plan
from oncozoo.outcomes import Classes
from oncozoo.statistics.linear import Components


def test_the_trees_estimate_shares_as_a_classifier_does_when_a_class_is_absent(tmp_path):
    x = np.random.default_rng(0).normal(size=(400, 3)).astype("float32")
    y = np.array([0, 2, 3])[(x[:, 0] > -0.5).astype(int) + (x[:, 0] > 0.5)]
    rows = Rows.of(cohorts.of_arrays(y, table=x)).refolded(4, 0)
    shares = trees.of_classes(x, rows, Job(tmp_path)).keras(x).numpy()
    reference = ExtraTreesClassifier(min_samples_leaf=2, random_state=0).fit(x, y)
    assert not shares[:, 1].any() and shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert np.abs(shares[:, [0, 2, 3]] - reference.predict_proba(x)).mean() < 0.03


def test_one_layer_gives_the_mean_of_the_networks_that_keras_builds():
    rng, plan = np.random.default_rng(0), Plan([Dense(5, "relu"), Dense(3)])
    x, columns = rng.normal(size=(9, 6)).astype("float32"), [np.array([4, 0]), np.array([1, 5])]
    shapes = [(2, 5), (5,), (5, 3), (3,)]
    weights = [[[rng.normal(size=shape) for shape in shapes] for _ in range(3)] for _ in columns]
    groups = zip(columns, weights, strict=True)
    expected = [plan.model((2,), each)(x[:, at]) for at, group in groups for each in group]
    layer = Perceptrons.of(columns, weights, "softmax")
    np.testing.assert_allclose(layer(x), np.mean(expected, axis=0), atol=1e-6)


def test_a_ridge_model_on_components_is_that_on_the_wide_tables():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    tables = [(rng.normal(3, 1, (40, width)) + y[:, None] / 4).astype("f") for width in (90, 4)]
    rows, x = Rows.of(cohorts.of_arrays(y, table=tables[0])).refolded(4, 0), np.hstack(tables)
    model, evidence = linear.ridge([Components(table) for table in tables], [0.5, 2], rows)
    scaled = x * np.repeat(np.float32([0.5, 2]), [90, 4])
    direct = linear.averaged(lambda *a: {"": (slice(None), linear.ridge_path(*a))}, scaled, rows)[
        ""
    ]
    np.testing.assert_allclose(model.scores(x), direct[0].scores(scaled), atol=0.01)
    np.testing.assert_allclose(evidence, direct[1], atol=0.01)


@pytest.mark.parametrize(("genes", "shift", "least"), [(4, 1.5, 0.93), (400, 0.3, 0.93)])
def test_few_patients_are_enough_for_few_strong_genes_and_for_many_weak(
    genes, shift, least, tmp_path
):
    rng, y = np.random.default_rng(0), np.arange(280) % 2
    x = rng.normal(size=(280, 2000))
    x[:, :genes] += shift * y[:, None]
    study = Study(models.entry("auto"), Rows.of(cohorts.of_arrays(y, table=x)), Settings("auto"))
    assert roc_auc_score(y[80:], study.fold(np.arange(80, 280), tmp_path).prediction[:, 1]) > least


def test_on_noise_it_is_unsure(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(380, 1000)), np.arange(380) % 2
    study = Study(models.entry("auto"), Rows.of(cohorts.of_arrays(y, table=x)), Settings("auto"))
    assert (
        log_loss(y[80:], study.fold(np.arange(80, 380), tmp_path).prediction[:, 1])
        < np.log(2) + 0.05
    )


def test_a_patient_s_many_samples_do_not_count_as_many_patients():
    """Nine copies of each of 30 patients count as three."""
    y, even = np.arange(30) % 2, np.full(2, 0.5)
    evidence = np.random.default_rng(0).normal(size=(2, 30, 2))
    evidence[0, np.arange(30), y] += 1

    def weights(copies, groups):
        rows = evidence.repeat(copies, axis=1), np.zeros(2), y.repeat(copies)
        return stacking_weights(Classes.numbered(2), *rows, groups, even)

    assert weights(9, np.arange(270) // 9) == pytest.approx(weights(3, np.arange(90)), abs=1e-4)
    assert weights(9, np.arange(270) // 9) != pytest.approx(weights(9, np.arange(270)), abs=0.01)


def test_stacking_recovers_the_true_weights_and_drops_a_misleading_member():
    rng = np.random.default_rng(0)
    evidence, prior = rng.normal(size=(3, 6000, 2)), np.log([0.7, 0.3])
    chance = special.softmax(prior + np.tensordot([1.5, 0.4, -0.5], evidence, 1), axis=1)
    y = (rng.random(6000) < chance[:, 1]).astype(int)
    found = stacking_weights(
        Classes.numbered(2), evidence, prior, y, np.arange(6000), np.full(3, 1 / 3)
    )
    assert found == pytest.approx([1.4, 0.37, 0], abs=0.08)


def test_it_learns_what_no_linear_model_can_and_stays_calibrated(tmp_path):
    x = np.random.default_rng(0).normal(size=(600, 4))
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    rows = Rows.of(cohorts.of_arrays(y, table=x), {})
    fold = Study(models.entry("auto"), rows, Settings("auto", trials=4)).fold(
        np.arange(200), tmp_path
    )
    p, baseline = fold.prediction, fold.linear
    accuracy = np.mean(p.argmax(axis=1) == y[:200])
    assert accuracy > 0.85 and np.mean(baseline.argmax(axis=1) == y[:200]) < 0.65
    assert p.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


def test_no_saved_leaf_holds_the_class_of_a_single_patient(tmp_path):
    """Each patient is its own class, so a leaf of one patient would be certain."""
    patient = np.arange(60) // 5
    x = np.random.default_rng(0).normal(size=(12, 6))[patient].astype(np.float32)
    rows = Rows.of(cohorts.of_arrays(patient, groups=patient, rna=x)).refolded(4, 0)
    assert trees.of_classes(x, rows, Job(tmp_path)).keras.shares.numpy().max() <= 0.5


def test_a_model_of_single_tiles_calls_a_slide_malignant_if_a_third_of_it_is():
    x, y = np.random.default_rng(0).normal(size=(80, 1, 4)).astype("f"), np.arange(80) % 2
    x[:, 0, 0] += 5 * y
    labels = pd.DataFrame({"slide_id": [f"s{i}" for i in range(80)]})
    labels["label"] = np.array(["benign", "malignant"])[y]
    cohort = read({"slide": regions(x, labels["slide_id"])}, labels=labels, bags="slide")
    model = oncozoo.train("auto", cohort, trials=1, verbose=False)
    slides = [np.vstack([*x[:12:2], *x[1:7:2]]), np.vstack(x[:18:2])]
    answers = model.predict(regions(slides, ["mixed", "clear"])).set_index("sample")["prediction"]
    assert answers[["mixed", "clear"]].tolist() == ["malignant", "benign"]
