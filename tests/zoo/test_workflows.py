"""`train` and `fit` with a user's own entry, and what they do to a folder."""

import random
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import bare
import cohorts
import keras
import numpy as np
import pytest
import tensorflow as tf
from image_tools import tissue, write_slide

import oncozoo
from oncozoo.datasets import Images, InputError
from oncozoo.datasets.images import read_images
from oncozoo.entry import Entry, make_head, pool
from oncozoo.learning import inference
from oncozoo.learning.linear import tune
from oncozoo.preprocessing.tabular import Features
from oncozoo.serving import request
from oncozoo.storage.patients import Fingerprints
from oncozoo.vision.encoders import pixel_encoder

QUICK = {"folds": 2, "verbose": False}


@dataclass(frozen=True)
class Linear(Entry):
    """One <linear> layer.

    It was tuned.
    """

    solver: str = "ridge"

    def fit(self, rows, job):
        table, inputs = Features.learn(rows, "rna"), rows.inputs()
        fitted = tune(table.transform(rows), rows).model
        dense = keras.layers.Dense(rows.outcome.units, rows.outcome.activation)
        estimate = dense(table.keras(inputs))
        dense.set_weights([fitted.kernel, fitted.bias])
        return make_head(inputs, rows.outcome.outputs(estimate))


@dataclass(frozen=True)
class Untrained(Entry):
    """A random network on pixels, whose encoder's one weight can be changed from outside."""

    gain = 1.0

    def encoder(self, modality):
        mix = keras.layers.Dense(1, kernel_initializer=keras.initializers.Constant(self.gain / 300))
        mix.build((1, 4, 4, 3))
        pixels = pixel_encoder(4)
        return keras.Model(
            pixels.input, keras.layers.Flatten()(mix(keras.ops.cast(pixels.output, "float32")))
        )

    def fit(self, rows, job):
        inputs = rows.inputs()
        per_tile = keras.layers.Dense(2, "softmax")(inputs["slide"])
        return make_head(inputs, rows.outcome.outputs(pool(inputs, "slide", per_tile)))


def patients(seed=0, count=40, classes=("-ve", "+ve")):
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    cohort = cohorts.of_arrays(y, classes, rna=rng.normal(5, 1, (count, 30)) + y[:, None])
    return renamed(cohort, f"{seed}-")


def renamed(cohort, prefix):
    return replace(cohort, samples=prefix + cohort.samples, groups=prefix + cohort.groups)


def with_images(folder, seed=0, size=16):
    y = np.arange(8) % 2
    images = cohorts.pictures(y, np.random.default_rng(seed), 1, folder, size=size)
    return renamed(cohorts.of_arrays(y, slide=images), f"{seed}-")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return oncozoo.fit(Linear(), patients(), tmp_path_factory.mktemp("run"), **QUICK)


def test_train_gives_the_model_that_fit_saves_and_leaves_the_users_generators(run, tmp_path):
    states = random.getstate(), np.random.get_state()[1].tolist()
    model, new = oncozoo.train(Linear(), patients(), verbose=False), patients(1)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())
    assert model.predict(new).equals(run.model.predict(new))
    model.save(tmp_path)
    assert oncozoo.load(tmp_path).predict(new).equals(model.predict(new))
    with pytest.raises(InputError, match="already holds a model"):
        model.save(tmp_path)


def test_a_users_entry_is_described_and_its_labels_come_back_as_they_were(run):
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    assert "One &lt;linear&gt; layer." in page and "It was tuned." in page
    assert run.details["call"].startswith("oncozoo.fit(Linear(), cohort")
    assert set(run.predictions["label"]) == set(run.predictions["prediction"]) == {"-ve", "+ve"}


def test_a_folder_is_tied_to_the_options_and_code_of_a_users_entry(run):
    with pytest.raises(InputError, match="lasso"):
        oncozoo.fit(Linear(solver="lasso"), patients(), run.folder, **QUICK)
    with mock.patch.object(Linear, "fit", Untrained.fit), pytest.raises(InputError, match="code"):
        oncozoo.fit(Linear(), patients(), run.folder, **QUICK)
    with pytest.raises(InputError, match=r"MyEntry\(\)"):
        oncozoo.train(Linear, patients())


