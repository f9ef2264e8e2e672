"""What every entry promises. A new registry line is tested on arrival."""

import json
import shutil
import zipfile
from dataclasses import asdict, dataclass, replace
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
from oncozoo.workflows import stages

each_entry = [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in models.ENTRIES]


class Stop(BaseException):
    pass


@dataclass
class Case:
    name: str
    cohort: Cohort
    run: oncozoo.Run

    def study(self, cohort, paper=False):
        entry = models.entry(self.name, **cohorts.SMALL.get(self.name, {}), paper=paper)
        rows = stages.make_rows(entry, cohort)
        return nested.Study(entry, rows, Settings(self.name, trials=2, folds=2, paper=paper))

    def held(self, fold):
        return np.flatnonzero(self.run.predictions["fold"] == fold)


@pytest.fixture(scope="module", params=each_entry)
def case(request, tmp_path_factory):
    """A run that was stopped after the first stage of its first fold, and resumed."""
    name, folder = request.param, tmp_path_factory.mktemp(request.param)
    cohort = cohorts.for_entry(name, folder)
    settings = {"trials": 2, "folds": 2, "options": cohorts.SMALL.get(name), "verbose": False}
    log = Job._record_search

    def log_and_stop(*args):
        log(*args)
        raise Stop

    with mock.patch.object(Job, "_record_search", log_and_stop), pytest.raises(Stop):
        oncozoo.fit(name, cohort, folder / "run", **settings)
    return Case(name, cohort, oncozoo.fit(name, cohort, folder / "run", **settings))


def chances(frame):
    return frame.filter(like="p_").to_numpy()


def test_it_learns_and_keeps_patients_whole(case):
    table = case.run.predictions
    head = ["sample", "group", "fold", "label", "prediction"]
    assert list(table) == head + [f"p_{name}" for name in case.cohort.classes]
    assert list(table["sample"]) == list(case.cohort.samples)
    assert table.groupby("group")["fold"].nunique().max() == 1
    np.testing.assert_allclose(chances(table).sum(axis=1), 1, atol=1e-5)
    assert case.run.metrics["auc"]["value"] > 0.7
    assert case.run.metrics["accuracy"]["value"] == np.mean(table["label"] == table["prediction"])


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
    labels = case.cohort.labels.copy()
    labels[held] = (labels[held] + 1) % 3
    study = case.study(replace(case.cohort, modalities=modalities, labels=labels))
    fold = study.fold(held, tmp_path)
    assert asdict(fold.record) == case.run.details["folds"][0]
    found = fold.prediction
    np.testing.assert_allclose(found[:6], chances(case.run.predictions)[kept], atol=1e-6)


def test_predict_the_keras_file_and_the_saved_model_agree(case, tmp_path):
    cohort = case.cohort.take(np.arange(10))
    shutil.copytree(case.run.folder / "model", tmp_path / "moved")
    predicted = oncozoo.load(tmp_path / "moved").predict(cohort)
    assert list(predicted)[:2] == ["sample", "prediction"]
    feed = {}
    for m, data in cohort.modalities.items():
        if isinstance(data, Images):
            tiles = [next(bag[0].tiles()) if bag else b"" for bag in data.pictures]
            feed[m] = np.array(tiles, object)
        else:
            feed |= table_arrays(m, data)
    reloaded = keras.saving.load_model(case.run.folder / "model" / "model.keras")
    served = run_in_session(case.run.folder / "serving" / "1", feed)
    in_c = run_in_c(case.run.folder / "serving" / "1", feed)
    for found in (reloaded(tensors(feed, reloaded)), served, in_c):
        np.testing.assert_allclose(found["probabilities"], chances(predicted), atol=1e-5)
    assert [label.decode() for label in served["label"]] == list(predicted["prediction"])
    assert np.mean(predicted["prediction"] == np.array(cohort.classes)[cohort.labels]) > 0.5


def test_a_saved_model_holds_no_identifier_or_code(case):
    with zipfile.ZipFile(case.run.folder / "model" / "model.keras") as archive:
        contents = [archive.read(name) for name in archive.namelist()]
        assert b'"Lambda"' not in archive.read("config.json")
    files = [*(case.run.folder / "serving").rglob("*"), case.run.folder / "model" / "manifest.json"]
    for content in contents + [path.read_bytes() for path in files if path.is_file()]:
        assert b"sample-0" not in content and b"patient-" not in content
    schema = json.loads((case.run.folder / "serving/1/assets.extra/schema.json").read_text())
    assert schema["classes"] == list(case.cohort.classes)
    assert set(case.cohort.modalities) <= set(schema["inputs"])


