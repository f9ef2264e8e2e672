import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as reference

from oncozoo.evaluation import resampling, significance
from oncozoo.outcomes import Classes, Predictions
from oncozoo.outcomes.classes import measures


def scores(y, p, groups):
    return resampling.measure(Classes.numbered(p.shape[1]), Predictions(y, p, groups))


def random_case(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), rng.integers(classes, size=60)]
    p = rng.integers(1, 6, (len(y), classes)) + 2.0 * np.eye(classes)[y]  # with ties
    return y, p / p.sum(axis=1, keepdims=True), rng.integers(1, 4, len(y))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_measures_match_scikit_learn_on_a_resample(seed, classes):
    y, p, times = random_case(seed, classes)
    found = measures.measures(y, p, times[None].astype(float), ordered=True)
    y, p = np.repeat(y, times), np.repeat(p, times, axis=0)
    guess, average = p.argmax(axis=1), "binary" if classes == 2 else "macro"
    expected = {
        "accuracy": reference.accuracy_score(y, guess),
        "balanced_accuracy": reference.balanced_accuracy_score(y, guess),
        "auc": reference.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
        "sensitivity": reference.recall_score(y, guess, average=average),
        "precision": reference.precision_score(y, guess, average=average),
        "f1": reference.f1_score(y, guess, average=average),
        "mcc": reference.matthews_corrcoef(y, guess),
        "log_loss": reference.log_loss(y, p),
        "mae": reference.mean_absolute_error(y, guess),
        "rmse": reference.root_mean_squared_error(y, guess),
        "mape": reference.mean_absolute_percentage_error(y + 1, guess + 1),
    }
    if classes == 2:
        expected["specificity"] = reference.recall_score(y, guess, pos_label=0)
        expected["npv"] = reference.precision_score(y, guess, pos_label=0)
        expected["brier"] = reference.brier_score_loss(y, p[:, 1])
    assert {name: found[name][0] for name in expected} == pytest.approx(expected)


def test_the_interval_is_the_binomial_one_and_copies_of_a_patient_do_not_narrow_it():
    y = np.arange(200) % 2
    p = np.eye(2)[np.where(np.arange(200) < 160, y, 1 - y)]
    once = scores(y, p, np.arange(200))["accuracy"]
    expected = np.array(stats.binom.interval(0.95, 200, 0.8)) / 200
    assert [once["low"], once["high"]] == pytest.approx(expected, abs=0.011)
    copies = np.repeat(np.arange(200), 5)
    assert scores(y[copies], p[copies], copies)["accuracy"] == pytest.approx(once)


def test_auc_covers_only_the_classes_that_occur():
    y, p = (
        np.array([1, 1, 2, 2]),
        np.array([[0, 0.9, 0.1], [0, 0.4, 0.6], [0, 0.5, 0.5], [0, 0, 1]]),
    )
    assert scores(y, p, np.arange(4))["auc"]["value"] == 0.75
    assert scores(y[:2], p[:2], np.arange(2))["auc"]["value"] is None


@pytest.mark.parametrize(
    ("classes", "ordered"),
    [(("Stage II", "Stage III", "Stage IV"), True), (("G1", "G2", "G3"), True), ("abc", False)],
)
def test_stages_and_grades_are_ordered(classes, ordered):
    assert measures.is_ordered(classes) == ordered


def test_holm_matches_a_worked_example():
    assert significance.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("oracles", [["alo", "random"], ["alo", "gwo", "pso", "random"]])
def test_the_repeats_needed_are_the_fewest_at_which_a_clean_sweep_shows(oracles):
    needed = significance.repeats_needed(len(significance.pairs(oracles)))
    for repeats, shown in [(needed - 1, False), (needed, True)]:
        losses = {name: (i + 1.0) * np.arange(1, repeats + 1) for i, name in enumerate(oracles)}
        assert all((t.p_holm < 0.05) == shown for t in significance.paired_tests(losses))


def test_drawing_in_parts_changes_no_interval(monkeypatch):
    rng = np.random.default_rng(0)
    y, p, groups = rng.integers(3, size=60), rng.dirichlet([1, 1, 1], 60), np.arange(60) // 2
    whole = scores(y, p, groups)
    monkeypatch.setattr(resampling, "CHUNK", 7)
    assert sum(map(len, resampling.resamples(groups))) == 1 + resampling.RESAMPLES
    for name, interval in scores(y, p, groups).items():
        assert interval == pytest.approx(whole[name])
