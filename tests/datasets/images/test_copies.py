import numpy as np
import pytest
from image_tools import encoded, noise, tissue
from PIL import Image
from scipy.sparse.csgraph import connected_components

from oncozoo.datasets import Images
from oncozoo.datasets.images import Encoded, copies, duplicates, merge_groups, read_images


def one_each(files):
    return Images(tuple((Encoded(file),) for file in files))


@pytest.mark.parametrize("seed", range(5))
def test_groups_that_share_pixels_merge(seed):
    rng = np.random.default_rng(seed)
    groups, content = rng.integers(20, size=30), rng.integers(40, size=30)
    formats = rng.choice(["PNG", "BMP", "TIFF"], 30)
    files = [encoded(noise(8, 8, seed=c), f) for c, f in zip(content, formats, strict=True)]
    merged = merge_groups(groups.astype(str), copies(one_each(files)))
    _, expected = connected_components((groups[:, None] == groups) | (content[:, None] == content))
    np.testing.assert_array_equal(merged[:, None] == merged, expected[:, None] == expected)


@pytest.mark.parametrize("turn", list(Image.Transpose))
def test_a_turned_resized_and_re_encoded_copy_is_found(turn, monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK_CELLS", 100)  # so that the pair spans two blocks
    originals = [Image.fromarray(tissue(150, 200, seed, grain=8)) for seed in range(20)]
    copy = encoded(originals[7].transpose(turn).resize((112, 112)), "JPEG", quality=70)
    assert copies(one_each([*map(encoded, originals), copy])).tolist() == [[7, 20]]


def test_a_frame_that_all_images_share_joins_nobody():
    framed = [np.pad(tissue(96, 96, seed), ((16, 16), (16, 16), (0, 0))) for seed in range(10)]
    assert len(copies(one_each(map(encoded, framed)))) == 0


def test_simple_drawings_with_the_same_edges_join_nobody():
    blocks = [noise(4, 4, seed=seed).repeat(8, 0).repeat(8, 1) for seed in range(300)]
    assert len(copies(one_each(map(encoded, blocks)))) == 0


def test_blank_images_and_bare_glass_join_nobody():
    blank = encoded(np.full((4, 4, 3), (250, 240, 245), np.uint8))
    shading = np.linspace(230, 245, 128).astype(np.uint8)
    glass = [encoded(shading + noise(128, 128, seed=seed) % 3) for seed in range(2)]
    assert copies(one_each([blank, blank, *glass])).shape == (0, 2)
    assert copies(Images(((), ()))).shape == (0, 2)


@pytest.mark.parametrize("name", ["glas", "mias", "breakhis"])
def test_distinct_real_images_are_no_copies(shared, name):
    pictures = read_images(shared / name).pictures
    copy = Encoded(encoded(pictures[3].image().resize((224, 224)).rotate(90), "JPEG"))
    pairs = copies(Images(tuple((picture,) for picture in (*pictures, copy))))
    assert pairs.tolist() == [[3, len(pictures)]]
