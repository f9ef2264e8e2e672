"""Ridge Cox against scikit-survival's, and ridge regression against its closed form."""

import numpy as np
import pytest
from scipy import optimize
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from oncozoo.statistics.likelihoods import NormalLikelihood, PartialLikelihood
from oncozoo.statistics.ridge import FREE_PENALTY, RidgePath


def cohort(rows, columns):
    """Features, tied times and events. The first two features matter."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).astype(np.float32)
    time = np.ceil(20 * rng.exponential(np.exp(-x[:, 0] + x[:, 1] / 2))) / 20
    return x, time, rng.random(rows) < 0.7


def penalties(x, is_free, variance):
    shared = x[:, ~is_free].var(axis=0).sum() / variance
    return np.where(is_free, min(FREE_PENALTY, shared), shared)


@pytest.mark.parametrize("shape", [(200, 12), (50, 90)], ids=["long", "wide"])
@pytest.mark.parametrize("free", [0, 3])
def test_cox_path_gives_scikit_survivals_coefficients(shape, free):
    x, time, event = cohort(*shape)
    is_free = np.isin(np.arange(shape[1]), [0, 5, 7][:free])
    path = RidgePath(x, is_free, PartialLikelihood(time, event))
    for variance in (0.1, 3.0):
        reference = CoxPHSurvivalAnalysis(alpha=penalties(x, is_free, variance).astype(float))
        reference.fit(x.astype(float), Surv.from_arrays(event, time))
        np.testing.assert_allclose(path.fit(variance), reference.coef_, atol=0.004)


@pytest.mark.parametrize("shape", [(200, 12), (50, 90), (720, 710)], ids=str)
def test_regression_path_solves_the_normal_equations(shape):
    x, time, _ = cohort(*shape)
    y, is_free = np.log(time), np.arange(shape[1]) == 1
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred + np.diag(penalties(x, is_free, 1.0))
    kernel = RidgePath(x, is_free, NormalLikelihood(y)).fit(1.0)
    np.testing.assert_allclose(kernel, np.linalg.solve(gram, centred.T @ y), atol=0.003)


def test_a_table_that_tells_nothing_gives_zeros():
    x, time, event = cohort(30, 3)
    for table, happened in ((0 * x, event), (x, np.zeros(30))):
        path = RidgePath(table, np.arange(3) == 0, PartialLikelihood(time, happened))
        assert not path.fit(1.0).any()


LIKELIHOODS = {
    "cox": lambda time, event, weights=None: PartialLikelihood(time, event, weights),
    "normal": lambda time, event, weights=None: NormalLikelihood(np.log(time), weights),
}


@pytest.mark.parametrize("make", LIKELIHOODS.values(), ids=LIKELIHOODS)
def test_weights_repeat_rows_and_gradients_are_right(make):
    x, time, event = cohort(40, 2)
    scores, counts = x[:, 0].astype(float), 1 + np.arange(40) % 3
    weighted, rows = make(time, event, counts), np.repeat(np.arange(40), counts)
    value, gradient = weighted.log_loss(scores)
    assert value == pytest.approx(make(time, event).take(rows).log_loss(scores[rows] + 7)[0])
    numeric = optimize.approx_fprime(scores, lambda at: weighted.log_loss(at)[0])
    np.testing.assert_allclose(gradient, numeric, atol=1e-4)
