"""What every entry promises for every outcome. A new registry line is tested on arrival."""

import json
import shutil
import zipfile
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import cycle
from unittest import mock

import cohorts
import keras
import keras_tuner
import numpy as np
import pytest
from bare import run_in_c, run_in_session
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import roc_auc_score

import oncozoo
from oncozoo import models
from oncozoo.datasets import Cohort, Images
from oncozoo.evaluation import nested
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import tensors
from oncozoo.learning.inputs import table_arrays
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Bags
from oncozoo.outcomes import KINDS, outcome_of
from oncozoo.workflows import stages

# The quick suite takes every entry with classes, and each other outcome with one entry.
QUICK = {("aifsdl_pcd", "quantity"), ("idl_ccdc", "survival")}
COLUMNS = {  # of predictions.csv: the truth's, then the prediction's
    "classes": (["label"], ["prediction", "p_class 0", "p_class 1", "p_class 2"]),
    "quantity": (["label"], ["prediction", "low", "high"]),
    "survival": (["time", "event"], ["risk", "p_event within 5 years"]),
}
LEAST_SCORE = {"classes": ("auc", 0.7), "quantity": ("r2", 0.3), "survival": ("c_index", 0.65)}


def combination(name, kind):
    marks = [pytest.mark.xdist_group(f"{name}-{kind}")]
    if kind != "classes" and (name, kind) not in QUICK:
        marks.append(pytest.mark.slow)
    return pytest.param((name, kind), marks=marks, id=f"{name}-{kind}")


COMBINATIONS = [combination(name, kind) for name in models.ENTRIES for kind in KINDS]
# For the costliest checks: every entry with classes, and with one of the other outcomes in turn.
SOME_COMBINATIONS = [
    combination(name, kind)
    for name, other in zip(models.ENTRIES, cycle(["survival", "quantity"]))
    for kind in ("classes", other)
]


class Stop(BaseException):
    pass


