"""Survival through `auto`, on cohorts whose hazards are known."""

from dataclasses import replace

import cohorts
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from sksurv.linear_model.coxph import BreslowEstimator

import oncozoo
from oncozoo import statistics
from oncozoo.datasets import InputError, Table
from oncozoo.evaluation.baselines import fit_baselines
from oncozoo.learning.linear import tune
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import Survival, outcome_of
from oncozoo.outcomes.survival import times

pytestmark = pytest.mark.xdist_group("survival")
QUICK = {"trials": 1, "verbose": False}


def simulated(patients, seed=0, rate=0.055, follow_up=12, years=None, genes=40):
    """A cohort of which about 70% is censored, and each patient's yearly hazard."""
    rng = np.random.default_rng(seed)
    age, is_late, program = rng.normal(size=patients), *rng.normal(size=(2, patients))
    is_late = is_late > 0
    rna = rng.normal(size=(patients, genes)) + program[:, None] * (np.arange(genes) < 10)
    hazard = rate * np.exp(0.6 * age + 0.8 * (is_late - 0.5) + 0.6 * program)
    onset, leaving = rng.exponential(1 / hazard), rng.uniform(0, follow_up, patients)
    stage = np.where(is_late, "late", "early").astype(object)[:, None]
    clinical = Table(np.float32(60 + 10 * age[:, None]), ("age",), stage, ("stage",))
    events = (onset <= leaving).astype(int)
    cohort = cohorts.of_arrays(events, ("censored", "event"), rna=rna, clinical=clinical)
    samples = np.array([f"{seed}-{sample}" for sample in cohort.samples], object)
    time = np.minimum(onset, leaving)
    return replace(cohort, samples=samples, groups=samples, time=time, years=years), hazard


@pytest.fixture(scope="module")
def model():
    return oncozoo.train("auto", simulated(1200)[0], **QUICK)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    cohort, _ = simulated(200, years=2.75)
    return oncozoo.fit("auto", cohort, tmp_path_factory.mktemp("run"), folds=2, **QUICK)


def test_chances_are_right_though_most_patients_are_censored(model):
    cohort, hazard = simulated(4000, seed=1)
    answers = model.predict(cohort)
    chance = answers["p_event within 5 years"].to_numpy()
    assert 0.65 < 1 - cohort.labels.mean() < 0.75
    assert chance.mean() == pytest.approx(np.mean(1 - np.exp(-5 * hazard)), abs=0.03)
    assert 0.85 < statistics.calibration_slope(cohort.time, cohort.labels, chance, 5) < 1.15
    assert np.corrcoef(answers["risk"], np.log(hazard))[0, 1] > 0.93


def test_curves_fall_from_one_and_agree_with_the_columns(model):
    cohort, _ = simulated(20, seed=1)
    curves, answers = model.survival(cohort, [0, 0.01, 1, 4.4, 5]), model.predict(cohort)
    assert list(curves.index) == list(cohort.samples) and (curves[0] == 1).all()
    assert (np.diff(curves, axis=1) < 0).all()
    np.testing.assert_allclose(1 - curves[5], answers["p_event within 5 years"], atol=1e-6)
    assert list(model.survival(cohort)) == list(model.outcome.times)


@pytest.mark.parametrize("years", [-1, 40, np.nan, "five"])
def test_a_time_outside_the_follow_up_is_refused(model, years):
    with pytest.raises(InputError, match="0 to 10 years"):
        model.survival(simulated(5, seed=1)[0], [1, years])


def test_a_horizon_beyond_the_follow_up_is_refused():
    with pytest.raises(InputError, match="Use --years 3, or check the unit"):
        oncozoo.train("auto", simulated(200, follow_up=4, years=5)[0], **QUICK)


def test_a_model_of_classes_has_no_curves():
    with pytest.raises(InputError, match="--time"):
        oncozoo.load("auto_wdbc").survival("wdbc", 5)


def test_a_horizon_keeps_every_patient_and_the_columns_of_two_classes(run):
    table, classes = run.predictions, ["no event within 2.75 years", "event within 2.75 years"]
    answers = ["prediction", *(f"p_{name}" for name in classes), "risk"]
    assert list(table) == ["sample", "group", "fold", "label", "time", "event", *answers]
    assert len(table) == 200 and list(run.metrics)[:2] == ["c_index", "integrated_brier"]
    is_unknown = (table["time"] < 2.75) & (table["event"] == 0)
    assert (table["label"].fillna("").eq("") == is_unknown).all()
    assert (table["prediction"].eq(classes[1]) == (table[f"p_{classes[1]}"] > 0.5)).all()


