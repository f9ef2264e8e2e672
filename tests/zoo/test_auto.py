import cohorts
import numpy as np
import pytest
from scipy import special
from sklearn.ensemble import ExtraTreesClassifier

from oncozoo import models
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.settings import Settings
from oncozoo.layers.forest import Forest
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import members
from oncozoo.models.auto.stacking import stacking_weights
from oncozoo.outcomes import Classes


def test_the_forest_layer_matches_scikit_learn_when_a_class_is_absent():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 7)).astype("float32"), rng.choice([0, 2, 3], 100)
    columns = [np.array([5, 1, 2]), np.array([0, 6])]
    forests = [(ExtraTreesClassifier(5, random_state=0).fit(x[:100, c], y), c) for c in columns]
    expected = np.mean([forest.predict_proba(x[:, c]) for forest, c in forests], axis=0)
    np.testing.assert_allclose(Forest.of(forests, 4)(x), np.insert(expected, 1, 0, 1), atol=1e-6)


def test_stacking_recovers_the_true_weights_and_drops_a_misleading_member():
    rng = np.random.default_rng(0)
    evidence, prior = rng.normal(size=(3, 6000, 2)), np.log([0.7, 0.3])
    chance = special.softmax(prior + np.tensordot([1.5, 0.4, -0.5], evidence, 1), axis=1)
    y = (rng.random(6000) < chance[:, 1]).astype(int)
    found = stacking_weights(Classes.numbered(2), evidence, prior, y, np.full(3, 1 / 3))
    assert found == pytest.approx([1.4, 0.37, 0], abs=0.08)


def test_it_learns_what_no_linear_model_can_and_stays_calibrated(tmp_path):
    x = np.random.default_rng(0).normal(size=(600, 4))
    y = (x[:, 0] * x[:, 1] > 0).astype(int)
    rows = Rows.of(cohorts.of_arrays(y, table=x), {})
    fold = Study(models.entry("auto"), rows, Settings("auto", trials=4)).fold(
        np.arange(200), tmp_path
    )
    p, linear = fold.prediction, fold.linear
    accuracy = np.mean(p.argmax(axis=1) == y[:200])
    assert accuracy > 0.85 and np.mean(linear.argmax(axis=1) == y[:200]) < 0.65
    assert p.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


def test_no_saved_leaf_holds_the_class_of_a_single_patient(tmp_path):
    """Each patient is its own class, so a leaf of one patient would be certain."""
    patient = np.arange(60) // 5
    x = np.random.default_rng(0).normal(size=(12, 6))[patient].astype(np.float32)
    rows = Rows.of(cohorts.of_arrays(patient, groups=patient, rna=x)).refolded(4, 0)
    assert members.trees(x, rows, Job(tmp_path)).keras.shares.numpy().max() <= 0.5
