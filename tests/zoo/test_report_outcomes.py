"""Each outcome's part of a report, as `validate` also shows it: with or without folds."""

from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from pages import Page
from predictions import OUTCOMES, made_up
from scipy import stats
from sksurv.compare import compare_survival
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from oncozoo import models
from oncozoo.evaluation.scores import beside_baselines
from oncozoo.outcomes import KINDS
from oncozoo.report.pages import environment
from oncozoo.storage.details import metrics_json

BLOCKS = """{% import "scores.html" as blocks with context %}
<section id="verdict">{{ blocks.verdict("ours", scores) }}</section>
{{ blocks.figures_of_outcome() }}{{ blocks.all_measures("ours") }}"""
SURVIVAL = OUTCOMES["survival"]


def page_of(kind, tested):
    outcome = OUTCOMES[kind]
    scores, figures = metrics_json(beside_baselines(outcome, tested)), outcome.report_values(tested)
    template = environment().from_string(BLOCKS)
    return Page(template.render(outcome=outcome, scores=scores, figures=figures))


def test_risk_groups_follow_the_cuts_and_match_scikit_survival():
    tested = replace(made_up("survival", 150, 0.3), cuts=(-0.1, 0.2))
    level, (time, event) = np.digitize(tested.model[:, 0], tested.cuts), tested.truth.T
    chi_square, p_value = compare_survival(Surv.from_arrays(event > 0, time), level)
    outside = SURVIVAL.report_values(replace(tested, folds=None))["risk_groups"]
    assert outside["p_value"] == pytest.approx(p_value)
    crossed = SURVIVAL.report_values(tested)["risk_groups"]
    assert crossed["p_value"] == pytest.approx(stats.chi2.sf(chi_square / 2, 2))

    high = level == 2
    times, survival, band = kaplan_meier_estimator(event[high] > 0, time[high], conf_type="log-log")
    step = np.searchsorted(times, SURVIVAL.horizon) - 1
    expected = 1 - np.array([survival[step], *band[::-1, step]])
    assert outside["groups"]["High"].observed == pytest.approx(expected)

    outside["plot"](axes := Figure().add_subplot())
    texts, ticks = [text.get_text() for text in axes.texts], axes.get_xticks()
    assert texts[texts.index("High") + 1 :] == [str(np.sum(time[high] >= tick)) for tick in ticks]
    row = f"High {high.sum()} {event[high].sum():.0f} {tested.model[high, 2].mean():.0%}"
    assert f"{row} {expected[0]:.0%}" in page_of("survival", tested)["risk-groups"]


def test_calibration_shows_risks_that_ignore_censored_patients():
    """The true risk is 0.35. Among the patients whose state is known, 0.75 have had the event."""
    rng, tested = np.random.default_rng(0), made_up("survival", 3000, 0.1)
    onset, leaving = rng.exponential(-1 / np.log(0.65), 3000), rng.exponential(0.37, 3000)
    time, event = np.minimum(onset, leaving), onset <= leaving
    happened = event & (time <= 1)
    tested.model[:, 2] = biased = happened.sum() / (happened | (time > 1)).sum()
    cohort = SURVIVAL.report_values(replace(tested, truth=np.c_[time, event]))["cohort"]
    assert cohort.predicted == pytest.approx(biased) == pytest.approx(0.75, abs=0.03)
    assert cohort.observed.low < 0.35 < cohort.observed.high < 0.45


def test_curves_count_each_patient_once():
    tested = replace(made_up("survival", 60, 0.5), cuts=(-0.2, 0.2))
    groups = SURVIVAL.report_values(tested.take(np.arange(180) // 3))["risk_groups"]["groups"]
    assert sum(len(group.time) for group in groups.values()) == 60


def test_a_quantitys_page_counts_the_values_outside_their_intervals():
    tested = made_up("quantity", 1500, 0.2)
    below, above = (
        np.sum(tested.truth < tested.model[:, 1]),
        np.sum(tested.truth > tested.model[:, 2]),
    )
    text = page_of("quantity", tested)["curves"]
    assert f"hold {1 - (below + above) / 1500:.0%}" in text and "3.2 wide" in text
    assert f"{below} fell below theirs and {above} above" in text and "1,000 of the samples" in text


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("subset", ["one patient", "the mildest", "the shortest", "all"])
def test_any_outside_cohort_has_a_page(kind, subset):
    """These give one class, no event, and a follow-up that ends before the horizon."""
    tested = made_up(kind, 60, 0.7)
    tested = replace(tested, folds=None, cuts=OUTCOMES[kind].cuts(tested.truth, tested.model))
    columns = tested.truth.reshape(60, -1)
    kept = {
        "one patient": [0],
        "the mildest": np.argsort(columns[:, -1])[:8],
        "the shortest": np.argsort(columns[:, 0])[:8],
        "all": np.arange(60),
    }
    page = page_of(kind, tested.take(kept[subset]))
    assert "ours" in page["verdict"] and "Linear" not in page["measures"]
    assert "nan" not in " ".join(page[section] for section in page.parts).split()
    assert ("better than chance on" in page["verdict"]) <= (subset != "all")


def test_mistakes_come_worst_first():
    truth = np.array([[0.5, 1], [3, 0], [0.5, 0], [0.5, 1]])
    prediction = np.array([[0, 0, chance, 1] for chance in (0.3, 0.9, 0.99, 0.8)])
    assert [mistake.sample for mistake in SURVIVAL.mistakes(truth, prediction)] == [1, 0]
    intervals = np.tile([0.0, -1, 1], (3, 1))
    mistakes = OUTCOMES["quantity"].mistakes(np.array([2, 0.5, -3]), intervals)
    assert [mistake.caption for mistake in mistakes] == ["-3, read as 0", "2, read as 0"]


def test_methods_name_only_what_the_run_used():
    about = models.about("auto")
    on_tables, on_images = (
        about.method_of("classes", ["table"]),
        about.method_of("survival", ["images"]),
    )
    assert "EfficientNet" not in on_tables and "lasso" in on_tables and "adaptive" not in on_tables
    assert "EfficientNet" in on_images and "Tables" not in on_images and "lasso" not in on_images
    assert "each modality" not in on_tables and "EfficientNet" not in about.method_of(
        "classes", ["features"]
    )
