"""The report, from made-up folds so that nothing is trained."""

import ast
import base64
import io
import os
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import cohorts
import keras
import matplotlib
import numpy as np
import pytest
from pages import Page
from PIL import Image
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from oncozoo import models
from oncozoo.datasets import Table
from oncozoo.evaluation import results
from oncozoo.evaluation.records import FoldResult
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.records import JobRecord, SearchRecord
from oncozoo.outcomes import outcome_of
from oncozoo.outcomes.classes import curves, measures
from oncozoo.report import figures, mistakes, python_call, render, searches
from oncozoo.storage.details import CohortSummary, Details, metrics_json
from oncozoo.trained.model import Model
from oncozoo.vision.encoders import pixel_encoder
from oncozoo.workflows.training import PACKAGES

BOLD = "<b>x</b>"
AWKWARD = '$\\nope{$ "><i>肿瘤</i> {{ 7 * 7 }}'


def chances(y, classes, rng, skill=1.5):
    odds = np.exp(rng.normal(size=(len(y), classes)) + skill * np.eye(classes)[y])
    return odds / odds.sum(axis=1, keepdims=True)


def search(name="network", oracle="alo", screened=True, scores=(0.7, None, 0.5, 0.6)):
    best = {"units": 24, "rate": 0.00123456}
    return SearchRecord(name, oracle, screened, "validation loss", list(scores), best)


def arguments(cohort, model=None, stages=(), skill=1.5, command="oncozoo fit", notes=None):
    """What `fit` would pass to `render`, with a part for each of several modalities."""
    rng, classes, folds = np.random.default_rng(0), len(cohort.classes), []
    several = cohort.modalities if len(cohort.modalities) > 1 else {}
    names = {m: x.features for m, x in cohort.modalities.items() if isinstance(x, Table)}
    patient = np.unique(cohort.groups, return_inverse=True)[1]
    for k in range(3):
        held = np.flatnonzero(patient % 3 == k)
        y = cohort.labels[held]
        prediction, parts = chances(y, classes, rng, skill), {}
        for m, data in several.items():
            parts[m] = np.where(data.present[held, None], chances(y, classes, rng), np.nan)
        chosen = {m: [features[0], features[1 + k]] for m, features in names.items()}
        record = JobRecord(2, 3, list(stages), chosen, notes or {})
        effects = {
            m: {f: 0.1 / (1 + i) for i, f in enumerate(features)} for m, features in names.items()
        }
        without = {m: chances(y, classes, rng, 3 * skill * i) for i, m in enumerate(several)}
        linear = chances(y, classes, rng, 0)
        folds.append(FoldResult(held, prediction, parts, without, linear, effects, record))
    settings, records = Settings("aifsdl_pcd", folds=3), [fold.record for fold in folds]
    details = Details(
        settings=settings,
        outcome="classes",
        command=command,
        call=python_call(settings),
        inner_folds=3,
        versions=dict.fromkeys(PACKAGES, "1.0"),
        cohort=CohortSummary.of(cohort),
        folds=records,
        final=records[0],
        features=results.features(folds),
    )
    about = models.about(settings.entry)
    return cohort, about, model, folds, results.score(cohort, folds, 8), details


