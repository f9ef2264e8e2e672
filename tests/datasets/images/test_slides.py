import numpy as np
import pytest
from image_tools import pixels_of, tissue, write_slide

from oncozoo.datasets import InputError
from oncozoo.datasets.images import ImageFile, Slide, read_images

TISSUE = tissue(128, 128, grain=16)


def glass(*places):
    pixels = np.full((384, 512, 3), 243, np.uint8)
    pixels[:, :32] = 0  # outside the scan
    for row, column in places:
        pixels[128 * row : 128 * row + 128, 128 * column : 128 * column + 128] = TISSUE
    return pixels


@pytest.mark.parametrize("levels", [(1, 4), (1, 2, 8)])
def test_only_tissue_is_tiled_at_the_stated_resolution(tmp_path, levels):
    path = write_slide(tmp_path / "a.tif", glass((0, 1), (2, 3)), 0.25, levels)
    (slide,) = read_images(path, mpp=0.5, tile=64).pictures
    tiles = [pixels_of(tile) for tile in slide.tiles()]
    assert [tile.shape for tile in tiles] == [(64, 64, 3)] * 2
    assert np.abs(tiles[1].astype(int) - TISSUE[::2, ::2]).mean() < 2
    assert len(list(Slide(path, 0.25, 64).tiles())) == 8
    assert Slide(path, 0.25, 64).digest() != slide.digest()


def test_a_slide_without_a_resolution_keeps_its_own(tmp_path):
    folder = read_images(write_slide(tmp_path / "a.tif", glass((1, 1)), None, (1, 4)), tile=128)
    np.testing.assert_array_equal(pixels_of(next(folder.pictures[0].tiles())), TISSUE)
    assert "state no resolution" in folder.notes[-1]


def test_a_small_tiled_tiff_is_one_image(tmp_path):
    assert isinstance(read_images(write_slide(tmp_path / "a.tif", TISSUE)).pictures[0], ImageFile)


def test_an_empty_slide_is_named(tmp_path):
    with pytest.raises(InputError, match=r"empty\.tif.*holds tissue"):
        read_images(write_slide(tmp_path / "empty.tif", glass(), levels=(1, 4)), tile=64)


def test_a_scanner_s_slide(shared):
    (slide,) = read_images(shared / "formats" / "CMU-1-Small-Region.svs").pictures
    assert slide.scanned_mpp == 0.499
    assert 8 <= len(list(slide.tiles())) <= 16  # of 24 places; the section covers about half
