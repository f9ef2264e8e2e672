import cv2
import keras
import numpy as np
import pytest
import pywt
import tensorflow as tf
from image_tools import encoded, noise, tissue, wide_png
from PIL import Image

from oncozoo.datasets.images import Encoded
from oncozoo.layers.image_clahe import CLAHE
from oncozoo.layers.image_decode import decode
from oncozoo.layers.image_fuzzy import FuzzyFilter
from oncozoo.layers.image_size import FitArea, Square
from oncozoo.layers.image_stain import Reinhard
from oncozoo.layers.image_wavelet import Haar

FILTERS = [FuzzyFilter(1.5, 1), Reinhard((3, 0, 0), (0.2, 0.1, 0.02)), CLAHE(3, 4), Haar(True)]
COLOUR = tissue(24, 29)
WIDE = COLOUR.astype(np.uint16)
FILES = {
    "png": encoded(COLOUR),
    "grey": encoded(COLOUR[..., 0]),
    "grey and alpha": encoded(noise(9, 7, 2)),
    "rgba": encoded(noise(9, 7, 4)),
    "palette": encoded(Image.fromarray(COLOUR).quantize(16)),
    "clear palette": encoded(Image.fromarray(COLOUR).quantize(16), transparency=3),
    "1-bit": encoded(COLOUR[..., 0] > 190),
    "16-bit grey": encoded(WIDE[..., 0] * 257),
    "12-bit grey": encoded(WIDE[..., 0] * 16),
    "12-bit colour": wide_png(WIDE * 16),
    "jpeg": encoded(COLOUR, "JPEG"),
    "progressive": encoded(COLOUR, "JPEG", progressive=True),
    "grey jpeg": encoded(COLOUR[..., 0], "JPEG"),
    "cmyk jpeg": encoded(Image.fromarray(COLOUR).convert("CMYK"), "JPEG"),
    "bmp": encoded(COLOUR, "BMP"),
    "palette bmp": encoded(Image.fromarray(COLOUR).quantize(16), "BMP"),
    "tiff": encoded(COLOUR, "TIFF", compression="tiff_lzw"),
}


def apply(layer, image):
    return layer(image[None].astype(np.float32)).numpy()[0]


@pytest.mark.parametrize("kind", FILES)
def test_the_graph_decodes_what_pillow_does(kind):
    picture = Encoded(FILES[kind])
    ours = decode(tf.constant(next(picture.tiles()))).numpy().astype(int)
    np.testing.assert_allclose(ours, picture.image().convert("RGB"), atol="jpeg" in kind)


def fuzzy_pass(plane, alpha):
    """The rules as published, a pixel and a direction at a time."""
    blocks = [
        np.ptp(plane[y : y + 9, x : x + 9])
        for y in range(0, plane.shape[0] - 8, 9)
        for x in range(0, plane.shape[1] - 8, 9)
    ]
    k = alpha * 52.1 * np.quantile(blocks, 0.2, method="lower") / 255
    padded, result = np.pad(plane, 2, "reflect"), plane.copy()
    for y, x in np.ndindex(plane.shape):
        for dy, dx in {(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)} - {(0, 0)}:
            places = [(y + 2 + side * dx, x + 2 - side * dy) for side in (0, 1, -1)]
            steps = [padded[v + dy, u + dx] - padded[v, u] for v, u in places]
            a, b, c = (max(0, 1 - abs(step) / k) for step in steps)
            small = max(min(a, b), min(a, c), min(b, c))
            up, down = (min(small, max(sign * steps[0], 0) / 255) for sign in (1, -1))
            result[y, x] += 255 / 8 * (up - down)
    return result


def test_fuzzy_filter_matches_a_plain_loop():
    image = tissue(19, 28)[..., :2] + np.random.default_rng(0).normal(0, 5, (19, 28, 2))
    expected = [fuzzy_pass(fuzzy_pass(plane, 2), 2) for plane in image.transpose(2, 0, 1)]
    np.testing.assert_allclose(apply(FuzzyFilter(), image), np.dstack(expected), atol=0.01)