@dataclass
class Case:
    name: str
    kind: str
    cohort: Cohort
    run: oncozoo.Run
    model: oncozoo.Model  # loaded from a copy of the run's model folder

    def study(self, cohort, paper=False):
        entry = models.entry(self.name, **cohorts.SMALL.get(self.name, {}), paper=paper)
        rows = stages.make_rows(entry, cohort)
        return nested.Study(entry, rows, Settings(self.name, trials=2, folds=2, paper=paper))

    def held(self, fold):
        return np.flatnonzero(self.run.predictions["fold"] == fold)


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    """Each combination is fitted once, in whatever order the tests ask for it."""
    return cache(lambda name, kind: fitted(name, kind, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="module", params=COMBINATIONS)
def case(request, case_of):
    return case_of(*request.param)


def fitted(name, kind, folder):
    """A run that was stopped after the first stage of its first fold, and resumed."""
    cohort = cohorts.with_outcome(cohorts.for_entry(name, folder), kind)
    settings = {"trials": 2, "folds": 2, "options": cohorts.SMALL.get(name), "verbose": False}
    log = Job._record_search

    def log_and_stop(*args):
        log(*args)
        raise Stop

    with mock.patch.object(Job, "_record_search", log_and_stop), pytest.raises(Stop):
        oncozoo.fit(name, cohort, folder / "run", **settings)
    run = oncozoo.fit(name, cohort, folder / "run", **settings)
    moved = shutil.copytree(run.folder / "model", folder / "moved")
    return Case(name, kind, cohort, run, oncozoo.load(moved))


def assert_predicts(case, table, prediction, tolerance):
    """The table's columns are those of this prediction."""
    for name, expected in outcome_of(case.cohort).columns(np.asarray(prediction)).items():
        if expected.dtype == object:
            assert list(table[name]) == list(expected)
        else:
            np.testing.assert_allclose(table[name], expected, rtol=tolerance, atol=tolerance)


def assert_coherent(kind, prediction):
    assert np.isfinite(prediction).all()
    if kind == "classes":
        np.testing.assert_allclose(prediction.sum(axis=1), 1, atol=1e-5)
    elif kind == "quantity":
        value, low, high = prediction.T
        assert (low < value).all() and (value < high).all()
    else:
        chances = prediction[np.argsort(prediction[:, 0]), 1:]
        assert 0 <= chances.min() <= chances.max() <= 1
        assert min(np.diff(chances, axis=axis).min() for axis in (0, 1)) > -1e-6


def test_it_learns_and_keeps_patients_whole(case):
    table, (truth, predicted) = case.run.predictions, COLUMNS[case.kind]
    first = ["sample", "group", "fold", *truth, predicted[0]]
    assert list(table)[: len(first)] == first and set(predicted) <= set(table)
    assert list(table["sample"]) == list(case.cohort.samples)
    assert table.groupby("group")["fold"].nunique().max() == 1
    measure, least = LEAST_SCORE[case.kind]
    assert case.run.metrics[measure]["value"] > least
    if case.kind == "classes":
        assert_coherent(case.kind, table[predicted[1:]].to_numpy())
        right = table["label"] == table["prediction"]
        assert case.run.metrics["accuracy"]["value"] == right.mean()


def test_held_out_patients_change_nothing_and_nor_does_a_stop(case, tmp_path):
    """Fold 0 is learned again in one go, after scrambling most of its held-out samples."""
    held = case.held(0)
    kept, changed = held[:6], held[6:]
    donors = np.arange(len(case.cohort))
    donors[changed] = np.roll(changed, 3)
    modalities = {m: data.take(donors) for m, data in case.cohort.modalities.items()}
    for data in modalities.values():
        if not isinstance(data, Images):
            data.values[changed] = data.values[changed] * 500 + 1000
    cohort = replace(case.cohort, modalities=modalities, labels=case.cohort.labels.copy())
    if case.kind == "quantity":
        cohort.labels[held] *= -10
    else:
        cohort.labels[held] = (cohort.labels[held] + 1) % len(cohort.classes)
    if case.kind == "survival":
        # The same times in another order: their range decides which times a model answers for.
        cohort = replace(cohort, time=cohort.time[donors])
    fold = case.study(cohort).fold(held, tmp_path)
    assert asdict(fold.record) == case.run.details["folds"][0]
    assert_coherent(case.kind, fold.prediction)
    assert_predicts(case, case.run.predictions.iloc[kept], fold.prediction[:6], 1e-6)


def test_predict_the_keras_file_and_the_saved_model_agree(case):
    cohort = case.cohort.take(np.arange(10))
    predicted = case.model.predict(cohort)
    assert list(predicted)[:2] == ["sample", COLUMNS[case.kind][1][0]]
    feed = {}
    for m, data in case.model.read(cohort).modalities.items():
        if isinstance(data, Images):
            tiles = [next(bag[0].tiles()) if bag else b"" for bag in data.pictures]
            feed[m] = np.array(tiles, object)
        else:
            feed |= table_arrays(m, data)
    outcome, folder = outcome_of(case.cohort), case.run.folder / "serving" / "1"
    prediction = case.model.keras(tensors(feed, case.model.keras))[outcome.output]
    assert_predicts(case, predicted, prediction, 1e-5)
    served, in_c = run_in_session(folder, feed), run_in_c(folder, feed)
    for name, expected in outcome.serving_outputs(prediction).items():
        if name == "label":
            assert [label.decode() for label in served[name]] == list(predicted["prediction"])
            continue
        for answers in (served, in_c):
            np.testing.assert_allclose(answers[name], expected, rtol=1e-5, atol=1e-5)
    if case.kind == "classes":
        assert np.mean(predicted["prediction"] == np.array(cohort.classes)[cohort.labels]) > 0.5
    else:
        ranking = COLUMNS[case.kind][1][0]
        assert np.corrcoef(served[ranking], np.arange(10) // 2 % 3)[0, 1] > 0.6


def test_no_answer_depends_on_the_other_rows(case):
    """Three samples are answered alone, and beside samples that are empty or on another scale."""
    model, cohort = case.model, case.cohort.take(np.arange(2, 12))
    for data in cohort.modalities.values():
        if not isinstance(data, Images):
            data.values[3:] = data.values[3:] * 500 + 1000
    cohort.modalities.update(
        {m: cohorts.lacking(data, np.arange(10) == 9) for m, data in cohort.modalities.items()}
    )
    together, reasons = model.answers(model.read(cohort))
    assert list(reasons[:3]) == [""] * 3 and reasons[9]
    for row in range(3):
        alone, (reason,) = model.answers(model.read(cohort.take(np.array([row]))))
        np.testing.assert_allclose(alone[0], together[row], rtol=1e-5, atol=1e-5)
        assert not reason


def test_a_saved_model_holds_no_identifier_or_code(case):
    with zipfile.ZipFile(case.run.folder / "model" / "model.keras") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
        assert b'"Lambda"' not in archive.read("config.json")
    files = [*(case.run.folder / "serving").rglob("*"), case.run.folder / "model" / "manifest.json"]
    for content in contents + [path.read_bytes() for path in files if path.is_file()]:
        assert b"sample-0" not in content and b"patient-" not in content
    schema = json.loads((case.run.folder / "serving/1/assets.extra/schema.json").read_text())
    assert schema.get("classes", []) == list(outcome_of(case.cohort).class_names)
    assert set(case.cohort.modalities) <= set(schema["inputs"])


def test_a_saved_model_holds_no_patients_values(case):
    """No three neighbouring values of a row are stored, either raw or as the head computes them."""
    model, files = case.model, list((case.run.folder / "serving").rglob("*"))
    with zipfile.ZipFile(case.run.folder / "model" / "model.keras") as archive:
        stored = archive.read("model.weights.h5")
    stored += b"".join(path.read_bytes() for path in files if path.is_file())
    cohort = case.cohort.take(np.arange(2, 7))
    rows = stages.make_rows(models.entry(case.name), cohort, model.encoders)
    tables = [rows.table(m).values for m in rows.modalities]
    asked = rows.keeping(
        {m: [*model.inputs[m]["features"], *model.inputs[m]["text"]] for m in rows.tables}
    )
    tables += [part(tensors(asked.arrays(), part)).numpy() for part in model.preprocessing.values()]
    runs = [row[:3] for table in tables for row in table if np.nan_to_num(row[:3]).all()]
    runs = [run.tobytes() for run in runs if len(run) == 3]
    assert runs and not any(run in stored for run in runs)
    if case.kind != "classes":  # nor is one patient's time or measurement
        observed = case.cohort.labels if case.cohort.time is None else case.cohort.time
        weights = np.concatenate([np.ravel(weight) for weight in model.head.weights])
        # Among thousands of weights, one may equal such a number by chance.
        assert np.isin(np.unique(observed).astype("f"), weights.astype("f")).sum() <= 1
    assert any(weight.numpy().tobytes()[:12] in stored for weight in model.head.weights)


def test_the_parts_of_a_model_have_names(case):
    model, modalities = case.model, case.cohort.modalities
    images = [m for m, data in modalities.items() if isinstance(data, Images)]
    assert list(model.encoders) == images
    assert ("rna" in model.preprocessing) == ("rna" in modalities)
    assert KINDS[case.kind].output in model.head.output


def on_noise(name, kind, folder, leak):
    """The truth and the predictions of 80 of 160 patients, whose features are noise.

    For an entry that takes only images, the noise stands in for their encoder's features.
    """
    x, y = np.random.default_rng(0).normal(size=(160, 2000)).astype("f"), np.arange(160) % 2
    takes_tables = 1 in models.about(name).tables
    if leak:
        x = SelectKBest(k=20).fit_transform(x, y)
    noise = x if takes_tables else Images((("picture",),) * len(y))
    cohort = cohorts.with_outcome(cohorts.of_arrays(y, noise=noise), kind)
    bags = {} if takes_tables else {"noise": Bags(x, np.arange(len(y)), np.zeros((len(y), 2)))}
    # At its smallest sizes, cnn_rnn_vote learns too little from 80 patients to show a leak.
    options = {"features": 20} if name == "cnn_rnn_vote" else cohorts.SMALL.get(name, {})
    rows, entry = Rows.of(cohort, bags), models.entry(name, **options)
    fold = nested.Study(entry, rows, Settings(name, trials=2)).fold(np.arange(80), folder)
    return rows.truth[:80], fold.prediction


def is_above_chance(kind, prediction):
    """By chance the AUC of 80 patients has a deviation of 0.065."""
    return roc_auc_score(np.arange(80) % 2, prediction[:, 1 if kind == "classes" else 0]) > 0.7


@pytest.mark.parametrize("pair", COMBINATIONS)
def test_noise_scores_chance_and_claims_no_more(pair, tmp_path):
    name, kind = pair
    truth, prediction = on_noise(name, kind, tmp_path, leak=False)
    assert not is_above_chance(kind, prediction)
    # Calibration on rows that a network has seen would give narrow intervals and spread risks.
    if kind == "quantity":
        assert np.mean((prediction[:, 1] <= truth) & (truth <= prediction[:, 2])) > 0.78
    if kind == "survival":
        assert prediction[:, 0].std() < 0.4


@pytest.mark.parametrize("pair", COMBINATIONS)
def test_the_noise_test_catches_features_chosen_on_all_patients(pair, tmp_path):
    name, kind = pair
    assert is_above_chance(kind, on_noise(name, kind, tmp_path, leak=True)[1])


@pytest.mark.slow
@pytest.mark.parametrize("case", SOME_COMBINATIONS, indirect=True)
def test_it_can_be_fine_tuned(case, tmp_path, monkeypatch):
    monkeypatch.setattr("oncozoo.workflows.transfer.MOST_EPOCHS", 2)
    cohort = cohorts.with_outcome(cohorts.for_entry(case.name, tmp_path, seed=1), case.kind, 1)
    cohort = replace(cohort, samples="new " + cohort.samples, groups="new " + cohort.groups)
    run = oncozoo.fit(case.name, cohort, tmp_path / "run", start=case.run.folder, folds=2)
    measure, least = LEAST_SCORE[case.kind]
    assert run.metrics[measure]["value"] > least


@pytest.mark.slow
@pytest.mark.parametrize("case", SOME_COMBINATIONS, indirect=True)
def test_the_printed_settings_train(case, tmp_path):
    fold = case.study(case.cohort, paper=True).fold(case.held(0), tmp_path)
    assert_coherent(case.kind, fold.prediction)
    assert not any(search.screened for search in fold.record.searches)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "shape"),
    [(name, (20,)) for name in models.ENTRIES]
    + [(n, (16, 16, 3)) for n in ("twin_cnn", "alo_fusion")],
)
def test_it_is_a_hypermodel_on_its_own(name, shape, kind):
    cohort = cohorts.with_outcome(cohorts.of_arrays(np.arange(6) % 3, x=np.ones((6, 1))), kind)
    rows, hp = Rows.of(cohort).for_training(), keras_tuner.HyperParameters()
    hypermodel = oncozoo.hypermodel(name, shape, 3 if kind == "classes" else rows.outcome)
    assert isinstance(hypermodel, keras_tuner.HyperModel)
    model = hypermodel.build(hp)
    x = np.random.default_rng(0).random((6, *shape), "float32")
    assert hp.space and model.optimizer is not None
    estimate = np.asarray(model(x))
    assert_coherent(kind, rows.outcome.finish(estimate))
    compiled = keras.losses.get(model.loss)(
        keras.ops.convert_to_tensor(rows.targets, "float32"), estimate
    )
    assert np.mean(compiled) == pytest.approx(rows.outcome.loss.value(estimate, rows.targets), 1e-4)
