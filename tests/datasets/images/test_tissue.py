from collections import Counter

import numpy as np
import pytest
from image_tools import film, pixels_of, section, tissue, write, write_slide
from PIL import Image, ImageFilter

from oncozoo.datasets import Images, InputError, read
from oncozoo.datasets.images import ImageFile, Slide
from oncozoo.datasets.images.films import Windows
from oncozoo.datasets.images.tiling import LargeImage, on_every_core
from oncozoo.datasets.images.views import View, brought_to, for_training, view_of

INNER = {(x, y) for x in range(64, 448, 64) for y in range(64, 320, 64)}
AT_20X = View(cut="tiles", mpp=0.5, side=64)


def verdicts(tmp_path, pixels, **options):
    slide = Slide(write_slide(tmp_path / "a.tif", pixels, levels=(1, 4)), tile=64, **options)
    return {(place.x, place.y): place.verdict for place in slide.places()}


def having(verdict, by_corner):
    return {corner for corner, given in by_corner.items() if given == verdict}


def alone(picture):
    return Images(((picture,),))


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.88, 0.94), (1, 0.97, 0.8), (0.85, 0.95, 1)])
def test_glass_of_any_tint_is_left_out_and_its_tint_removed(tmp_path, tint):
    pixels = section(6, 8)
    assert having("tissue", verdicts(tmp_path, np.uint8(pixels * tint))) == INNER
    first = pixels_of(next(Slide(tmp_path / "a.tif", tile=64).tiles()))
    assert np.abs(first.astype(int) - pixels[64:128, 64:128]).max() <= 3


def test_tissue_that_lacks_the_tint_of_its_glass_is_not_corrected(tmp_path):
    pixels = np.uint8(section(6, 8) * np.array([1, 0.85, 0.9]))
    pixels[64:-64, 64:-64] = tissue(256, 384, grain=2)
    pixels[64:-64, 64:-64:16] = 245  # gaps in the tissue
    assert having("tissue", verdicts(tmp_path, pixels)) == INNER
    first = pixels_of(next(Slide(tmp_path / "a.tif", tile=64).tiles()))
    np.testing.assert_array_equal(first, pixels[64:128, 64:128])


@pytest.mark.parametrize("ink", [(40, 160, 90), (30, 60, 190), (15, 15, 20)])
def test_pen_is_left_out_on_tissue_and_on_glass(tmp_path, ink):
    pixels = section(6, 8)
    pixels[70:120] = ink
    found = verdicts(tmp_path, pixels)
    assert having("tissue", found) == {(x, y) for x, y in INNER if y != 64}
    assert found[128, 64] == "pen"


def test_thin_blue_ink_that_the_tissue_shows_through_is_pen(tmp_path):
    pixels = section(6, 8)
    pixels[70:120] = 0.2 * pixels[70:120] + 0.8 * np.array([20, 40, 150])
    assert verdicts(tmp_path, pixels)[128, 64] == "pen"


def test_dark_nuclei_are_no_pen(tmp_path):
    pixels = section(6, 8)
    y, x = np.mgrid[64:128, 64:192]
    pixels[64:128, 64:192][(y % 16 < 8) & (x % 16 < 8)] = (30, 10, 40)
    assert having("pen", verdicts(tmp_path, pixels)) == set()


def test_a_blue_stain_is_no_pen(tmp_path):
    assert having("tissue", verdicts(tmp_path, section(6, 8)[..., [1, 2, 0]].copy())) == INNER


def test_a_blurred_part_is_left_out_but_for_a_released_model(tmp_path):
    pixels = section(6, 8)
    sharp = Image.fromarray(tissue(64, 128, grain=2))
    pixels[64:128, 64:192] = np.asarray(sharp.filter(ImageFilter.GaussianBlur(1.5)))
    assert having("tissue", verdicts(tmp_path, pixels)) == INNER - {(64, 64), (128, 64)}
    assert having("tissue", verdicts(tmp_path, pixels, screened=False)) == INNER


@pytest.mark.parametrize("mpp", [0.5, 0.25])
def test_a_slide_and_its_pixels_give_the_same_tiles(tmp_path, mpp):
    pixels = section(8, 8)
    slide = brought_to(alone(Slide(write_slide(tmp_path / "a.tif", pixels, mpp))), AT_20X)
    plain = brought_to(alone(ImageFile(write(tmp_path / "a.png", pixels))), AT_20X, mpp)
    tiles = list(slide.pictures[0][0].located_tiles())
    assert len(tiles) >= {0.5: 36, 0.25: 12}[mpp]
    assert list(plain.pictures[0][0].located_tiles()) == tiles
    assert list(brought_to(plain, AT_20X).pictures[0][0].located_tiles()) == tiles


def test_mpp_sets_the_resolution_and_supplies_a_missing_one(tmp_path):
    stated = Slide(write_slide(tmp_path / "a.tif", section(6, 8), 0.25), tile=64)
    unstated = Slide(write_slide(tmp_path / "b.tif", section(6, 8), None), tile=64)
    images = for_training(Images(((stated,), (unstated,))), mpp=0.5)
    assert [bag[0].span for bag in images.pictures] == [128, 64]
    assert view_of(images) == AT_20X
    assert brought_to(alone(unstated), AT_20X, mpp=0.25).pictures[0][0].span == 128
    assert len({brought_to(alone(unstated), AT_20X, mpp).digest() for mpp in (0.25, 1)}) == 2
    assert brought_to(alone(stated), AT_20X, mpp=1).pictures[0][0].span == 128


def test_a_small_image_of_known_resolution_is_resized(tmp_path):
    view = View(cut="whole", mpp=0.5, side=64, largest=64)
    image = alone(ImageFile(write(tmp_path / "a.png", tissue(128, 128))))
    assert pixels_of(next(brought_to(image, view, 0.25).pictures[0][0].tiles())).shape[0] == 64


def test_large_images_are_tiled_and_large_films_are_not(tmp_path):
    stained = ImageFile(write(tmp_path / "a.bmp", tissue(2240, 2240, grain=3)))
    grey = ImageFile(write(tmp_path / "b.bmp", tissue(2240, 2240)[..., 0]))
    assert for_training(alone(stained)).pictures[0][0] == LargeImage(stained, 448)
    assert for_training(alone(grey)).pictures[0][0] is grey


def test_windows_lie_on_the_breast_and_not_on_its_label(tmp_path):
    corners = [
        t[1:] for t in Windows(ImageFile(write(tmp_path / "a.png", film(0)))).located_tiles()
    ]
    assert len(corners) > 15
    assert all(np.hypot(x + 24, y + 24 - 128) < 135 for x, y in corners)


@pytest.mark.parametrize("mpp", [0, -1, 40, float("nan")])
def test_an_impossible_resolution_is_refused(mpp):
    with pytest.raises(InputError, match="--mpp is"):
        read("wdbc", mpp=mpp)


def test_threads_keep_the_order_and_read_a_bounded_way_ahead():
    begun = []
    results = on_every_core(lambda i: begun.append(i) or i, range(10_000))
    assert [next(results) for _ in range(300)] == list(range(300))
    assert len(begun) <= 300 + 65


def test_the_scanner_s_sample_keeps_its_tissue(shared):
    slide = Slide(shared / "formats" / "CMU-1-Small-Region.svs")
    assert Counter(place.verdict for place in slide.places())["tissue"] >= 11
