"""The image presets on input that once got a confident, wrong answer: right, or withheld."""

from functools import cache

import numpy as np
import openslide
import pytest
from image_tools import noise, write, write_slide
from PIL import Image, ImageDraw, ImageFilter

import oncozoo
from oncozoo.datasets.images.altered import restained, zoomed_in, zoomed_out

SIDE = 512  # of a square that every whole GlaS image has
GLAS_MPP = 0.62


@cache
def preset(name):
    return oncozoo.load(name)


@cache
def images(name, label, count):
    """So many of a catalog cohort's images of one class, spread over its patients."""
    cohort = oncozoo.datasets.load(name)
    (data,) = cohort.modalities.values()
    bags = [data.pictures[i] for i in np.flatnonzero(cohort.labels == cohort.classes.index(label))]
    whole = [bag[0] for bag in bags if name != "glas" or min(bag[0].summary().size) >= SIDE]
    return [whole[i].image() for i in np.linspace(0, len(whole) - 1, count).astype(int)]


def predicted(name, folder, pictures, modality=None):
    for i, picture in enumerate(pictures):
        write(folder / f"{i:02}.png", np.asarray(picture), compress_level=0)
    return preset(name).predict({modality: folder} if modality else folder)


def mosaic(fields, columns):
    """Tiles of the preset's field of view, each mirrored out from the middle of an image."""
    side = preset("idl_ccdc_glas").inputs["histology"]["view"]["side"]
    margins = (0, side - SIDE), (0, 0), (0, 0)
    tiles = [np.pad(np.asarray(field)[:SIDE, :side], margins, "symmetric") for field in fields]
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def on_slide(folder, pixels):
    path = write_slide(folder / "slide.tif", np.asarray(pixels), GLAS_MPP, (1, 16))
    return preset("idl_ccdc_glas").predict(path).iloc[0]


@pytest.mark.parametrize("name", ["idl_ccdc_glas", "twin_cnn_breast", "twin_cnn_mias"])
def test_white_black_and_glass_are_withheld(tmp_path, name):
    blanks = [np.full((300, 300, 3), shade, np.uint8) for shade in (255, 0, (235, 215, 225))]
    glass = noise(300, 300, 3) // 40 + np.uint8(236)
    for modality in preset(name).inputs:
        reasons = predicted(name, tmp_path, [*blanks, glass], modality)["withheld"]
        assert (reasons != "").all()
        assert "blank" in reasons[0]


def test_a_slide_of_bare_glass_is_withheld(tmp_path):
    assert "blank" in on_slide(tmp_path, noise(1300, 1300, 3) // 40 + np.uint8(236)).withheld


@pytest.mark.parametrize("mark", ["pen", "tinted glass", "tinted lamp"])
def test_pen_and_tint_leave_a_benign_slide_benign(shared, tmp_path, mark):
    tissue = mosaic(images("glas", "benign", 4), 2)
    side = len(tissue) // 2
    glass = (235, 210, 222) if mark == "tinted glass" else (243, 243, 243)
    slide = Image.new("RGB", (4 * side, 4 * side), glass)
    slide.paste(Image.fromarray(tissue), (side, side))
    if mark == "pen":
        ring = (side // 3, side // 3, 3.1 * side, 3.6 * side)
        ImageDraw.Draw(slide).ellipse(ring, outline=(40, 150, 90), width=side // 2)
    pixels = np.uint8(np.asarray(slide) * ([1, 0.93, 0.82] if mark == "tinted lamp" else 1))
    assert on_slide(tmp_path, pixels).p_malignant < 0.25


def test_a_slide_that_is_partly_malignant_is_malignant(shared, tmp_path):
    fields = [*images("glas", "malignant", 6), *images("glas", "benign", 10)]
    assert on_slide(tmp_path, mosaic(fields, 4)).prediction == "malignant"


def test_a_slide_and_its_pixels_agree_or_are_withheld(shared, tmp_path):
    model, path = preset("idl_ccdc_glas"), shared / "formats" / "CMU-1-Small-Region.svs"
    with openslide.OpenSlide(path) as slide:
        pixels = np.asarray(slide.read_region((0, 0), 0, slide.dimensions).convert("RGB"))
    plain = write(tmp_path / f"{path.stem}.png", pixels, compress_level=0)
    of_slide = model.predict(path)
    assert "unlike the training images" in of_slide["withheld"][0]  # it is skin
    assert model.predict(plain, mpp=0.499).equals(of_slide)
    assert model.predict(plain).equals(of_slide)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.filter(ImageFilter.GaussianBlur(1)),
        lambda image: restained(image, np.random.default_rng(1)),
    ],
)
def test_mild_blur_and_other_staining_are_answered_rightly(shared, tmp_path, change):
    fields = [*images("glas", "benign", 5), *images("glas", "malignant", 5)]
    answers = predicted("idl_ccdc_glas", tmp_path, map(change, fields))["prediction"]
    assert (answers == np.repeat(["benign", "malignant"], 5)).sum() >= 9


@pytest.mark.parametrize(("zoom", "mpp"), [(zoomed_in, GLAS_MPP / 2), (zoomed_out, GLAS_MPP * 2)])
def test_another_magnification_is_withheld_unless_it_is_stated(shared, tmp_path, zoom, mpp):
    zoomed = [zoom(image, None) for image in images("glas", "benign", 5)]
    assert (predicted("idl_ccdc_glas", tmp_path, zoomed)["withheld"] != "").sum() >= 4
    stated = preset("idl_ccdc_glas").predict(tmp_path, mpp=mpp)
    assert (stated["prediction"] == "benign").sum() >= 3


def test_the_model_of_films_withholds_histology(shared, tmp_path):
    pictures = images("breakhis", "malignant", 3)
    assert (predicted("twin_cnn_mias", tmp_path, pictures)["withheld"] != "").all()


def test_the_model_of_patches_withholds_whole_films_and_the_wrong_kind(shared, tmp_path):
    colon = images("glas", "benign", 10)
    given = {
        "films": (images("mias", "malignant", 10), "mammogram"),
        "histology as films": (images("breakhis", "malignant", 10), "mammogram"),
        "small tiles of another organ": (
            [field.crop((0, 0, 96, 96)) for field in colon],
            "histology",
        ),
    }
    for name, (pictures, modality) in given.items():
        answers = predicted("twin_cnn_breast", tmp_path / name, pictures, modality)
        assert (answers["withheld"] != "").all(), name
