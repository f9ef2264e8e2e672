"""Which columns count as clinical, and normal scores."""

import cohorts
import numpy as np
import pytest
from scipy import stats

from oncozoo.datasets import Table
from oncozoo.entry import make_head
from oncozoo.learning.inference import outputs
from oncozoo.learning.rows import Rows
from oncozoo.models.auto.design import Design
from oncozoo.preprocessing.clinical import clinical_columns
from oncozoo.preprocessing.normal_scores import normal_scores
from oncozoo.preprocessing.tabular import Features

RNG = np.random.default_rng(0)
SHEET = np.c_[RNG.normal(60, 12, 90), RNG.integers(1, 4, 90), RNG.normal(2, 0.7, 90).round(1)]
WORDS = ["er=negative", "er=positive"]


def marked(assay):
    names = (*(f"g{i}" for i in range(assay.shape[1])), "age", "grade", "size")
    er = np.array(["negative", "positive"], object)[np.arange(90) % 2, None]
    table = Table(np.float32(np.c_[assay, SHEET]), names, er, ("er",))
    rows = Rows.of(cohorts.of_arrays(np.arange(90) % 2, table=table))
    features = Features.learn(rows, "table")
    return features.names[clinical_columns(features, rows)].tolist()


def test_a_narrow_table_is_all_clinical():
    assert marked(RNG.normal(size=(90, 1))) == ["g0", "age", "grade", "size", *WORDS]


@pytest.mark.parametrize("decimals", [2, 6])
def test_clinical_columns_are_told_from_genes_in_one_table(decimals):
    genes = RNG.normal(8, RNG.uniform(0.3, 2, 300), (90, 300)).round(decimals)
    assert marked(genes) == ["age", "grade", "size", *WORDS]


def test_mutations_are_not_clinical_for_being_whole_numbers():
    assert marked(RNG.random((90, 300)) < 0.2) == ["age", *WORDS]


def test_normal_scores_undo_skew_keep_order_and_give_zero_for_a_gap():
    rng = np.random.default_rng(1)
    x = np.c_[np.exp(2 * rng.normal(size=400)), rng.random(400) < 0.1, np.zeros(400)]
    z = np.float32((x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9))
    z[0] = np.nan
    mapped = normal_scores(z, np.arange(400))(z).numpy()
    assert not mapped[0].any() and not mapped[:, 2].any()
    np.testing.assert_allclose(mapped[1:, :2].std(axis=0), 1, atol=1e-3)
    assert abs(stats.skew(mapped[:, 0])) < 0.5 < 5 < stats.skew(x[:, 0])
    assert (np.diff(mapped[1:, 0][np.argsort(z[1:, 0])]) >= 0).all()


@pytest.mark.parametrize("samples_each", [1, 8])
def test_no_knot_is_the_value_of_one_patient(samples_each):
    z = np.float32(np.repeat(np.random.default_rng(2).normal(size=(12, 5)), samples_each, axis=0))
    knots = normal_scores(z, np.arange(len(z)) // samples_each).knots.numpy()
    assert np.abs(knots[:, None] - z).min() > 1e-4


def test_the_head_computes_the_columns_that_the_members_were_trained_on():
    y, rng = np.arange(60) % 3, np.random.default_rng(0)
    rna, sheet = cohorts.genes(y, rng, 1, width=50), cohorts.clinical(y, rng, 1)
    rows = Rows.of(cohorts.of_arrays(y, rna=cohorts.lacking(rna, y == 0), sheet=sheet))
    design, inputs = Design.learn(rows), rows.inputs()
    head = make_head(inputs, {"x": design.keras(inputs)})
    np.testing.assert_allclose(outputs(head, rows)["x"], design.x, atol=1e-5)
    np.testing.assert_allclose(design.x.mean(axis=0), 0, atol=1e-5)
    assert list(design.assays) == ["rna"] and design.is_clinical.sum() == 1 + 3 * 4
