import json
import sys
from types import SimpleNamespace

import cohorts
import keras
import numpy as np
import pytest
import tensorflow as tf
from image_tools import encoded, tissue

import oncozoo
from oncozoo.datasets import InputError
from oncozoo.vision.encoders import backbone_encoder, encoder
from oncozoo.vision.pretrained import EFFICIENTNET_B0, record_of

PIXELS = tissue(16, 16)
MEAN, SD = [100, 110, 120], [50, 60, 70]


def small_network(*ending):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input((16, 16, 3)), keras.layers.Conv2D(8, 3), *ending])


def features(weights):
    return backbone_encoder(weights)(tf.constant([encoded(PIXELS)])).numpy()


def moments(network, pixels):
    maps = network(pixels[None].astype("float32")).numpy()
    return np.hstack([maps.mean(axis=(1, 2)), maps.std(axis=(1, 2))])


def test_the_default_has_its_record():
    assert record_of(backbone_encoder()) == EFFICIENTNET_B0


def test_maps_give_moments_tokens_their_mean_and_vectors_themselves():
    expected = moments(small_network(), PIXELS)
    np.testing.assert_allclose(features(small_network()), expected, 1e-4)
    for ending in (keras.layers.Reshape((-1, 8)), keras.layers.GlobalAveragePooling2D()):
        np.testing.assert_allclose(features(small_network(ending)), expected[:, :8], 1e-4)


def test_a_record_gives_the_normalisation_and_pins_the_weights(tmp_path):
    small_network().save(tmp_path / "net.keras")
    record = {"source": "net.keras", "mean": MEAN, "sd": SD, "licence": "MIT"}
    (path := tmp_path / "net.json").write_text(json.dumps(record))
    expected = moments(small_network(), (PIXELS - np.array(MEAN)) / SD)
    np.testing.assert_allclose(features(path), expected, 1e-4, 1e-5)
    stored = record_of(backbone_encoder(path))
    assert (stored.source, stored.size, stored.licence) == ("net.keras", 16, "MIT")
    path.write_text(json.dumps(record | {"sha256": "0" * 64}))
    with pytest.raises(InputError, match=f"have the SHA-256 {stored.sha256}"):
        backbone_encoder(path)


def test_a_preset_is_normalised_as_its_converter_says(monkeypatch):
    converter = SimpleNamespace(
        image_size=(16, 16), scale=1 / np.array(SD), offset=-np.divide(MEAN, SD)
    )
    hub = SimpleNamespace(
        models=SimpleNamespace(Backbone=SimpleNamespace(from_preset={"a": small_network()}.get)),
        layers=SimpleNamespace(ImageConverter=SimpleNamespace(from_preset={"a": converter}.get)),
    )
    monkeypatch.setitem(sys.modules, "keras_hub", hub)
    expected = moments(small_network(), (PIXELS - np.array(MEAN)) / SD)
    np.testing.assert_allclose(features("preset://a"), expected, 1e-4, 1e-5)
    monkeypatch.setitem(sys.modules, "keras_hub", None)
    with pytest.raises(InputError, match="needs keras-hub"):
        backbone_encoder("preset://a")


@pytest.mark.parametrize("name", ["absent.keras", "absent.json"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        backbone_encoder(tmp_path / name)


def test_a_model_keeps_the_user_s_encoder_and_its_record(tmp_path):
    small_network(keras.layers.ReLU()).save(file := tmp_path / "net.keras")
    y = np.arange(24) % 2
    images = cohorts.pictures(y, np.random.default_rng(0), 1, tmp_path / "images")
    cohort = cohorts.of_arrays(y, image=images)
    options = {"weights": str(file), "epochs": 30, "copies": 1, "fuzzy": False}
    trained = oncozoo.train("idl_ccdc", cohort, trials=1, options=options, verbose=False)
    trained.save(tmp_path / "model")
    file.unlink()
    model = oncozoo.load(tmp_path / "model")
    assert model.inputs["image"]["encoder"]["source"] == "net.keras"
    predictions = model.predict(cohort)
    assert predictions.equals(trained.predict(cohort))
    assert predictions["prediction"].tolist() == [f"class {label}" for label in y]


def test_images_share_a_call_only_in_layers_that_keep_them_apart():
    class BatchMean(keras.layers.Layer):
        def call(self, x):
            return tf.reduce_mean(x, (0, 1, 2))[None]

    images = [tissue(8, 8, seed) for seed in range(3)] + [tissue(8, 16), tissue(8, 8, 9)]
    data, expected = tf.constant(list(map(encoded, images))), [x.mean((0, 1)) for x in images]
    for step in (BatchMean(), keras.layers.GlobalAveragePooling2D()):
        np.testing.assert_allclose(tf.function(encoder([step]))(data), expected, 1e-5)
