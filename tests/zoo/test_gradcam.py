import keras
import numpy as np
import pytest
import tensorflow as tf
from image_tools import encoded, pixels_of, tissue

from oncozoo.outcomes import Quantity, Survival
from oncozoo.vision.encoders import backbone_encoder, pixel_encoder
from oncozoo.vision.gradcam import explain, heat_map


def spotted():
    """Even tissue with a rough, dark patch at the top right."""
    pixels = tissue(128, 192, grain=32).copy()
    pixels[8:56, 136:184] = tissue(48, 48, grain=2) // 2
    return encoded(pixels)


def peak(heat):
    return np.divide(np.unravel_index(heat.argmax(), heat.shape), heat.shape)


def test_the_backbone_s_map_lies_on_what_sets_the_class():
    encoder, data = backbone_encoder(), keras.Input((), dtype="string", name="slide")
    plain, marked = encoder(tf.constant([encoded(tissue(128, 192, grain=32)), spotted()])).numpy()
    last = keras.layers.Dense(2, "softmax", use_bias=False)
    model = keras.Model({"slide": data}, {"probabilities": last(encoder(data))})
    last.set_weights(
        [np.stack([plain - marked, marked - plain], 1) / np.square(plain - marked).sum()]
    )
    row, column = peak(heat_map(model, "slide", spotted(), 1))
    assert row < 0.5 < 0.65 < column
    assert pixels_of(explain(model, "slide", spotted(), 1)).shape == (299, 448, 3)


def test_each_modality_gets_the_map_of_its_own_convolutions():
    inputs = {name: keras.Input((), dtype="string", name=name) for name in ("dark", "light")}
    pooled = []
    for sign, data in zip((-1, 1), inputs.values(), strict=True):
        pixels = keras.layers.Rescaling(1 / 255)(pixel_encoder(16)(data))
        maps = keras.layers.Conv2D(1, 1, kernel_initializer=keras.initializers.Constant(sign))(
            pixels
        )
        pooled.append(keras.layers.GlobalAveragePooling2D()(maps))
    inputs["genes"] = keras.Input((3,), name="genes")
    known = keras.ops.nan_to_num(inputs["genes"])[:, :1]
    logits = keras.layers.Concatenate()([known, keras.layers.Add()(pooled)])
    model = keras.Model(inputs, {"probabilities": keras.layers.Softmax()(logits)})
    grey = pixel_encoder(16)(tf.constant([spotted()])).numpy()[0].sum(axis=-1, dtype=float)
    for name, evidence in (("dark", -grey), ("light", grey)):
        expected = np.maximum(evidence - evidence.mean(), 0)
        np.testing.assert_allclose(
            heat_map(model, name, spotted(), 1), expected / expected.max(), atol=1e-4
        )
    with pytest.raises(ValueError, match="no input 'film'"):
        explain(model, "film", spotted(), 0)


@pytest.mark.parametrize("outcome", [Quantity(), Survival((1.0,), (1.0,), average_hazard=(0.2,))])
def test_the_map_of_a_score_marks_what_raises_it(outcome):
    data = keras.Input((), dtype="string", name="slide")
    darkness = keras.layers.Conv2D(1, 1, kernel_initializer=keras.initializers.Constant(-1))
    pixels = keras.layers.Rescaling(1 / 255)(pixel_encoder(16)(data))
    score = keras.layers.GlobalAveragePooling2D()(darkness(pixels))
    model = keras.Model({"slide": data}, outcome.outputs(score))
    grey = pixel_encoder(16)(tf.constant([spotted()])).numpy()[0].sum(axis=-1, dtype=float)
    expected = np.maximum(grey.mean() - grey, 0)
    heat = heat_map(model, "slide", spotted(), 0)
    np.testing.assert_allclose(heat, expected / expected.max(), atol=1e-4)
