"""The logistic solvers against scikit-learn's."""

import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from oncozoo.statistics.logistic import Lasso, Ridge


@pytest.fixture(autouse=True)
def without_smoothing(monkeypatch):
    monkeypatch.setattr("oncozoo.statistics.logistic.SMOOTHING", 0)


def cohort(rows, columns, classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).astype(np.float32)
    y = (x[:, :classes] + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    return x, y, rng.uniform(0.5, 1.5, rows)


@pytest.mark.parametrize(
    "shape", [(300, 10, 2), (300, 10, 3), (120, 400, 2), (120, 400, 3), (720, 710, 2)], ids=str
)
def test_ridge_gives_scikit_learns_probabilities(shape):
    x, y, weights = cohort(*shape)
    classes, penalty = shape[2], 0.003
    strength = penalty * x.var(axis=0).sum() * weights.sum()
    # For two classes scikit-learn has one column, which is the difference of our two.
    reference = LogisticRegression(C=(2 if classes == 2 else 1) / strength, tol=1e-8)
    expected = reference.fit(x.astype(float), y, weights).predict_proba(x)
    scores = Ridge(x, y, classes, weights).fit(penalty).scores(x)
    np.testing.assert_allclose(special.softmax(scores, axis=1), expected, atol=0.002)


@pytest.mark.parametrize("shape", [(200, 50, 2), (90, 8, 3), (90, 300, 3)], ids=str)
def test_lasso_meets_the_conditions_of_its_optimum(shape):
    x, y, weights = cohort(*shape)
    solver = Lasso(x, y, shape[2], weights)
    model = solver.fit(0.4)
    error = special.softmax(model.scores(x), axis=1) - np.eye(shape[2])[y]
    gradient = x.T @ (error * weights[:, None]) / weights.sum() / (0.4 * solver.largest_gradient)
    used = model.kernel != 0
    assert 0 < used.sum() < used.size
    np.testing.assert_allclose(gradient[used], -np.sign(model.kernel[used]), atol=0.05)
    assert np.abs(gradient[~used]).max() < 1.05