def test_a_saved_model_holds_no_patients_values(case):
    """No three neighbouring values of a row are stored, either raw or as the head computes them."""
    model, files = case.run.model, list((case.run.folder / "serving").rglob("*"))
    with zipfile.ZipFile(case.run.folder / "model" / "model.keras") as archive:
        stored = archive.read("model.weights.h5")
    stored += b"".join(path.read_bytes() for path in files if path.is_file())
    cohort = case.cohort.take(np.arange(2, 7))
    rows = stages.make_rows(models.entry(case.name), cohort, model.encoders)
    tables = [rows.table(m).values for m in rows.modalities]
    tables += [part(tensors(rows.arrays(), part)).numpy() for part in model.preprocessing.values()]
    runs = [row[:3] for table in tables for row in table if np.nan_to_num(row[:3]).all()]
    runs = [run.tobytes() for run in runs if len(run) == 3]
    assert runs and not any(run in stored for run in runs)
    assert any(weight.numpy().tobytes()[:12] in stored for weight in model.head.weights)


def test_the_parts_of_a_model_have_names(case):
    model, modalities = case.run.model, case.cohort.modalities
    images = [m for m, data in modalities.items() if isinstance(data, Images)]
    assert list(model.encoders) == images
    assert ("rna" in model.preprocessing) == ("rna" in modalities)
    assert "probabilities" in model.head.output


@pytest.mark.parametrize("name", each_entry)
@pytest.mark.parametrize("leak", [False, True], ids=["honest", "planted leak"])
def test_noise_scores_chance_unless_features_were_chosen_on_all_patients(name, leak, tmp_path):
    """For an entry that takes only images, the noise stands in for their encoder's features."""
    x, y = np.random.default_rng(0).normal(size=(160, 2000)).astype("f"), np.arange(160) % 2
    if leak:
        x = SelectKBest(k=20).fit_transform(x, y)
    if 1 in models.about(name).tables:
        rows = Rows.of(cohorts.of_arrays(y, noise=x))
    else:
        cohort = cohorts.of_arrays(y, noise=Images((("picture",),) * len(y)))
        rows = Rows.of(cohort, {"noise": Bags(x, np.arange(len(y)), np.zeros((len(y), 2)))})
    entry = models.entry(name, **cohorts.SMALL.get(name, {}))
    fold = nested.Study(entry, rows, Settings(name, trials=2)).fold(np.arange(80), tmp_path)
    # By chance the AUC of 80 patients has a deviation of 0.065.
    assert (roc_auc_score(y[:80], fold.prediction[:, 1]) > 0.7) == leak


@pytest.mark.slow
def test_it_can_be_fine_tuned(case, tmp_path, monkeypatch):
    monkeypatch.setattr("oncozoo.workflows.transfer.MOST_EPOCHS", 2)
    cohort = cohorts.for_entry(case.name, tmp_path, seed=1)
    cohort = replace(cohort, samples="new " + cohort.samples, groups="new " + cohort.groups)
    run = oncozoo.fit(case.name, cohort, tmp_path / "run", start=case.run.folder, folds=2)
    assert run.metrics["auc"]["value"] > 0.7


@pytest.mark.slow
def test_the_printed_settings_train(case, tmp_path):
    fold = case.study(case.cohort, paper=True).fold(case.held(0), tmp_path)
    np.testing.assert_allclose(np.sum(fold.prediction, axis=1), 1, atol=1e-5)
    assert not any(search.screened for search in fold.record.searches)


@pytest.mark.parametrize(
    ("name", "shape"),
    [(name, (20,)) for name in models.ENTRIES]
    + [(n, (16, 16, 3)) for n in ("twin_cnn", "alo_fusion")],
)
def test_it_is_a_hypermodel_on_its_own(name, shape):
    hypermodel, hp = oncozoo.hypermodel(name, shape, 3), keras_tuner.HyperParameters()
    assert isinstance(hypermodel, keras_tuner.HyperModel)
    model = hypermodel.build(hp)
    x = np.random.default_rng(0).random((4, *shape), "float32")
    assert hp.space and model.optimizer is not None
    np.testing.assert_allclose(np.sum(model(x), axis=1), 1, atol=1e-5)