def test_a_repeated_fit_keeps_the_users_files_and_replaces_a_lost_model(run):
    (notes := run.folder / "work" / "final" / "notes.txt").parent.mkdir(parents=True)
    notes.write_text("mine")
    before = run.model.predict(patients(1))
    oncozoo.fit(Linear(), patients(), run.folder, **QUICK)
    (run.folder / "model" / "model.keras").unlink()
    again = oncozoo.fit(Linear(), patients(), run.folder, **QUICK)
    assert notes.read_text() == "mine" and again.model.predict(patients(1)).equals(before)


@pytest.mark.parametrize("other", ["rna_present", "RNA", "probabilities"])
def test_modality_names_that_would_clash_are_refused(other):
    cohort = patients()
    modalities = {**cohort.modalities, other: cohort.modalities["rna"]}
    with pytest.raises(InputError, match="Rename"):
        oncozoo.train(Linear(), replace(cohort, modalities=modalities))


def test_a_resume_mixes_no_backbones_or_releases_and_start_keeps_the_encoder(tmp_path):
    cohort, out = with_images(tmp_path / "images"), tmp_path / "run"
    stop = mock.patch("oncozoo.workflows.fitting.train_on_all", side_effect=KeyboardInterrupt)
    with stop, pytest.raises(KeyboardInterrupt):
        oncozoo.fit(Untrained(), cohort, out, **QUICK)
    other_backbone = mock.patch.object(Untrained, "gain", 2.0)
    with other_backbone, pytest.raises(InputError, match="another backbone"):
        oncozoo.fit(Untrained(), cohort, out, **QUICK)
    newer = mock.patch("importlib.metadata.version", return_value="99")
    with newer, pytest.raises(InputError, match="this is 99"):
        oncozoo.fit(Untrained(), cohort, out, **QUICK)
    weights = oncozoo.fit(Untrained(), cohort, out, **QUICK).model.encoders["slide"].get_weights()
    with other_backbone:
        tuned = oncozoo.train(Untrained(), with_images(tmp_path / "new", 1), start=out)
    np.testing.assert_equal(tuned.encoders["slide"].get_weights(), weights)
    with pytest.raises(InputError, match="their images in slide"):
        oncozoo.train(Untrained(), renamed(cohort, "other-"), start=out)


def test_a_slides_predict_keras_and_saved_model_answers_agree(tmp_path, monkeypatch):
    pytest.importorskip("openslide")
    # The slide is coarser than the training images, and would be withheld.
    monkeypatch.setattr("oncozoo.preprocessing.images.learn_strangeness", lambda tiles: None)
    cohort = with_images(tmp_path / "images", size=448)
    model = oncozoo.train(Untrained(), cohort, verbose=False)
    (tmp_path / "slides").mkdir()
    write_slide(tmp_path / "slides" / "a.tiff", tissue(896, 1344, grain=128))
    (slide,) = read_images(tmp_path / "slides").pictures
    tiles, small = list(slide.tiles()), cohort.modalities["slide"].pictures[0]
    new = cohorts.of_arrays([0, 1, 1], slide=Images(((slide,), small, (slide, *small))))

    monkeypatch.setattr(inference, "CELLS_PER_BATCH", 1)
    monkeypatch.setattr(inference, "FEWEST_TILES", 2)
    sizes, encoder = [], model._traced_encoders["slide"]
    model._traced_encoders["slide"] = lambda batch: sizes.append(len(batch)) or encoder(batch)
    predicted = model.predict(new).filter(like="p_").to_numpy()
    assert max(sizes) == 2 < len(tiles) and np.isfinite(predicted).all()

    version = model.export(tmp_path / "serving")
    feed = bare.feed_of_rest(version, request(model, new).body)
    model.save(tmp_path / "model")
    reloaded = keras.saving.load_model(tmp_path / "model" / "model.keras")
    ragged = next(iter(new.to_dataset(3)))[0]
    for answer in (
        bare.run_in_c(version, feed),
        reloaded({"slide": tf.constant(feed["slide"])}),
        reloaded(ragged),
    ):
        np.testing.assert_allclose(answer["probabilities"], predicted, atol=1e-6)
    one_a_row = bare.run_in_session(version, {"slide": np.array(tiles, object)})["probabilities"]
    assert np.ptp(one_a_row[:, 0]) > 1e-3
    np.testing.assert_allclose(one_a_row.mean(axis=0), predicted[0], atol=1e-6)


