import cohorts
import numpy as np
from sklearn.feature_selection import f_classif

from oncozoo.datasets import Table
from oncozoo.entry import make_head
from oncozoo.evaluation.baselines import linear_baseline
from oncozoo.learning import linear
from oncozoo.learning.inference import tensors
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import Classes
from oncozoo.preprocessing.tabular import Features


def rows_of(table):
    count = len(table if isinstance(table, np.ndarray) else table.values)
    return Rows.of(cohorts.of_arrays(np.arange(count) % 2, table=table), {})


def in_model(features, rows):
    inputs = rows.inputs()
    model = make_head(inputs, {"x": features.keras(inputs)})
    found = model(tensors(rows.arrays(), model))["x"].numpy()
    np.testing.assert_array_equal(found, features.transform(rows))
    return found


def test_gaps_take_the_mean_and_a_constant_column_is_ignored():
    training = np.array([[1, 5, np.nan], [3, 5, np.nan], [np.nan, 5, np.nan], [np.inf, 5, np.nan]])
    features = Features.learn(rows_of(np.tile(training, (3, 1))), "table")
    new = np.array([[4, 1e9, 1], [np.nan, 6, 2], [-np.inf, 0, 0], [1e30, 0, 0]])
    assert in_model(features, rows_of(new)).tolist() == [[2], [0], [0], [5]]


def test_a_table_with_nothing_that_varies_gives_zeros():
    features = Features.learn(rows_of(np.ones((6, 3))), "table")
    assert in_model(features, rows_of(np.full((2, 3), 9.0))).tolist() == [[0], [0]]


def test_an_unlogged_table_gives_the_features_of_its_logarithm():
    logged = np.random.default_rng(0).normal(9, 1, (50, 20))
    found = [in_model(Features.learn(r, "table"), r) for r in map(rows_of, (logged, 2**logged))]
    np.testing.assert_allclose(found[0], (logged - logged.mean(0)) / logged.std(0), atol=1e-4)
    np.testing.assert_allclose(found[1], found[0], atol=1e-3)


def test_text_ignores_case_and_keeps_no_rare_category():
    def text(*words):
        column = np.array(words, object)[:, None]
        return rows_of(Table(np.empty((len(words), 0), "float32"), (), column, ("er",)))

    features = Features.learn(text("Pos", "pos", "POS ", "neg", "neg", "neg", "Jane", ""), "table")
    assert features.names.tolist() == ["er=neg", "er=pos"]
    found = in_model(features, text("pOs", "", "unseen"))
    yes, no = (4 / 3) ** 0.5, -((3 / 4) ** 0.5)
    np.testing.assert_allclose(found, [[no, yes], [0, 0], [no, no]], atol=1e-6)


def test_a_wide_table_of_noise_does_not_drown_the_baseline():
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    tables = {
        "few": rng.normal(size=(160, 2)) + 2 * y[:, None],
        "many": rng.normal(size=(160, 4000)),
    }
    rows = Rows.of(cohorts.of_arrays(y, **tables), {})
    p = linear_baseline(rows.take(slice(80)).refolded(3, 0), rows.take(slice(80, None)))
    assert np.mean(p.argmax(axis=1) == y[80:]) > 0.85


def test_unrelated_cohorts_each_get_a_baseline_with_their_own_class_shares():
    rng, first = np.random.default_rng(0), np.arange(200) % 2 == 0
    y = np.where(rng.random(200) < 0.85, first, ~first).astype(int)
    a, b = rng.normal(size=(2, 200, 3))
    a[~first], b[first] = np.nan, np.nan
    rows = Rows.of(cohorts.of_arrays(y, a=a, b=b), {})
    p = linear_baseline(rows.take(slice(140)).refolded(3, 0), rows.take(slice(140, None)))
    assert p.argmax(axis=1).tolist() == first[140:].astype(int).tolist()


def test_genes_rank_as_by_anova():
    rng = np.random.default_rng(1)
    x, y = rng.normal(1, 2, size=(40, 30)), np.arange(40) % 3
    assert (
        Classes.numbered(3).best_features(x, y, 30).tolist()
        == np.argsort(-f_classif(x, y)[0]).tolist()
    )


def test_folds_side_by_side_give_the_model_of_one_thread(monkeypatch):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(90, 20)).astype("float32"), np.arange(90) % 3
    x[:, :3] += np.eye(3)[y]
    rows, found = Rows.of(cohorts.of_arrays(y, table=x)).refolded(3, 0), []
    for cells in (0, np.inf):
        monkeypatch.setattr("oncozoo.oracles.threads.CELLS", cells)
        found.append(linear.tune(x, rows))
    np.testing.assert_array_equal(found[0].held_out, found[1].held_out)
    assert found[0].loss < np.log(3)
