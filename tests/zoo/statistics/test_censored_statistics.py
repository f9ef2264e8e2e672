"""Each statistic against scikit-survival, and its weights against repeated patients."""

import numpy as np
import pytest
from sksurv import compare, linear_model, metrics, nonparametric
from sksurv.util import Surv

from oncozoo import statistics
from oncozoo.statistics.curves import Censoring

HORIZONS = np.array([0.3, 0.7, 1.2])


def cohort(seed, patients=150, tied=True):
    """Times, events and risks. Risks are always tied in places; times only if asked."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=patients).round(1)
    onset, leaving = rng.exponential(np.exp(-risk)), rng.exponential(2, patients)
    time = np.minimum(onset, leaving)
    return np.ceil(time * 10) / 10 if tied else time, onset <= leaving, risk


def survival_of(risk):
    return np.exp(-np.exp(risk)[:, None] * HORIZONS)


@pytest.mark.parametrize("seed", range(3))
def test_kaplan_meier_and_its_band(seed):
    time, event, _ = cohort(seed)
    times, survival, band = nonparametric.kaplan_meier_estimator(event, time, conf_type="log-log")
    curve = statistics.kaplan_meier(time, event)
    np.testing.assert_allclose(curve.at(times)[0], survival)
    np.testing.assert_allclose(np.concatenate(curve.band()), band)


@pytest.mark.parametrize("groups", [2, 3, 4])
def test_log_rank(groups):
    time, event, risk = cohort(groups)
    group = np.argsort(np.argsort(risk + np.arange(len(risk)) % 7)) * groups // len(risk)
    expected = compare.compare_survival(Surv.from_arrays(event, time), group)
    np.testing.assert_allclose(np.ravel(statistics.log_rank(time, event, group)), expected)


@pytest.mark.parametrize("patients", [5, 16, 17, 150, 513])
def test_harrell(patients):
    time, event, risk = cohort(patients, patients)
    expected, *counts = metrics.concordance_index_censored(event, time, risk)
    result = statistics.concordance(time, event, risk)
    assert result.harrell[0] == pytest.approx(expected)
    assert result.pairs[0] == sum(counts[:3])


@pytest.mark.parametrize("seed", range(3))
def test_measures_that_are_weighted_for_censoring(seed):
    time, event, risk = cohort(seed, tied=False)
    y, survival = Surv.from_arrays(event, time), survival_of(risk)
    np.testing.assert_allclose(
        statistics.concordance(time, event, risk, horizon=1.5).uno,
        metrics.concordance_index_ipcw(y, y, risk, tau=1.5)[0],
    )
    np.testing.assert_allclose(
        statistics.time_dependent_auc(time, event, risk, HORIZONS)[0],
        metrics.cumulative_dynamic_auc(y, y, risk, HORIZONS)[0],
    )
    np.testing.assert_allclose(
        statistics.brier(time, event, survival, HORIZONS)[0],
        metrics.brier_score(y, y, survival, HORIZONS)[1],
    )
    np.testing.assert_allclose(
        statistics.integrated_brier(time, event, survival, HORIZONS),
        metrics.integrated_brier_score(y, y, survival, HORIZONS),
    )


@pytest.mark.parametrize("horizon", [0.3, 0.75, 1.0])
def test_with_tied_times_the_censoring_weights_give_kaplan_meier(horizon):
    """scikit-survival's do not: it counts a censoring against the events at the same time."""
    time, event, _ = cohort(0)
    time, event = np.minimum(time, 1.0), event & (time <= 1.0)  # the study ends at 1
    cases, controls = Censoring(time, event, np.ones((1, len(time)))).cases_and_controls(horizon)
    survival = statistics.kaplan_meier(time, event).at(horizon).item()
    assert (cases.mean(), controls.mean()) == pytest.approx((1 - survival, survival))


def test_calibration_slope_is_a_cox_coefficient():
    time, event, risk = cohort(0)
    y = Surv.from_arrays(event & (time <= 1), time)
    expected = linear_model.CoxPHSurvivalAnalysis().fit(risk[:, None] / 2, y).coef_
    chance = 1 - np.exp(-np.exp(risk / 2))
    np.testing.assert_allclose(statistics.calibration_slope(time, event, chance, 1), expected, 1e-5)


def test_true_chances_are_calibrated_despite_censoring():
    time, event, risk = cohort(0, 20000, tied=False)
    groups = statistics.calibration_groups(time, event, 1 - np.exp(-np.exp(risk)), 1)
    np.testing.assert_allclose(groups.observed, groups.predicted, atol=0.02)
    assert groups.patients.sum() == 20000


MEASURES = {
    "curve": lambda t, e, r, w: statistics.kaplan_meier(t, e, w).at(HORIZONS),
    "log-rank": lambda t, e, r, w: statistics.log_rank(t, e, np.sign(r), w).p_value,
    "concordance": lambda t, e, r, w: np.transpose(statistics.concordance(t, e, r, w, 1.5)),
    "auc": lambda t, e, r, w: statistics.time_dependent_auc(t, e, r, HORIZONS, w),
    "brier": lambda t, e, r, w: statistics.integrated_brier(t, e, survival_of(r), HORIZONS, w),
    "slope": lambda t, e, r, w: statistics.calibration_slope(t, e, 1 - survival_of(r)[:, 0], 1, w),
    "mean": lambda t, e, r, w: np.hstack(statistics.calibration_groups(t, e, r, 1, 1, w)),
}


@pytest.mark.parametrize("measure", MEASURES.values(), ids=MEASURES)
def test_a_row_of_weights_is_a_cohort_with_repeated_patients(measure):
    columns = cohort(1)
    weights = np.random.default_rng(0).multinomial(150, np.full(150, 1 / 150), 4)
    for counts, result in zip(weights, measure(*columns, weights), strict=True):
        repeated = [np.repeat(column, counts) for column in columns]
        np.testing.assert_allclose(result, measure(*repeated, None)[0], rtol=1e-6)


@pytest.mark.filterwarnings("error")
def test_undefined_measures_are_nan():
    time, none, every = np.arange(1.0, 7), np.zeros(6), np.ones(6)
    assert np.isnan(statistics.concordance(time, none, time)[:2]).all()
    assert np.isnan(statistics.time_dependent_auc(time, every, time, [0.5, 9])).all()
    assert np.isnan(statistics.log_rank(time, every, none).p_value).all()
    assert np.isnan(statistics.calibration_slope(time, every, every / 2, 9)).all()
    assert np.isnan(statistics.calibration_slope(time, every, 1 / (1 + time), 9)).all()
    assert np.isnan(statistics.calibration_groups(time, none, time / 9, 9).observed).all()
