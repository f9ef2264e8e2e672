"""mRMR, imputation, discretisation, PCA and sequences, against plain references."""

import numpy as np
import pytest
import tensorflow as tf
from sklearn.decomposition import PCA
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import KBinsDiscretizer

from oncozoo.layers.genes import AsSteps, Discretise, NeighbourFill, Project
from oncozoo.learning.sequences import InSteps, OneValuePerStep
from oncozoo.oracles.batched import Batch, Conv1D, Dense, Plan
from oncozoo.preprocessing.imputation import nearest_genes
from oncozoo.preprocessing.mrmr import Information, levels, mrmr
from oncozoo.preprocessing.pca import principal_axes

NAN = np.nan


def plain_information(a, b):
    joint = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(joint, (a, b), 1 / len(a))
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return sum(p * np.log(p / q) for p, q in zip(joint.flat, independent.flat, strict=True) if p)


def plain_mrmr(codes, y, count):
    picks = []

    def score(j):
        shared = [plain_information(codes[:, j], codes[:, i]) for i in picks]
        return round(plain_information(codes[:, j], y) - np.mean(shared or 0), 10)

    while len(picks) < count:
        picks.append(max((j for j in range(codes.shape[1]) if j not in picks), key=score))
    return picks


@pytest.mark.parametrize(("rows", "kinds", "classes"), [(7, 2, 2), (64, 3, 2), (150, 5, 4)])
def test_mrmr_picks_what_a_plain_loop_picks(rows, kinds, classes):
    rng = np.random.default_rng(rows)
    y = rng.integers(classes, size=rows)
    codes = rng.integers(kinds, size=(rows, 30))
    codes[:, :9] = np.where(rng.random((rows, 9)) < 0.5, y[:, None] % kinds, codes[:, :9])
    codes[:, 20], codes[:, 21] = codes[:, 3], 0  # a twin, and a constant
    expected = [mutual_info_score(column, y) for column in codes.T]
    np.testing.assert_allclose(Information(codes)(y), expected, atol=1e-12)
    assert mrmr(codes, y, 12).tolist() == plain_mrmr(codes, y, 12)
    assert sorted(mrmr(codes, y, 99)) == list(range(30))


def test_mrmr_takes_a_measured_target_by_its_thirds():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(300, 40))
    y = np.exp(3 * (z[:, 7] - z[:, 21]))
    codes = levels(z)[0]
    thirds = KBinsDiscretizer(3, encode="ordinal").fit_transform(y[:, None])[:, 0].astype(int)
    assert mrmr(codes, y, 6).tolist() == plain_mrmr(codes, thirds, 6)
    assert sorted(mrmr(codes, y, 2)) == [7, 21]


def test_few_values_keep_their_levels_and_many_are_cut():
    calls = [-1.5, -0.2, 0.9, 2.5, NAN, -0.2, 3.0]
    measured = [-2.0, -0.9, 0.1, 0.5, NAN, 0.99, 1.2]
    codes, cut = levels(np.array([calls, measured, [NAN] * 7], "float32").T)
    assert codes.T.tolist() == [[0, 1, 2, 3, 1, 1, 4], [0, 1, 1, 1, 1, 1, 2], [0] * 7]
    assert cut.tolist() == [False, True, False]


def test_discretisation_passes_gradients_straight_through():
    z = tf.constant([[-1.2, -1.2], [0.7, 0.7], [3.0, 3.0]])
    with tf.GradientTape() as tape:
        tape.watch(z)
        actual = Discretise.holding({"cut": np.array([1, 0])})(z)
    np.testing.assert_allclose(actual, [[-1, -1.2], [0, 0.7], [1, 3]])
    np.testing.assert_array_equal(tape.gradient(actual, z), 1)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_a_gap_is_filled_as_by_a_plain_loop(missing):
    rng = np.random.default_rng(0)
    z = (0.8 * rng.normal(size=(70, 1)) + 0.5 * rng.normal(size=(70, 15))).astype("float32")
    training, new = z[:60], z[60:]
    training[rng.random(training.shape) < missing] = NAN
    new[rng.random(new.shape) < 0.3] = new[0] = NAN
    columns = np.array([9, 2, 14])
    actual = NeighbourFill.holding(nearest_genes(training, columns, 4))(new)
    expected = new[:, columns]
    for i, j in np.argwhere(np.isnan(expected)):
        distance = np.sqrt(np.nanmean((training - training[:, columns[j], None]) ** 2, axis=0))
        near = [g for g in np.argsort(distance)[1:5] if not np.isnan(new[i, g])]
        expected[i, j] = np.average(new[i, near], weights=1 / distance[near]) if near else 0
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_an_opposite_gene_fills_nothing():
    gene = np.random.default_rng(0).normal(size=(50, 1)).astype("float32")
    fill = NeighbourFill.holding(nearest_genes(gene * np.float32([1, -1]), np.arange(2)))
    assert fill(np.float32([[NAN, 2]])).numpy().tolist() == [[0, 2]]


@pytest.mark.parametrize("shape", [(40, 9), (12, 60)])
def test_components_match_scikit_learn(shape):
    x, new = np.random.default_rng(1).normal(3, 1, (2, *shape)).astype("float32")
    actual = Project.holding(principal_axes(x, 5))(new)
    np.testing.assert_allclose(actual, PCA(5).fit(x).transform(new), atol=1e-3)
    assert principal_axes(x, 405)["axes"].shape[1] == min(shape[0] - 1, shape[1])
    assert principal_axes(0 * x, 405)["axes"].shape == (shape[1], 1)


def test_a_vector_becomes_a_sequence():
    x = np.float32([[1, 2, 3, 4, 5]])
    assert AsSteps(3)(x).numpy().tolist() == [[[1], [2], [3]]]
    assert AsSteps(4, 2)(x).numpy().tolist() == [[[1, 2, 3, 0, 0], [0, 0, 0, 4, 0]]]


@pytest.mark.parametrize(
    ("layers", "widths"),
    [
        (lambda i: [InSteps(2 + 3 * i, 3)], [7]),
        (lambda i: [OneValuePerStep(None), Conv1D(3 + i, 15, 2)], [1, 16, 37]),
        (lambda i: [OneValuePerStep(30), Conv1D(3 + i, 11), Conv1D(2, 2, 3)], [37]),
    ],
)
def test_the_batched_form_matches_keras(layers, widths):
    plans = [Plan([*layers(i), Dense(3)], 0.01, epochs=2) for i in range(2)]
    for width in widths:
        x = np.random.default_rng(0).normal(size=(9, width)).astype("float32")
        batch = Batch(plans, x, np.arange(9) % 3, [np.arange(9)])
        batch.train()
        for c, (actual,) in batch.predict([np.arange(9)]).items():
            expected = plans[c].model((width,), batch.weights(c, 0))(x)
            np.testing.assert_allclose(actual, expected, atol=1e-5)