def test_start_refuses_training_patients_by_id_or_profile_also_of_an_earlier_run(run, tmp_path):
    def refused(cohort, start, cause):
        with pytest.raises(InputError, match=cause):
            oncozoo.train(Linear(), cohort, start=start)

    less_one = renamed(patients().take(np.arange(1, 40)), "other-")
    refused(less_one, run.folder, "39 samples of this cohort, as their values in rna")
    refused(replace(patients(1), groups=patients().groups), run.folder / "model", "their IDs")
    run.model.save(tmp_path / "alone")
    refused(less_one, tmp_path / "alone", "nearly all of it")
    tuned = oncozoo.fit(Linear(), patients(1), tmp_path / "tuned", start=run.folder, **QUICK)
    refused(less_one, tuned.folder, "39 samples")


def test_start_refuses_a_part_of_a_presets_catalog_cohort():
    part = renamed(oncozoo.datasets.load("wdbc").take(np.arange(0, 569, 8)), "other-")
    with pytest.raises(InputError, match="72 samples"):
        oncozoo.train("auto", replace(part, name="mine"), start="auto_wdbc")


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", ["few numbers", "few codes", "genes"])
def test_fingerprints_know_old_patients_and_not_new_ones(kind, seed):
    rng, y = np.random.default_rng(seed), np.arange(200) % 2
    x = {
        "few numbers": rng.lognormal(size=(400, 4)),
        "few codes": np.c_[rng.integers(30, 80, 400), rng.integers(0, 3, (400, 5))],
        "genes": rng.normal(size=(400, 5)) @ rng.normal(size=(5, 900))
        + 3 * rng.normal(size=(400, 900)),
    }[kind]
    known = Fingerprints.of(cohorts.of_arrays(y, t=x[:200]))

    def matched(values):
        return known.matches(renamed(cohorts.of_arrays(y, t=values), "other-"))[1].tolist()

    assert matched(x[200:]) == [] and len(matched(x[:200])) > 180
    if kind == "genes":  # one patient measured again, with noise of a third of the deviation
        x[207] = x[3] + rng.normal(size=900) * x.std(axis=0) / 3
        assert matched(x[200:]) == [7]


@pytest.mark.slow
def test_a_model_of_format_1_is_fine_tuned_on_bags_and_saved_in_format_2(tmp_path, monkeypatch):
    monkeypatch.setattr("oncozoo.workflows.transfer.MOST_EPOCHS", 1)
    shutil.unpack_archive(Path(__file__).parents[1] / "released" / "pins.zip", tmp_path)
    rng, y = np.random.default_rng(0), np.arange(12) % 3
    slides, films = (cohorts.pictures(y, rng, 1, tmp_path / name, 32) for name in "ab")
    slides = Images(tuple(bag * (1 + i % 2) for i, bag in enumerate(slides.pictures)))
    cohort = cohorts.of_arrays(y, ("low", "middle", "high"), histology=slides, mammogram=films)
    start = tmp_path / "finished" / "twin_cnn"
    run = oncozoo.fit("twin_cnn", cohort, tmp_path / "run", start=start, **QUICK)
    np.testing.assert_allclose(run.model.predict(cohort).filter(like="p_").sum(axis=1), 1, 1e-5)
    assert "could not be compared" in run.details["cohort"]["notes"][-1]
