"""The layers in front of a head, against known values."""

import cohorts
import numpy as np
import pytest
import tensorflow as tf
from scipy.stats import rankdata

from oncozoo.datasets import Table
from oncozoo.layers.categories import Spelling, category_key
from oncozoo.layers.expression import Ranks
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.categories import common_categories
from oncozoo.preprocessing.expression import assay_columns, learn_factors
from oncozoo.preprocessing.intake import Intake


def ranks_among_all(width):
    marks = {"is_gene": np.ones(width, int), "is_flat": np.zeros(width, int)}
    return Ranks.holding({"reference": np.arange(width), **marks})


def roles(table):
    rows = Rows.of(cohorts.of_arrays(np.arange(len(table.values)) % 2, rna=table))
    return set(Intake.learn(rows).layers["rna"])


@pytest.mark.parametrize("seed", range(3))
def test_ranks_are_scipys_with_ties_in_the_middle(seed):
    counts = np.random.default_rng(seed).poisson(np.arange(200) / 20, (5, 200)).astype("f")
    ranks, _ = ranks_among_all(200)(counts)
    np.testing.assert_allclose(ranks, np.floor(rankdata(counts, axis=1) - 0.5) / 200, atol=1e-6)


def test_absent_faint_genes_leave_the_other_ranks_as_they_were():
    x = np.tile(np.arange(100, dtype="f"), (3, 1))
    x[1, :40], x[2] = np.nan, -x[2]
    ranks, agreement = ranks_among_all(100)(x)
    np.testing.assert_array_equal(ranks[1, 40:], ranks[0, 40:])
    assert np.isnan(ranks[1, :40]).all()
    np.testing.assert_allclose(agreement[:, 0], [1, 1, -1], atol=1e-5)


def test_only_expression_with_levels_is_ranked():
    rng = np.random.default_rng(0)
    logged = rng.uniform(2, 12, 200) + (noise := rng.normal(size=(60, 200)))
    assert roles(Table.of(logged)) == {"ranks", "factors"}
    assert roles(Table.of(rng.poisson(2**logged * rng.uniform(0.2, 5, (60, 1))))) >= {"ranks"}
    assert roles(Table.of(noise)) == {"factors"}  # z-scores
    assert roles(Table.of(1 / (1 + np.exp(7 - logged)))) == {"factors"}  # methylation
    assert roles(Table.of(logged[:, :30])) == set()  # a panel
    assert roles(Table.of(noise > 1.5)) == set()  # mutations
    in_many_units = 10 ** rng.uniform(-4, 6, 200) * (1 + noise / 10)
    assert "ranks" not in roles(Table.of(in_many_units))


@pytest.mark.parametrize("as_counts", [False, True])
def test_clinical_columns_among_genes_are_left_alone(as_counts):
    rng = np.random.default_rng(0)
    logged = rng.uniform(2, 12, 100) + rng.normal(size=(60, 100))
    x = np.c_[rng.integers(30, 80, 60), (2**logged).round() if as_counts else logged]
    table = Table.of(x, ("age", *(f"probe{i}" for i in range(100))))
    assert assay_columns(table).tolist() == [False] + [True] * 100
    rows = Rows.of(cohorts.of_arrays(np.arange(60) % 2, rna=table))
    prepared = Intake.learn(rows).prepare(rows).table("rna").values
    assert (prepared[:, 0] == x[:, 0]).all() and prepared[:, 1:].max() <= 1


def test_absent_genes_get_their_conditional_mean():
    rng = np.random.default_rng(0)
    x = np.float32(
        rng.normal(size=(300, 3)) @ rng.normal(size=(3, 90)) + rng.normal(size=(300, 90))
    )
    layer = learn_factors(x[1:], np.arange(299), np.ones(90, bool), None)
    mean, deviation, loadings, noise = (
        getattr(layer, name).numpy() for name in ("mean", "deviation", "loadings", "noise")
    )
    covariance, z = loadings @ loadings.T + np.diag(noise), (x[0] - mean) / deviation
    expected = covariance[:30, 30:] @ np.linalg.solve(covariance[30:, 30:], z[30:])
    filled = layer(np.r_[np.full(30, np.nan, "f"), x[0, 30:]][None])[0].numpy()[0]
    np.testing.assert_allclose(filled[:30], mean[:30] + deviation[:30] * expected, atol=1e-3)
    np.testing.assert_array_equal(filled[30:], x[0, 30:])


def test_no_factor_is_one_patients_profile():
    x = np.random.default_rng(0).normal(size=(40, 500)).astype("f")
    x[0] *= 4
    loadings = learn_factors(x, np.arange(40), np.ones(500, bool), None).loadings.numpy()
    cosines = x[0] @ loadings / np.linalg.norm(x[0]) / (np.linalg.norm(loadings, axis=0) + 1e-9)
    assert np.abs(cosines).max() < 0.5


def test_spellings_of_one_category_share_a_key_and_no_others_do():
    categories = [
        ["Stage IV", "IV", "stage_4", " 4", "STAGE IV."],
        ["Stage IIA", "IIa", "2A"],
        ["II", "Grade 2", "G2"],
        ["Male", "M", "m."],
        ["Positive", "Positive.", "pos", "+"],
        ["Negative", "-"],
        ["post-menopausal", "Postmenopausal", "post menopausal"],
        *([word] for word in ("A+", "A-", "1-2", "12", "1.2", "<5", ">5", "T2", "N2", "stage")),
    ]
    keys = [set(category_key(tf.constant(words)).numpy()) for words in categories]
    assert all(len(key) == 1 for key in keys)
    assert len(set.union(*keys)) == len(categories)


def test_an_exact_spelling_wins_and_unknown_words_are_marked():
    text = tf.constant([["POS", "m"], ["positive", "x"], ["m", ""]])
    respelled, unknown = Spelling([0, 0, 1], ["pos", "positive", "Male"])(text)
    assert respelled.numpy().tolist() == [[b"pos", b"Male"], [b"positive", b"x"], [b"m", b""]]
    assert unknown.numpy().tolist() == [[0, 0], [0, 1], [1, 0]]


def test_empty_text_is_no_category():
    text = np.array([["F"], ["M"], [""]] * 20, object)
    assert common_categories(text, np.arange(60)) == [(0, "f"), (0, "m")]
