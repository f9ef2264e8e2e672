"""Runs, presets and searches that 0.1.0 stored still open, predict, export and resume."""

import json
from pathlib import Path

import bare
import numpy as np
import pandas as pd
import pytest

import oncozoo
from oncozoo.serving import request
from released import cases

pytestmark = pytest.mark.usefixtures("pins")

TOLERANCE = 1e-5

QUICK_TO_EXPORT = ["finished/auto_tables", "finished/aifsdl_pcd", "finished/twin_cnn"]
SLOW_TO_EXPORT = [
    "finished/auto_genes_and_images",
    *cases.COPIED_PRESETS,
    "idl_ccdc_glas",
    "twin_cnn_breast",
]
WHOLE_RUNS = [name for name in cases.RUNS if name not in cases.MODEL_ONLY]


def pinned(file, name):
    return json.loads(Path(file).read_text())[name]


def assert_same_predictions(actual, expected, tolerance=TOLERANCE):
    """Later versions may add columns."""
    actual, expected = actual[expected.columns], expected.copy()
    for name in expected.columns:
        if name.startswith("p_"):
            np.testing.assert_allclose(actual[name].astype(float), expected[name], 0, tolerance)
        else:
            assert actual[name].tolist() == expected[name].tolist(), name


def assert_same_trials(actual, expected):
    assert len(actual) == len(expected)
    for trial, pinned_trial in zip(actual, expected, strict=True):
        assert trial["values"] == pytest.approx(pinned_trial["values"])
        assert trial["score"] == pytest.approx(pinned_trial["score"])


def serve(version, body):
    return bare.run_in_session(version, bare.feed_of_rest(version, body))


@pytest.mark.parametrize("source", QUICK_TO_EXPORT + SLOW_TO_EXPORT)
def test_a_model_predicts_what_it_did(source):
    expected, model = pinned("models.json", source), oncozoo.load(source)
    assert list(model.classes) == expected["classes"]
    assert_same_predictions(model.predict(expected["data"]), pd.DataFrame(expected["predictions"]))


@pytest.mark.parametrize(
    "source", QUICK_TO_EXPORT + [pytest.param(s, marks=pytest.mark.slow) for s in SLOW_TO_EXPORT]
)
def test_an_export_answers_old_requests_and_new_ones(source):
    expected, model = pinned("models.json", source), oncozoo.load(source)
    version = model.export("exported")
    served = serve(version, expected["request"])
    np.testing.assert_allclose(
        served["probabilities"], expected["served_probabilities"], 0, TOLERANCE
    )
    assert [label.decode() for label in served["label"]] == expected["served_labels"]

    body, samples = request(model, expected["data"])
    rows = pd.DataFrame(serve(version, body)["probabilities"], samples)
    predictions = pd.DataFrame(expected["predictions"]).filter(like="p_")
    np.testing.assert_allclose(rows.groupby(level=0, sort=False).mean(), predictions, 0, TOLERANCE)


@pytest.mark.parametrize("name", WHOLE_RUNS)
def test_a_finished_run_opens_and_the_same_call_leaves_it_as_it_is(name):
    folder = Path("finished", name)
    results = [folder / "predictions.csv", folder / "metrics.json", folder / "model/model.keras"]
    before = [path.read_bytes() for path in results]
    accuracy = json.loads(before[1])["accuracy"]
    for run in (oncozoo.Run(folder), cases.fit(name, folder)):
        assert run.metrics["accuracy"] == accuracy
        assert run.details["settings"]["entry"] == cases.RUNS[name][0]
        assert_same_predictions(run.predictions, pd.read_csv(folder / "predictions.csv"))
        assert set(run.model.classes) == {"low", "middle", "high"}
        assert f"{accuracy['value']:.3f}" in str(run)
    assert [path.read_bytes() for path in results] == before


@pytest.mark.parametrize("name", cases.STOPPED_RUNS)
def test_a_stopped_run_keeps_its_finished_fold_and_ends_as_a_new_one_does(name):
    assert not Path("stopped", name, "predictions.csv").exists()
    run, new = cases.fit(name, Path("stopped", name)), cases.fit(name, Path("new", name))
    undisturbed = pd.read_csv(Path("finished", name, "predictions.csv"))
    first_fold = undisturbed["fold"] == 0  # it had ended before the kill
    assert_same_predictions(run.predictions[first_fold], undisturbed[first_fold])
    assert_same_predictions(run.predictions[~first_fold], new.predictions[~first_fold])
    data = pinned("models.json", f"finished/{name}")["data"]
    assert_same_predictions(run.model.predict(data), new.model.predict(data))


@pytest.mark.parametrize("name", cases.SEARCHES)
def test_a_finished_search_is_read_back_and_can_go_on(name):
    bowl = cases.Bowl()
    tuner = cases.search_bowl(name, "finished/searches", bowl, cases.SEARCH_TRIALS + 3)
    assert bowl.trials_run == 3
    assert tuner.history()[: cases.SEARCH_TRIALS] == pinned("searches.json", name)


@pytest.mark.parametrize("name", cases.SEARCHES)
def test_a_stopped_search_runs_only_the_rest_of_the_same_trials(name):
    bowl = cases.Bowl()
    tuner = cases.search_bowl(name, "stopped/searches", bowl)
    assert bowl.trials_run == cases.SEARCH_TRIALS - cases.STOPPED_AFTER_BATCHES * tuner.batch_size
    assert_same_trials(tuner.history(), pinned("searches.json", name))


@pytest.mark.parametrize("folder", ["finished/searches", "from the start"])
def test_a_keras_search_gives_the_same_trials_and_best_model(folder):
    actual, expected = cases.search_keras(folder), pinned("searches.json", "keras")
    np.testing.assert_allclose(actual["predictions"], expected["predictions"], 0, TOLERANCE)
    for trial, pinned_trial in zip(actual["history"], expected["history"], strict=True):
        assert trial["values"] == pinned_trial["values"]
        assert trial["score"] == pytest.approx(pinned_trial["score"], abs=TOLERANCE)


@pytest.mark.parametrize("name", ["auto_tables", "twin_cnn"])
def test_a_finished_run_can_be_validated(name):
    run = f"finished/{name}"
    ids = pd.Index([f"s{i}" for i in range(4)], name="sample")
    labels = pd.DataFrame({"grade": ["LOW", "middle", "high", "LOW"]}, ids)
    data, classes = pinned("models.json", run)["data"], ["low", "middle", "high"]
    cohort = oncozoo.datasets.read(data, labels=labels, label="grade", classes=classes)
    validation = oncozoo.validate(run, cohort, "validation")
    assert_same_predictions(
        validation.predictions, pd.DataFrame(pinned("models.json", run)["predictions"])
    )
    assert validation.metrics["notes"][-1] == "No linear baseline was kept with this model."
