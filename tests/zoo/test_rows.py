from types import SimpleNamespace

import cohorts
import numpy as np
import pytest

from oncozoo.datasets import Images, load
from oncozoo.layers.fusion import fuse
from oncozoo.learning.branches import fusion_weights, per_sample
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.storage.model import tile_rows


def numbered(number):
    return SimpleNamespace(tiles=lambda: iter([b"%d" % number]))


def tiled(seed, samples=24):
    """Each tile's encoding, and its bytes, is its own number."""
    rng = np.random.default_rng(seed)
    modalities, encoded = {}, {}
    for m in ("a", "b"):
        owners = np.repeat(np.arange(samples), rng.integers(0, 4, samples))
        numbers = np.arange(len(owners)) + 1
        own = [tuple(numbered(n) for n in numbers[owners == i]) for i in range(samples)]
        modalities[m], encoded[m] = Images(tuple(own)), (numbers[:, None].astype("float32"), owners)
    y, table = np.arange(samples) % 2, rng.normal(size=(samples, 2))
    cohort = cohorts.of_arrays(y, groups=rng.integers(9, size=samples), t=table, **modalities)
    return cohort, Rows.of(cohort, encoded), encoded


@pytest.mark.parametrize("seed", range(4))
def test_training_and_prediction_pair_tiles_alike(seed):
    cohort, rows, _ = tiled(seed)
    streamed = [
        [i, int(row["a"] or 0), int(row["b"] or 0)]
        for i in range(len(cohort))
        for row in tile_rows({m: cohort.modalities[m].pictures[i] for m in "ab"})
    ]
    assert np.c_[rows.owners, rows.encoded("a"), rows.encoded("b")].tolist() == streamed


@pytest.mark.parametrize("seed", range(4))
def test_a_branch_has_each_tile_once_and_inner_folds_keep_patients_whole(seed):
    cohort, rows, encoded = tiled(seed)
    rows = rows.refolded(3, seed)
    branch = rows.having("a")
    np.testing.assert_array_equal(branch.encoded("a"), encoded["a"][0])
    assert len(rows.having("t")) == len(cohort)
    assert np.ptp(np.bincount(rows.owners, rows.weights)) < 1e-9
    for own in (rows, branch):
        assert all(not set(own.groups[a]) & set(own.groups[b]) for a, b in own.folds)
    means = per_sample(rows, branch, branch.encoded("a"))[:, 0]
    np.testing.assert_array_equal(np.isfinite(means), cohort.modalities["a"].present)


def test_fusion_uses_the_branches_that_a_row_has():
    branches = np.tile([[[0.8, 0.2], [0.4, 0.6]]], (4, 1, 1))
    present = np.array([[1, 1], [1, 0], [0, 1], [0, 0]])
    found = fuse(branches, present, np.array([0.75, 0.25]))[:, 0]
    np.testing.assert_allclose(found, [0.7, 0.8, 0.4, 0.7], atol=1e-5)
    assert fuse(branches, present, np.array([1, 0]))[2, 0] == pytest.approx(0.4, abs=1e-5)


def test_the_fusion_weight_lands_on_the_optimum(tmp_path):
    """Each branch always says one class, so its best weight is that class's share."""
    y = np.repeat([0, 1], [30, 70])
    branches = {"a": np.eye(2)[np.zeros(100, int)], "b": np.eye(2)[np.ones(100, int)]}
    found = fusion_weights(Job(tmp_path), branches, y, "alo")
    assert found == pytest.approx({"a": 0.3, "b": 0.7}, abs=0.02)


def test_a_part_of_a_cohort_is_described_by_its_own_counts():
    notes = load("wdbc").take(np.arange(100)).notes
    assert notes[0] == "100 samples from 100 patients." and "569" not in "".join(notes[:3])