def test_fuzzy_filter_removes_noise_and_keeps_an_edge():
    clean = np.repeat([[60.0, 180.0]], 64, 0).repeat(32, 1)[..., None]
    result = apply(FuzzyFilter(), clean + np.random.default_rng(0).normal(0, 10, clean.shape))
    assert np.square(result - clean).mean() < 25  # from 100
    assert (result[:, 32] - result[:, 31]).mean() > 80  # of 120; two 3 x 3 means leave 40


def test_reinhard_matches_a_plain_loop():
    lms = np.array([[0.3811, 0.5783, 0.0402], [0.1967, 0.7244, 0.0782], [0.0241, 0.1288, 0.8444]])

    def lab(image):
        logs = [np.log10(lms @ pixel) for pixel in image.reshape(-1, 3)]
        return np.array([[x + m + s, x + m - 2 * s, x - m] for x, m, s in logs]) / np.sqrt(
            [3, 6, 2]
        )

    target = tissue(seed=1)[..., ::-1].copy()
    ours, theirs = lab(COLOUR), lab(target)
    moved = (ours - ours.mean(0)) / ours.std(0) * theirs.std(0) + theirs.mean(0)
    logs = [[x + a + b, x + a - b, x - 2 * a] for x, a, b in moved / np.sqrt([3, 6, 2])]
    expected = np.linalg.solve(lms, 10 ** np.transpose(logs)).T.clip(0, 255).reshape(COLOUR.shape)
    np.testing.assert_allclose(apply(Reinhard.like(target), COLOUR), expected, atol=0.05)


@pytest.mark.parametrize("shape", [(64, 96), (256, 256), (101, 75)])
@pytest.mark.parametrize("clip", [2.0, 40.0])
def test_clahe_matches_opencv(shape, clip):
    image = tissue(*shape, grain=9)
    planes = [cv2.createCLAHE(clip, (8, 8)).apply(plane) for plane in cv2.split(image)]
    np.testing.assert_allclose(apply(CLAHE(clip), image), np.dstack(planes), atol=0.51)


@pytest.mark.parametrize("shape", [(8, 6), (7, 9)])
def test_haar_matches_pywavelets(shape):
    image = noise(*shape, 1)
    low, details = pywt.dwt2(image[..., 0].astype(float), "haar", "symmetric")
    np.testing.assert_allclose(apply(Haar(True), image), np.dstack([low, *details]), atol=1e-4)
    np.testing.assert_allclose(apply(Haar(), image)[..., 0], low / 2, atol=1e-4)


@pytest.mark.parametrize(("size", "way"), [(20, cv2.INTER_AREA), (200, cv2.INTER_LINEAR)])
def test_square_matches_opencv(size, way):
    image = noise(90, 70, 3)
    expected = cv2.resize(image.astype("f"), (size, size), interpolation=way)
    np.testing.assert_allclose(apply(Square(size), image), expected, atol=0.01)


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ((1, 1), (96, 96)),
        ((128, 256), (128, 256)),
        ((460, 700), (352, 544)),
        ((1, 9000), (32, 6272)),
    ],
)
def test_fit_area(given, fitted):
    assert apply(FitArea(96, 448), np.zeros((*given, 3))).shape[:2] == fitted


@pytest.mark.parametrize("layer", FILTERS, ids=lambda layer: type(layer).__name__)
def test_blank_tiles_stay_blank_and_batch_mates_do_not_matter(layer):
    images = np.stack([tissue(), *(np.full((64, 64, 3), level) for level in (0, 201, 255))])
    result = layer(images.astype(np.float32)).numpy()
    assert np.isfinite(result).all()
    assert np.ptp(result[1:], axis=(1, 2)).max() < 1e-3
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    np.testing.assert_allclose(apply(copy, images[0]), result[0], atol=0.01)
