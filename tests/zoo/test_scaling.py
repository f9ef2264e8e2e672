"""Wild cells do not spoil scaling, and what is learned from a table is no patient's own."""

import numpy as np
import pytest

from oncozoo.datasets import Table
from oncozoo.preprocessing import checks, drift
from oncozoo.preprocessing.categories import common_categories
from oncozoo.preprocessing.scaling import column_statistics, log_floor, without_wild_cells
from oncozoo.preprocessing.tabular import scaler

SLIPS = {
    "-999": lambda x: -999,
    "9999": lambda x: 9999,
    "1e9": lambda x: 1e9,
    "3e38": lambda x: 3e38,
    "grams for kilograms": lambda x: 1000 * x,
    "several kinds": lambda x: np.array([-999, 9999, 1e9]),
}


def assert_ordinary(statistics, x):
    np.testing.assert_allclose(statistics.mean, np.nanmean(x, 0, float), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(statistics.deviation, np.nanstd(x.astype(float), 0), rtol=1e-9)


@pytest.mark.parametrize("slip", SLIPS)
@pytest.mark.parametrize("rows", [30, 200])
def test_wild_cells_count_as_missing_in_every_statistic(slip, rows):
    rng = np.random.default_rng(rows)
    kinds = [rng.normal(60, 10, rows), rng.normal(8, 1, rows), rng.integers(1, 5, rows)]
    clean = np.float32(kinds).T
    clean[5:8] = np.nan
    spoiled = clean.copy()
    for column in range(3):
        spoiled[:3, column], clean[:3, column] = SLIPS[slip](clean[:3, column]), np.nan
    assert_ordinary(column_statistics(spoiled), clean)
    assert log_floor(spoiled) == 0
    assert drift.profile(Table.of(spoiled)) == drift.profile(Table.of(clean))
    np.testing.assert_array_equal(scaler(spoiled)(clean), scaler(clean)(clean))


def test_a_code_among_mutations_is_wild_and_the_mutations_are_not():
    x = np.float32([1] * 5 + [0] * 192 + [-999] * 3)[:, None]
    assert_ordinary(column_statistics(x), x[:-3])


def test_ordinary_columns_keep_their_mean_and_deviation():
    rng, shape = np.random.default_rng(0), (200, 300)
    mutations = np.arange(200)[:, None] < rng.integers(2, 30, 300)
    counts = mutations * (rng.poisson(8, shape) + np.arange(200)[:, None] % 3)
    counts[:3] += 1
    two_groups = rng.normal(size=shape) + 100 * (np.arange(200) < 30)[:, None]
    for x in (rng.normal(size=shape), rng.exponential(size=shape), mutations, counts, two_groups):
        assert_ordinary(column_statistics(np.float32(x)), np.float32(x))


def test_a_long_tail_keeps_its_cells():
    x = np.random.default_rng(0).lognormal(0, 1, (200, 2000))
    assert np.isnan(without_wild_cells(x)).any(axis=0).mean() < 0.02


def test_a_code_does_not_set_the_floor_of_the_logarithm():
    counts = np.random.default_rng(0).lognormal(6, 1, (200, 20))
    counts[:3] = -999
    assert log_floor(counts) == 1


def test_one_unlogged_sample_does_not_make_a_wide_table_unlogged():
    x = np.random.default_rng(0).normal(9, 1, (40, 20_000)).astype("float32")
    x[0] = 2 ** x[0]
    assert log_floor(x) == 0


def test_wild_cells_in_training_do_not_blind_the_scale_check():
    logged = np.random.default_rng(0).normal(9, 1, (200, 12))
    spoiled = np.vstack([logged, np.full((3, 12), 9999)])
    check = checks.scale("rna", checks.bounds(drift.profile(Table.of(spoiled))), checks.PREPARE)
    assert check(np.float32(2**logged)).numpy().all()
    assert not check(np.float32(logged)).numpy().any()


@pytest.mark.parametrize("rows_each", [1, 4])
@pytest.mark.parametrize("others", [np.nan, 0])
@pytest.mark.parametrize("patients", [1, 2])
def test_a_column_of_one_or_two_patients_has_no_statistics(rows_each, others, patients):
    groups = np.arange(40 * rows_each) // rows_each
    values = np.random.default_rng(0).normal(700, 50, len(groups))
    x = np.where(groups < patients, values, others)[:, None]
    assert np.ravel(column_statistics(x, groups)).tolist() == [0, 0]
    assert drift.profile(Table.of(x), groups)["mean"] == []


def test_a_column_of_names_gives_no_category_even_if_its_rows_are_not_grouped():
    rows = np.arange(240)
    names = [f"name {i // 4}" if i < 100 else "unknown" for i in rows]
    stages = ["rare" if i < 3 else f"stage {i % 12}" for i in rows]
    categories = common_categories(np.array([names, stages], object).T, rows)
    assert [word for column, word in categories if column == 0] == ["unknown"]
    assert len([word for column, word in categories if column == 1]) == 13


def test_a_category_counts_patients_and_not_rows():
    words = np.array(["jane"] * 8 + ["pos"] * 12, object)[:, None]
    assert common_categories(words, np.arange(20) // 4) == [(0, "pos")]