def test_the_saved_model_answers_as_predict_does(run):
    cohort, model = simulated(9, seed=1)[0], oncozoo.load(run.folder)
    rna, clinical = cohort.modalities.values()
    rna.values[0], rna.values[1, :5], clinical.text[2] = np.nan, np.nan, ""
    served = tf.saved_model.load(str(run.folder / "serving" / "1")).signatures["serving_default"](
        rna=rna.values, clinical=clinical.values, clinical_text=tf.constant(clinical.text)
    )
    answers = model.predict(cohort)
    np.testing.assert_allclose(served["risk"], answers["risk"], atol=1e-5)
    np.testing.assert_allclose(served["probabilities"], answers.filter(like="p_"), atol=1e-5)
    np.testing.assert_allclose(served["survival"], model.survival(cohort), atol=1e-5)
    assert served["label"].numpy().astype(str).tolist() == answers["prediction"].tolist()


def test_a_start_is_calibrated_to_the_new_cohorts_hazard_and_follow_up(run, tmp_path):
    cohort, _ = simulated(200, seed=2, rate=0.4, follow_up=4)
    tuned = oncozoo.fit("auto", cohort, tmp_path, start=run.folder, folds=2, verbose=False)
    chance = tuned.predictions["p_event within 1 year"]
    observed = 1 - statistics.kaplan_meier(cohort.time, cohort.labels).at(1).item()
    assert chance.mean() == pytest.approx(observed, abs=0.03)
    assert tuned.metrics["c_index"]["value"] > 0.65


def test_the_baselines_do_not_lose_age_and_stage_among_genes():
    cohort, hazard = simulated(500, genes=1000)
    rows = Rows.of(cohort)
    training, test = rows.take(slice(300)).for_training().refolded(3, 0), rows.take(slice(300, 500))
    risks = [prediction[:, 0] for prediction in fit_baselines(training, test)[:2]]
    assert (np.corrcoef([np.log(hazard[300:]), *risks])[0, 1:] > 0.68).all()
    only = Rows.of(cohort.only("rna")).for_training()
    assert fit_baselines(only, only).clinical is None


def test_a_users_entry_can_tune_a_ridge_model():
    cohort, hazard = simulated(600)
    rows, x = Rows.of(cohort).for_training().refolded(3, 0), np.float32(np.log(hazard))[:, None]
    model = tune(x, rows).model
    events, exposure = rows.targets.T
    assert 0.7 < model.kernel.item() < 1.2
    assert exposure @ np.exp(model.scores(x)[:, 0]) == pytest.approx(events.sum(), rel=0.03)


def test_the_baseline_hazard_is_breslows():
    cohort, hazard = simulated(300)
    outcome, scores = outcome_of(cohort), np.log(hazard / 0.055)
    outcome = outcome.fitted(truth := outcome.truth(cohort))
    prediction = outcome.calibrated(scores[:, None], outcome.targets(truth)).finish(scores[:, None])
    reference = BreslowEstimator().fit(prediction[:, 0].astype(float), truth[:, 1] > 0, truth[:, 0])
    expected = [curve(outcome.times) for curve in reference.get_survival_function(prediction[:, 0])]
    np.testing.assert_allclose(1 - prediction[:, 1:], expected, atol=0.002)


@pytest.mark.parametrize(
    ("longest", "expected"), [(30, [1, 3, 5, 10]), (5.2, [1, 3]), (0.1, [0.09]), (0, [0.02])]
)
def test_horizons_are_those_that_follow_up_supports(longest, expected):
    assert times.default_horizons(np.linspace(0, longest, 100)).tolist() == expected


def test_the_fine_tuning_loss_is_the_likelihood_of_a_constant_hazard():
    outcome, truth = Survival((1.0, 2.0), (1.0,)), np.array([[0, 1], [1.5, 1], [0.5, 0], [3, 1]])
    prediction = np.float32([[0, 1 - np.exp(-0.3), 1 - np.exp(-0.6)]] * 4)
    expected = [-np.log(0.3), 0.45 - np.log(0.3), 0.15, 0.6]
    np.testing.assert_allclose(outcome.prediction_loss(truth, prediction), expected, atol=1e-5)


def awkward_cohorts():
    cohort, _ = simulated(24, rate=0.3)
    rna, clinical = cohort.modalities.values()
    first = np.arange(24) < 12
    apart = {"rna": cohorts.lacking(rna, first), "clinical": cohorts.lacking(clinical, ~first)}
    return {
        "two events": replace(cohort, labels=(np.arange(24) < 2).astype(int)),
        "no censoring": replace(cohort, labels=np.ones(24, int)),
        "one time": replace(cohort, time=np.full(24, 2.0)),
        "times of zero": replace(cohort, time=cohort.time * first),
        "constant features": replace(cohort, modalities={"rna": Table.of(0 * rna.values)}),
        "separate cohorts": replace(cohort, modalities=apart),
        "four patients": replace(cohort, groups=cohort.groups[np.arange(24) % 4]),
    }


@pytest.mark.parametrize("name", awkward_cohorts())
def test_awkward_cohorts_give_finite_answers(name):
    cohort = awkward_cohorts()[name]
    model = oncozoo.train("auto", cohort, **QUICK)
    curves = model.survival(cohort)
    assert pd.notna(model.predict(cohort)["risk"]).all()
    assert ((curves >= 0) & (curves <= 1)).all(axis=None)