def table_cohort(classes, modalities=("rna",), samples=120):
    rng, y = np.random.default_rng(1), np.arange(samples) // 2 % len(classes)
    found = {m: Table.of(rng.normal(size=(samples, 30))) for m in modalities}
    return cohorts.of_arrays(y, classes, np.arange(samples) // 2, **found)


@pytest.fixture(scope="module")
def given():
    """Two classes and two tables, with awkward text wherever a user's text goes."""
    cohort = table_cohort((AWKWARD, BOLD), ("rna", BOLD))
    rna = replace(cohort.modalities["rna"], features=(BOLD, *(f"g{i}" for i in range(29))))
    text = {"name": BOLD, "notes": (BOLD,), "citation": BOLD, "terms": BOLD}
    cohort = replace(cohort, modalities={**cohort.modalities, "rna": rna}, **text)
    stages = [search(AWKWARD), search("genes", "ciwo", False), search("head", "random", False)]
    return arguments(cohort, None, stages, 1.1, command=f"oncozoo fit '{BOLD}'", notes={BOLD: 0.25})


@pytest.fixture(scope="module")
def page(given):
    return Page(render(*given))


def test_the_verdict_comes_first_and_the_command_last(given, page):
    assert list(page.parts)[1] == "verdict" and list(page.parts)[-1] == "methods"
    scores = metrics_json(given[4])
    assert page["verdict"].startswith(scores["verdict"])
    for measured in (scores, *scores["baselines"].values()):
        assert "{value:.3f} ({low:.3f} to {high:.3f})".format(**measured["auc"]) in page["verdict"]
    assert f"Model: AUC {scores['auc']['value']:.3f}" in page["curves"]
    assert f"To repeat this run oncozoo fit '{BOLD}'" in page["methods"]
    assert "120 samples from 60 patients" in page["cohort"]
    assert "Each holds out 20 of the patients" in page["cohort"]


def test_it_names_each_oracle_and_its_form(page):
    for line in ("alo , screened", "ciwo , as printed", "random , random search"):
        assert f"{line}, 4 candidates (1 failed)" in page["searches"]
    assert "units = 24, rate = 0.00123" in page["searches"]
    assert "genes (ciwo, as printed, 4 candidates)" in page["methods"]


def test_it_scores_parts_modalities_and_features(given, page):
    part = metrics_json(given[4])["parts"]["rna"]["accuracy"]["value"]
    assert f"rna 120 {part:.3f}" in page["parts"]
    helpful, harmful = page["modalities"].split(BOLD)
    assert "Helps" in helpful and "Harms" in harmful
    assert f"{BOLD} 0.1 3 of 3 g0 0.05 1 of 3" in page["features"]
    assert "agreed on 1. Two folds' choices overlap by 0.33" in page["features"]
    assert "MAE" not in page["measures"] and "mistakes" not in page.parts


def check_text_stays_text(page):
    assert not {"b", "i", "script", "link", "a"} & {tag for tag, _ in page.tags}
    for section in ("cohort", "curves", "confusion", "searches", "features", "methods"):
        assert BOLD in page[section]
    assert AWKWARD in page["confusion"]
    assert len(page.images()) == 6 and all(src.startswith("data:") for src in page.images())


def test_text_stays_text_and_no_sample_is_named(page):
    check_text_stays_text(page)
    assert "sample-0" not in page.source and "patient-" not in page.source
    for src in page.images():
        assert ElementTree.fromstring(base64.b64decode(src.split(",")[1])).tag.endswith("svg")


def test_chromium_shows_text_as_text(page, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("no chromium on PATH")
    (tmp_path / "report.html").write_text(page.source, encoding="utf-8")
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags += [f"--disable-{name}" for name in quiet]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += ["--enable-logging=stderr", "--dump-dom", f"--screenshot={tmp_path / 'shot.png'}"]
    command = [browser, *flags, "--window-size=1000,2200", (tmp_path / "report.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    check_text_stays_text(Page(shown.stdout))
    assert "CONSOLE" not in shown.stderr  # where a blocked request would be logged
    pixels = np.asarray(Image.open(tmp_path / "shot.png").convert("RGB"), int)
    baseline = np.abs(pixels - (0xD5, 0x5E, 0)).sum(axis=-1) < 30
    assert baseline.sum() > 300  # the curves were drawn: the legend alone has 72 such pixels


def test_a_figure_ignores_and_keeps_the_users_matplotlib_settings():
    def draw(axes):
        axes.plot([1, 2], label="$\\nope{$")
        axes.legend()

    plain = figures.plot(draw, BOLD)
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9}):
        assert figures.plot(draw, BOLD) == plain
        assert matplotlib.rcParams["lines.linewidth"] == 9
    assert Page(plain).tags[0][1]["alt"] == BOLD


def test_ordered_stages_get_error_measures_for_each_part():
    given = arguments(table_cohort(("I", "II", "III", "IV"), ("rna", "cna")), command=None)
    page = Page(render(*given))
    assert f"MAE {metrics_json(given[4])['mae']['value']:.3f}" in page["measures"]
    assert f"cna {metrics_json(given[4])['parts']['cna']['mae']['value']:.3f}" in page["measures"]
    assert "IV: AUC" in page["curves"] and "searches" not in page.parts
    assert "oncozoo.fit('aifsdl_pcd', cohort, out='run', folds=3, seed=0)" in page["methods"]


def test_cohorts_that_share_no_sample_each_get_a_verdict():
    """Here the modality gives the class away, and pooled scores would call that skill."""
    cohort = table_cohort(("a", "b", "c", "d"), ("left", "right"))
    lacks = {"left": cohort.labels >= 2, "right": cohort.labels < 2}
    halves = {m: cohorts.lacking(data, lacks[m]) for m, data in cohort.modalities.items()}
    cohort, about, _, folds, _, details = arguments(replace(cohort, modalities=halves))
    for fold in folds:
        fold.prediction[:] = np.eye(2).repeat(2, 1)[cohort.labels[fold.held_out] // 2]
    scores = results.score(cohort, folds, 8)
    verdict = Page(render(cohort, about, None, folds, scores, details))["verdict"]
    assert scores.measures["auc"]["low"] > 0.75 and "beats the majority" not in verdict
    assert verdict.count("60 samples The model is no better than chance") == 2


def test_the_worst_errors_are_shown_with_maps(tmp_path):
    y = np.arange(24) // 2 % 2
    slides = cohorts.pictures(y, np.random.default_rng(0), 1, tmp_path / "images")
    cohort = cohorts.of_arrays(y, ("a", BOLD), np.arange(24) // 2, slides=slides)
    x = keras.Input((), dtype="string", name="slides")
    maps = keras.layers.Conv2D(2, 3)(keras.layers.Rescaling(1 / 255)(pixel_encoder(16)(x)))
    p = keras.layers.Softmax()(keras.layers.GlobalAveragePooling2D()(maps))
    model = Model(keras.Model({"slides": x}, {"probabilities": p}), None, None)

    right = np.full(24, 0.9)
    right[[4, 5, 7, 20]] = 0.1, 0.05, 0.3, 0.2  # 4 and 5 are one patient's
    p = np.where(np.eye(2)[y] == 1, right[:, None], 1 - right[:, None])
    shown = mistakes.worst(cohort, model, outcome_of(cohort).mistakes(y, p))["slides"]
    found = [(case.mistake.sample, case.mistake.caption) for case in shown]
    assert found == [
        (5, f"a, read as {BOLD}"),
        (20, f"a, read as {BOLD}"),
        (7, f"{BOLD}, read as a"),
    ]
    picture = base64.b64decode(Page(shown[0].heat_map).images()[0].split(",")[1])
    assert Image.open(io.BytesIO(picture)).size == (mistakes.SIDE, mistakes.SIDE)

    page = Page(render(*arguments(cohort, model, skill=-9)))
    assert page["mistakes"].count("read as") == 4 and "sample-0" not in page.source
    assert mistakes.worst(cohort, model, outcome_of(cohort).mistakes(y, np.eye(2)[y])) == {
        "slides": []
    }


def test_calibration_and_confusion_match_scikit_learn():
    cohort = table_cohort(("a", "b", "c"), samples=300)
    p = chances(cohort.labels, 3, np.random.default_rng(0))
    observed, predicted = calibration_curve(
        cohort.labels == 1, p[:, 1], n_bins=10, strategy="quantile"
    )
    found = curves.reliability(cohort.labels == 1, p[:, 1])
    np.testing.assert_allclose(found, (predicted, observed))
    np.testing.assert_allclose(curves.reliability(np.arange(4) < 1, np.ones(4)), [[1], [0.25]])
    counts = measures.confusion(cohort.labels, p)
    assert counts == confusion_matrix(cohort.labels, p.argmax(axis=1)).tolist()


def test_failed_trials_leave_the_best_as_it_was():
    best = searches.best_so_far([None, 3, None, 4, 1])
    np.testing.assert_array_equal(best, [np.nan, 3, 3, 3, 1])


def test_the_python_call_repeats_the_settings():
    settings = Settings("auto", "alo", 7, 4, 0, True, {"name": "it's"})
    call = ast.parse(python_call(settings)).body[0].value
    given = {word.arg: ast.literal_eval(word.value) for word in call.keywords if word.arg != "out"}
    assert Settings(call.args[0].value, **given) == settings


def test_withheld_samples_are_counted_and_a_normalisation_is_named():
    cohort, about, _, folds, metrics, details = arguments(table_cohort(("a", "b")))
    page = Page(render(cohort, about, None, folds, metrics, details))
    assert "withheld" not in page["verdict"] and "ranks" not in page["methods"]
    folds = [replace(fold, withheld=(fold.held_out < 7).tolist()) for fold in folds]
    details = replace(details, final=replace(details.final, ranked=["rna"]))
    page = Page(render(cohort, about, None, folds, results.score(cohort, folds, 8), details))
    assert "withheld an answer for 7 of the 120 held-out samples" in page["verdict"]
    assert "rna were first normalised within each sample" in page["methods"]
