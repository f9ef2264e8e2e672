import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from oncozoo.layers.forest import Forest, merge_single_patient_leaves


@pytest.mark.parametrize("outputs", [1, 6])
def test_regressors_give_scikit_learns_predictions(outputs):
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 80, 9)).astype("float32")
    y = (x @ rng.normal(size=(9, outputs))).squeeze()
    forests = [
        (ExtraTreesRegressor(5, random_state=0).fit(x[:, columns], y), columns)
        for columns in (np.array([7, 1, 3]), np.arange(9))
    ]
    expected = np.mean([forest.predict(new[:, columns]) for forest, columns in forests], axis=0)
    np.testing.assert_allclose(Forest.of(forests)(new), expected.reshape(80, -1), atol=1e-5)


def test_no_leaf_holds_the_outcome_of_one_patient_with_several_rows():
    rng, patient = np.random.default_rng(0), np.arange(120) // 4
    x = (rng.normal(size=(30, 5))[patient] + rng.normal(0, 0.01, (120, 5))).astype("float32")
    outcomes = rng.normal(size=30)
    forest = ExtraTreesRegressor(10, min_samples_leaf=2, random_state=0).fit(x, outcomes[patient])

    def outcomes_in(layer):
        return np.isclose(layer.shares.numpy(), outcomes, rtol=1e-6).any(axis=0).sum()

    assert outcomes_in(Forest.of([(forest, np.arange(5))])) == 30
    merge_single_patient_leaves(forest, x, patient)
    layer = Forest.of([(forest, np.arange(5))])
    assert outcomes_in(layer) == 0
    np.testing.assert_allclose(layer(x)[:, 0], forest.predict(x), atol=1e-5)
    assert np.corrcoef(forest.predict(x), outcomes[patient])[0, 1] > 0.5
