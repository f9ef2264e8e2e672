"""The losses for measurements and survival recover known answers, and refuse what does not fit."""

import keras
import keras_tuner
import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor

from oncozoo.oracles import EvolutionOracle, Tuner
from oncozoo.oracles.batched import (
    Baselines,
    Batch,
    BatchedHyperModel,
    Dense,
    Hazards,
    Plan,
    SquaredError,
    graph,
    hazard_targets,
)

EFFECTS = np.array([1.0, -0.5, 0.0])
ENDS = [0.25, 0.5, 1, 2]


def cohort(rows, seed=0):
    """A constant baseline hazard of 0.3, and about 70% censoring."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    death, loss_to_follow_up = (
        rng.exponential(np.exp(-x @ EFFECTS) / 0.3),
        rng.uniform(0, 2.2, rows),
    )
    return x, np.minimum(death, loss_to_follow_up), death <= loss_to_follow_up


def trained(plan, x, y):
    batch = Batch([plan], x, y, [np.arange(len(y))])
    batch.train()
    return batch


def test_targets_of_a_case_worked_by_hand():
    time, event = np.array([0, 1, 2, 3, 5]), np.array([1, 1, 0, 0, 1])
    y, null = hazard_targets(time, event, ends=[1, 3])
    shares_at_risk = np.array([[0, 0], [1, 0], [1, 0.5], [1, 1], [1, 1]])
    np.testing.assert_array_equal(y[:, :2], [[1, 0], [1, 0], [0, 0], [0, 0], [0, 0]])
    np.testing.assert_allclose(null, [2 / 4, 0.5 / 2.5])
    np.testing.assert_allclose(y[:, 2:], shares_at_risk * null)


def test_proportional_hazards_reach_the_maximum_likelihood_and_the_true_hazards():
    x, time, event = cohort(4000)
    y, null = hazard_targets(time, event, ENDS)
    plan = Plan([Dense(1), Baselines(4)], 0.03, epochs=400, batch_size=4000, loss=Hazards())
    kernel, bias, baselines = trained(plan, x, y).weights(0, 0)

    # The same likelihood is that of a Poisson regression with a row per patient and interval.
    events, exposures = np.split(y, 2, axis=1)
    row, interval = np.nonzero(exposures)
    design, exposure = np.hstack([x[row], np.eye(4)[interval]]), exposures[row, interval]
    reference = PoissonRegressor(alpha=0, fit_intercept=False, tol=1e-8)
    reference.fit(design, events[row, interval] / exposure, exposure)
    np.testing.assert_allclose([*kernel[:, 0], *(bias + baselines)], reference.coef_, atol=1e-3)
    np.testing.assert_allclose(kernel[:, 0], EFFECTS, atol=0.08)
    np.testing.assert_allclose(null * np.exp(bias + baselines) / np.diff([0, *ENDS]), 0.3, 0.15)


def test_a_survival_model_reloads_without_custom_objects(tmp_path):
    x, time, event = cohort(60)
    plan = Plan([Dense(1), Baselines(4)], 0.03, loss=Hazards())
    batch = trained(plan, x, hazard_targets(time, event, ENDS)[0])
    plan.model((3,), batch.weights(0, 0)).save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras", safe_mode=True)
    np.testing.assert_allclose(reloaded(x), batch.predict([np.arange(60)])[0][0], atol=1e-5)


def test_other_rows_and_intervals_reuse_the_trace_and_a_wild_score_does_not_overflow():
    plan = Plan([Dense(1)], loss=Hazards())
    x, time, event = cohort(60)
    trained(plan, x, hazard_targets(time, event, ENDS)[0])
    traced = graph.graphs.cache_info().misses
    x, time, event = cohort(90, seed=1)
    y, _ = hazard_targets(time, event, [0.3, 1.1])
    scores = trained(plan, 1e3 * x, y).predict([np.arange(90)])[0][0]
    assert graph.graphs.cache_info().misses == traced
    assert scores.max() > 100 and np.isfinite(plan.loss.value(scores, y))


class Linear(BatchedHyperModel):
    def __init__(self, loss):
        super().__init__((3,), stop_early=True)
        self.loss = loss

    def plan(self, hp):
        return Plan([Dense(1)], hp.Float("rate", 1e-5, 0.1, sampling="log"), loss=self.loss)


@pytest.mark.parametrize("loss", [SquaredError(), Hazards()])
def test_a_search_comes_close_to_the_loss_of_the_true_effects(loss, tmp_path):
    x, time, event = cohort(600)
    y = hazard_targets(time, event, ENDS)[0] if loss == Hazards() else x @ EFFECTS
    tuner = Tuner(EvolutionOracle("val_loss", 10, seed=0), Linear(loss), tmp_path)
    tuner.search(x, y, folds=[(np.arange(400), np.arange(400, 600))])
    best = tuner.oracle.get_best_trials()[0].score
    true, null = (loss.value(x[400:] @ EFFECTS[:, None] * k, y[400:]) for k in (1, 0))
    assert best < true + 0.1 * (null - true)
    assert Linear(loss).build(keras_tuner.HyperParameters()).output_shape == (None, 1)


@pytest.mark.parametrize(
    ("plans", "y", "message"),
    [
        ([Plan([Dense(2)])], np.array([0.5, 1.0]), "class indices"),
        ([Plan([Dense(2)], loss=SquaredError())], np.ones(2), "2 output"),
        ([Plan([Dense(1)], loss=SquaredError())], np.array([1, np.nan]), "finite"),
        ([Plan([Dense(1)], loss=Hazards())], np.ones(2), "hazard_targets"),
        ([Plan([Dense(2)], loss=Hazards())], np.ones((2, 6)), "1 or 3 outputs"),
        ([Plan([Dense(2), Baselines(3)], loss=Hazards())], np.ones((2, 6)), "one risk score"),
        ([Plan([Dense(1)]), Plan([Dense(1)], loss=SquaredError())], np.arange(2), "one loss"),
    ],
)
def test_targets_that_do_not_fit_the_plan_are_refused(plans, y, message):
    with pytest.raises(ValueError, match=message):
        Batch(plans, np.ones((2, 3)), y, [np.arange(2)])


@pytest.mark.parametrize(
    ("time", "event", "ends", "message"),
    [
        ([1, 2], [1, 0], [2, 1], "rising"),
        ([1, np.nan], [1, 0], [1], "`time`"),
        ([1, 2], [1, 2], [1], "`event`"),
        ([1, 2], [1, 0], [2, 3], "beyond 2"),
    ],
)
def test_bad_times_are_refused(time, event, ends, message):
    with pytest.raises(ValueError, match=message):
        hazard_targets(time, event, ends)
