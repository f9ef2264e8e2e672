import re

import huggingface_hub
import keras
import numpy as np
import pytest
import tensorflow as tf
from image_tools import encoded, tissue
from safetensors.numpy import save_file

from oncozoo.datasets import InputError
from oncozoo.layers import efficientnet_weights as weights
from oncozoo.vision.backbone import Backbone, by_reference
from oncozoo.vision.encoders import backbone_encoder

PIXELS = tissue(64, 96)[None].astype(np.float32)


@pytest.fixture
def tensors():
    return weights.load(weights.REPOSITORY, weights.SHA256)


def go_offline(monkeypatch):
    def refuse(*args):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def keras_efficientnet(tensors):
    """Keras's own architecture with these weights, and with PyTorch's padding and epsilon."""

    def adapt(layer):
        config = layer.get_config()
        if isinstance(layer, keras.layers.BatchNormalization):
            config["epsilon"] = 1e-5
        if isinstance(layer, keras.layers.ZeroPadding2D):
            config["padding"] = layer.padding[0][1]
        return type(layer).from_config(config)

    stock = keras.applications.EfficientNetB0(False, None, input_shape=PIXELS.shape[1:])
    model = keras.models.clone_model(stock, clone_function=adapt)
    ends = {"stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2"}
    first = {"dwconv": "conv_dw", "bn": "bn1", "project_conv": "conv_pw", "project_bn": "bn2"}
    later = {"expand_conv": "conv_pw", "expand_bn": "bn1", "dwconv": "conv_dw", "bn": "bn2"}
    later |= {"project_conv": "conv_pwl", "project_bn": "bn3"}
    for layer in [layer for layer in model.layers if layer.weights]:
        if isinstance(layer, keras.layers.Normalization):
            mean, sd = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
            layer.set_weights([mean, sd**2, np.array(0)])
            layer.finalize_state()
            continue
        if not (name := ends.get(layer.name)):
            stage, letter, part = re.fullmatch(r"block(\d)(\w)_(.*)", layer.name).groups()
            timm = (first if stage == "1" else later).get(part, part.replace("se_", "se.conv_"))
            name = f"blocks.{int(stage) - 1}.{'abcd'.index(letter)}.{timm}"
        parts = ["weight", "bias", "running_mean", "running_var"][: len(layer.weights)]
        values = [tensors[f"{name}.{part}"] for part in parts]
        if values[0].ndim == 4:
            values[0] = values[0].transpose((2, 3, 0, 1) if "dw" in name else (2, 3, 1, 0))
        layer.set_weights(values)
    return model


def test_it_matches_keras_applications(tensors):
    expected = keras_efficientnet(tensors)(PIXELS)
    np.testing.assert_allclose(Backbone()(PIXELS), expected, atol=1e-3)
    np.testing.assert_allclose(Backbone(13)(Backbone(0, 13)(PIXELS)), expected, atol=1e-3)


def test_saving_inside_and_by_reference(tmp_path, monkeypatch):
    encoder, data = backbone_encoder(), tf.constant([encoded(tissue()), b""])
    expected = encoder(data).numpy()
    assert expected.shape == (2, 1536)
    assert np.isfinite(expected).all()
    encoder.save(tmp_path / "whole.keras")
    with by_reference():
        encoder.save(tmp_path / "thin.keras")
    assert (tmp_path / "thin.keras").stat().st_size < 200_000
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "thin.keras")(data), expected)
    go_offline(monkeypatch)
    np.testing.assert_array_equal(keras.saving.load_model(tmp_path / "whole.keras")(data), expected)
    with pytest.raises(ValueError, match="Could not fetch"):
        keras.saving.load_model(tmp_path / "thin.keras")


def test_changed_weights_are_saved_even_by_reference(tmp_path):
    model = keras.Sequential([keras.Input(PIXELS.shape[1:]), Backbone(0, 2)])
    model.weights[-1].assign_add(np.ones(16, "f"))
    with by_reference():
        model.save(tmp_path / "a.keras")
    np.testing.assert_array_equal(
        keras.saving.load_model(tmp_path / "a.keras")(PIXELS), model(PIXELS)
    )


def test_a_copy_from_its_config_fetches_nothing_until_asked(monkeypatch):
    layer = Backbone(0, 2)
    with monkeypatch.context() as patch:
        go_offline(patch)
        copy = Backbone.from_config(layer.get_config())
        with pytest.raises(ValueError, match="has no weights yet"):
            copy(PIXELS)
    copy.load_pretrained()
    np.testing.assert_array_equal(copy(PIXELS), layer(PIXELS))


def test_a_local_file_and_never_random_weights(tmp_path, monkeypatch, tensors):
    expected = Backbone(0, 2)(PIXELS)
    go_offline(monkeypatch)
    with pytest.raises(InputError, match="ONCOZOO_BACKBONE"):
        Backbone()
    path = tmp_path / "model.safetensors"
    save_file({k: v for k, v in tensors.items() if not k.startswith("blocks.6")}, path)
    monkeypatch.setenv("ONCOZOO_BACKBONE", str(tmp_path))
    layer = Backbone(0, 2)
    np.testing.assert_array_equal(layer(PIXELS), expected)
    assert str(tmp_path) not in str(layer.get_config())
    with pytest.raises(InputError, match="does not hold EfficientNet-B0"):
        Backbone(16)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:1000])
    for name, message in [("cut", "not a whole safetensors"), ("gone", "does not exist")]:
        with pytest.raises(InputError, match=message):
            Backbone(weights=tmp_path / name)


def test_another_hash_is_refused():
    with pytest.raises(InputError, match="the model needs 0000"):
        weights.load(weights.REPOSITORY, "0" * 64)
