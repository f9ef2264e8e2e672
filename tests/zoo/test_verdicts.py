"""Intervals and verdicts, on predictions that are made up so that the right answer is known."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from predictions import BINARY, OUTCOMES, made_up, prediction_of, truth_of
from scipy import stats
from sklearn.metrics import recall_score, roc_curve
from sksurv import metrics as reference
from sksurv.util import Surv

from oncozoo.evaluation.resampling import measure
from oncozoo.evaluation.scores import beside_baselines
from oncozoo.outcomes import KINDS, Classes, Predictions, Quantity
from oncozoo.outcomes.classes.measures import best_threshold
from oncozoo.outcomes.scoring import NO_SKILL


def all_intervals(content):
    if isinstance(content, dict) and "low" in content:
        return [content]
    return (
        [x for part in content.values() for x in all_intervals(part)]
        if isinstance(content, dict)
        else []
    )


def test_the_leading_measures():
    leading = {kind: list(measure(OUTCOMES[kind], made_up(kind, 30, 0.5)))[:3] for kind in KINDS}
    assert leading["classes"][:2] == ["auc", "accuracy"]
    assert leading["quantity"] == ["r2", "pearson", "mae"]
    assert leading["survival"][:2] == ["c_index", "integrated_brier"]


@pytest.mark.parametrize("kind", KINDS)
def test_at_most_one_in_twenty_random_cohorts_is_called_better_than_chance(kind):
    """The model is a least-squares one on 30 random features, fitted in five folds."""
    outcome, folds, called = OUTCOMES[kind], np.arange(40) % 5, 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        value, x = rng.normal(size=40), rng.normal(size=(40, 30))
        truth = truth_of(kind, value, rng)
        target = truth - 0.5 if kind == "classes" else value
        score = (x @ x.T * (folds[:, None] != folds)) @ target / 60
        tested = Predictions(truth, prediction_of(kind, score), np.arange(40), folds=folds)
        called += NO_SKILL not in beside_baselines(outcome, tested).verdict
    assert called <= 3


@pytest.mark.parametrize("kind", KINDS)
def test_real_signal_in_forty_patients_is_called(kind):
    verdicts = [
        beside_baselines(OUTCOMES[kind], made_up(kind, 40, 0.8, s)).verdict for s in range(10)
    ]
    assert sum(NO_SKILL not in words for words in verdicts) >= 8


def test_cross_validation_widens_an_interval_by_the_root_of_two():
    tested = made_up("classes", 400, 0.5)
    crossed, plain = (measure(BINARY, p)["auc"] for p in (tested, replace(tested, folds=None)))
    assert crossed["value"] == plain["value"]
    assert crossed["high"] - crossed["low"] == pytest.approx(
        2**0.5 * (plain["high"] - plain["low"])
    )


def test_ten_right_answers_of_ten_get_the_exact_binomial_interval():
    truth = np.arange(10) % 2
    scores = measure(BINARY, Predictions(truth, np.eye(2)[truth], np.arange(10)))
    for name, count in (("accuracy", 10), ("sensitivity", 5)):
        exact = stats.binomtest(count, count).proportion_ci()
        assert scores[name] == pytest.approx({"value": 1, "low": exact.low, "high": 1})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("patients", "skill"), [(10, 1), (10, 0), (4, 1), (200, 1)])
def test_no_interval_has_zero_width_or_leaves_its_range(kind, patients, skill):
    outcome = OUTCOMES[kind]
    scores = beside_baselines(outcome, made_up(kind, patients, skill, linear=skill))
    defined = [score for score in all_intervals(asdict(scores)) if score["value"] is not None]
    assert len(defined) >= 5
    assert all(s["low"] <= s["value"] <= s["high"] and s["low"] < s["high"] for s in defined)
    for name, score in scores.measures.items():
        least, most = outcome.range_of(name)
        assert score["value"] is None or least - 1e-9 <= score["low"] < score["high"] <= most + 1e-9


def test_four_right_answers_of_four_prove_nothing():
    assert beside_baselines(BINARY, made_up("classes", 4, 1)).verdict == NO_SKILL


@pytest.mark.parametrize("classes", [("normal", "tumour"), ("tumour", "normal")])
def test_calling_nearly_all_one_class_does_not_beat_the_majority(classes):
    is_tumour = np.arange(200) >= 100
    chance = np.where(is_tumour, 0.9, 0.7)
    chance[:7], chance[-1] = 0.2, 0.2
    is_second = is_tumour if classes[1] == "tumour" else ~is_tumour
    prediction = np.column_stack([1 - chance, chance])[:, :: 1 if classes[1] == "tumour" else -1]
    scores = beside_baselines(
        Classes(classes), Predictions(1 * is_second, prediction, np.arange(200))
    )
    assert scores.measures["accuracy"]["value"] == 0.53
    assert scores.verdict.endswith("but calls 93% of the “normal” samples “tumour”.")


def test_good_ranks_with_wrong_values_are_told_apart():
    tested = made_up("quantity", 200, 0.8)
    shifted = beside_baselines(Quantity(), replace(tested, model=tested.model + 3)).verdict
    assert "ranks patients better than chance, but is no more accurate" in shifted
    tested = made_up("survival", 200, 0.8)
    tested.model[:, 1:] **= 0.1
    assert "but its curves are no more" in beside_baselines(OUTCOMES["survival"], tested).verdict


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("linear", "clinical", "words"),
    [
        (0.4, 0.3, ("it is better than a tuned", "other features add to the clinical")),
        (0.7, 0.7, ("it is no better than a tuned", "add nothing clear")),
        (0.95, 0.95, ("it is worse than a tuned", "clinical columns do better alone")),
        (0.3, 0.4, ("it is better than a tuned", "a better use of the clinical columns")),
    ],
)
def test_the_verdict_compares_with_each_baseline(kind, linear, clinical, words):
    tested = made_up(kind, 300, 0.7, linear=linear, clinical=clinical)
    verdict = beside_baselines(OUTCOMES[kind], tested).verdict
    assert NO_SKILL not in verdict and all(part in verdict for part in words)


def test_cohorts_with_nothing_to_compare_say_so():
    tested = made_up("classes", 40, 0.8, linear=0.5)
    assert "all of one class" in beside_baselines(BINARY, tested.take(tested.truth == 1)).verdict
    tested = made_up("survival", 40, 0.8)
    censored = tested.take(tested.truth[:, 1] == 0)
    assert "too few events" in beside_baselines(OUTCOMES["survival"], censored).verdict


def test_the_threshold_is_youdens():
    tested = made_up("classes", 300, 0.6)
    positive, chance = tested.truth == 1, tested.model[:, 1] ** 3
    false_positives, true_positives, _ = roc_curve(positive, chance)
    called = chance > best_threshold(positive, chance)
    gain = called[positive].mean() - called[~positive].mean()
    assert gain == pytest.approx((true_positives - false_positives).max())
    assert best_threshold(np.arange(10) < 2, np.where(np.arange(10) < 2, 0.99, 0.01)) == 0.2


def test_each_sample_is_answered_at_its_own_folds_threshold():
    tested = made_up("classes", 100, 0.7)
    cuts = np.array([0.3, 0.4, 0.45, 0.6, 0.7])[tested.folds]
    threshold = beside_baselines(BINARY, replace(tested, cuts=cuts[:, None])).threshold
    called = tested.model[:, 1] > cuts
    assert threshold.value == 0.45
    for name, label in (("sensitivity", 1), ("specificity", 0)):
        expected = recall_score(tested.truth, called, pos_label=label)
        assert threshold.measures[name]["value"] == pytest.approx(expected)


def test_survival_measures_match_scikit_survival():
    outcome, tested = OUTCOMES["survival"], replace(made_up("survival", 300, 0.6), folds=None)
    (time, event), risk, curves = tested.truth.T, tested.model[:, 0], 1 - tested.model[:, 1:]
    y = Surv.from_arrays(event > 0, time)
    expected = {
        "c_index": reference.concordance_index_censored(event > 0, time, risk)[0],
        "integrated_brier": reference.integrated_brier_score(y, y, curves, outcome.times),
        "uno_c": reference.concordance_index_ipcw(y, y, risk, tau=2)[0],
        "auc": reference.cumulative_dynamic_auc(y, y, risk, 1)[0][0],
        "brier": reference.brier_score(y, y, curves[:, 1], 1)[1][0],
    }
    assert {name: s["value"] for name, s in measure(outcome, tested).items()} == pytest.approx(
        expected
    )


def test_concordance_compares_only_patients_of_one_fold():
    outcome, tested = OUTCOMES["survival"], made_up("survival", 200, 0.6)
    right = wrong = 0
    for fold in range(5):
        part = tested.take(tested.folds == fold)
        time, event = part.truth.T
        counts = reference.concordance_index_censored(event > 0, time, part.model[:, 0])
        right, wrong = right + counts[1], wrong + counts[2]
    tested.model[:, 0] += 10 * tested.folds
    assert measure(outcome, tested)["c_index"]["value"] == pytest.approx(right / (right + wrong))
