import cohorts
import keras
import numpy as np
import pytest

from oncozoo.datasets import Images
from oncozoo.entry import make_head, pool
from oncozoo.layers.bags import MeanPooling, RowPerTile
from oncozoo.layers.fusion import fuse
from oncozoo.learning import inference
from oncozoo.learning.branches import fusion_weights
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Bags
from oncozoo.oracles.batched import CrossEntropy


def with_bags(seed, samples=24):
    """Rows with a table and two sets of bags, and those bags as lists. A tile is one number."""
    rng, modalities, bags, lists = np.random.default_rng(seed), {}, {}, {}
    for m in ("a", "b"):
        owners = np.repeat(np.arange(samples), rng.integers(0, 5, samples))
        numbers = np.arange(len(owners), dtype="float32") + 1
        lists[m] = [tuple(numbers[owners == i]) for i in range(samples)]
        modalities[m] = Images(tuple(lists[m]))
        bags[m] = Bags(numbers[:, None], owners, np.c_[numbers, -numbers].astype(int))
    y, table = np.arange(samples) % 2, rng.normal(size=(samples, 1))
    cohort = cohorts.of_arrays(y, groups=rng.integers(9, size=samples), t=table, **modalities)
    return Rows.of(cohort, bags), lists


@pytest.mark.parametrize("seed", range(4))
def test_a_row_is_a_sample_and_its_tiles_keep_its_patient_and_their_places(seed):
    rows, lists = with_bags(seed)
    order = np.random.default_rng(seed).permutation(24)[:20]
    rows, bags = rows.refolded(3, seed).take(order), [lists["a"][i] for i in order]
    tiles = rows.tiles("a")
    assert tiles.encoded()[:, 0].tolist() == [tile for bag in bags for tile in bag]
    np.testing.assert_array_equal(tiles.positions, tiles.encoded() * [1, -1])
    assert np.ptp(np.bincount(tiles.owners, tiles.weights, len(rows))[rows.present("a")]) < 1e-9
    for examples in (rows, tiles):
        assert all(not {*examples.groups[a]} & {*examples.groups[b]} for a, b in examples.folds)
    means = [np.mean(bag) if bag else np.nan for bag in bags]
    np.testing.assert_allclose(rows.table("a").values[:, 0], means)
    np.testing.assert_allclose(tiles.mean_by_row(tiles.encoded())[:, 0], means)
    sampled = rows.arrays(most_tiles=2, seed=seed)
    for row, bag in enumerate(bags):
        drawn = set(sampled["a"][sampled["a_owners"] == row, 0])
        assert drawn <= set(bag or [0]) and len(drawn) == np.clip(len(bag), 1, 2)


@pytest.mark.parametrize("seed", range(3))
def test_bags_pool_alike_whole_and_a_few_tiles_at_a_time(seed, monkeypatch):
    monkeypatch.setattr(inference, "MOST_TILES", 3)
    monkeypatch.setattr(inference, "MOST_ROWS", 10)
    rows, lists = with_bags(seed)
    inputs = rows.inputs()
    given = {name: inputs[name] for name in "abt"}
    paired, owners = RowPerTile("ab")(given, [inputs["a_owners"], inputs["b_owners"]])
    outputs = {
        "own bag": pool(inputs, "a", inputs["a"] ** 2) + inputs["t"],
        "paired": MeanPooling()([paired["a"] * paired["b"] + paired["t"], owners]),
    }
    head, table = make_head(inputs, outputs), rows.table("t").values[:, 0]
    bags = [(a or (0,), b or (0,)) for a, b in zip(lists["a"], lists["b"], strict=True)]
    products = [
        np.resize(a, max(len(a), len(b))) * np.resize(b, max(len(a), len(b))) for a, b in bags
    ]
    expected = {"own bag": [np.square(a) for a, _ in bags], "paired": products}
    for result in (inference.outputs(head, rows), head(inference.tensors(rows.arrays(), head))):
        for name, per_tile in expected.items():
            np.testing.assert_allclose(
                result[name][:, 0], table + list(map(np.mean, per_tile)), 1e-5
            )


def test_a_head_that_answers_for_single_tiles_is_refused():
    rows, _ = with_bags(0)
    inputs = rows.inputs()
    with pytest.raises(ValueError, match=r"oncozoo\.entry\.pool"):
        inference.outputs(make_head(inputs, {"x": keras.layers.Dense(1)(inputs["a"])}), rows)


def test_rows_of_one_inner_fold_are_still_validated_on_other_patients():
    rows = with_bags(0)[0].refolded(3, 0)
    subset = rows.take(rows.fold == 0)
    assert len(subset.folds) == 2
    assert all(not {*subset.groups[a]} & {*subset.groups[b]} for a, b in subset.folds)
    assert subset.can_hold_out and not rows.take(rows.groups == rows.groups[0]).can_hold_out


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
    found = fusion_weights(Job(tmp_path), branches, y, CrossEntropy(), "alo")
    assert found == pytest.approx({"a": 0.3, "b": 0.7}, abs=0.02)
