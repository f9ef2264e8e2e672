"""The logistic solvers against scikit-learn's."""

import numpy as np
import pytest
from scipy import optimize, special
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
    classes, penalties = shape[2], np.array([0.1, 0.003, 0.0003])
    scores = Ridge(x, y, classes, weights).path(penalties).scores(x)
    for number, strength in enumerate(penalties * x.var(axis=0).sum() * weights.sum()):
        # For two classes scikit-learn has one column, which is the difference of our two.
        reference = LogisticRegression(C=(2 if classes == 2 else 1) / strength, tol=1e-8)
        expected = reference.fit(x.astype(float), y, weights).predict_proba(x)
        np.testing.assert_allclose(special.softmax(scores[:, number], axis=1), expected, atol=0.002)


@pytest.mark.parametrize("seed", range(20))
def test_ridge_reaches_its_optimum_from_a_cold_start_on_skewed_and_separable_tables(seed):
    rng = np.random.default_rng(seed)
    rows, width, classes = rng.integers(12, 200), rng.integers(1, 60), rng.integers(2, 5)
    x = np.exp(rng.normal(0, 1.5, (rows, width))).astype(np.float32)
    y = np.searchsorted(np.quantile(x[:, 0], np.linspace(0.7, 0.95, classes - 1)), x[:, 0])
    penalty = rng.choice(Ridge.penalties)
    strength = penalty * x.var(axis=0).sum()

    def loss(kernel, bias):
        log_p = special.log_softmax(x @ kernel + bias, axis=1)
        return strength * np.square(kernel).sum() / 2 - log_p[np.arange(rows), y].mean()

    ours = Ridge(x, y, classes, np.ones(rows)).path(np.array([penalty]))[0]
    start = np.vstack([ours.kernel, ours.bias]).ravel().astype(float)
    best = optimize.minimize(lambda w: loss(*np.split(w.reshape(-1, classes), [width])), start)
    assert loss(ours.kernel, ours.bias) < best.fun + 1e-3


@pytest.mark.parametrize("shape", [(200, 50, 2), (90, 8, 3), (90, 300, 3)], ids=str)
def test_lasso_meets_the_conditions_of_its_optimum(shape):
    x, y, weights = cohort(*shape)
    solver = Lasso(x, y, shape[2], weights)
    model = solver.path(np.array([0.8, 0.4]), steps=300)[1]
    error = special.softmax(model.scores(x), axis=1) - np.eye(shape[2])[y]
    gradient = x.T @ (error * weights[:, None]) / weights.sum() / (0.4 * solver.largest_gradient)
    used = model.kernel != 0
    assert 0 < used.sum() < used.size
    np.testing.assert_allclose(gradient[used], -np.sign(model.kernel[used]), atol=0.05)
    assert np.abs(gradient[~used]).max() < 1.05
