import numpy as np
import pytest
from image_tools import noise, tissue, write

from oncozoo.datasets.images import read_images


def mask(number):
    """The first is empty, as the mask of a normal image is."""
    pixels = np.zeros((64, 64), np.uint8)
    pixels[8 : 8 + 8 * number, 16:40] = 255
    return pixels


@pytest.mark.parametrize(
    ("image", "masks"),
    [
        ("{c}/{c} ({n}).png", ["{c}/{c} ({n})_mask.png", "{c}/{c} ({n})_mask_1.png"]),
        ("{c}/{c}{n}.png", ["{c}/{c}{n}_seg.jpg"]),
        ("{c}/{c}{n}.bmp", ["{c}/{c}{n}_anno.bmp"]),
        ("{c}/{c}{n}.png", ["{c}/mask_{c}{n}.png"]),
        ("{c}/{c}{n}.png", ["{c}/{c}{n}_lesion.png"]),
        ("{c}/{c}{n}.jpg", ["{c}/{c}{n}.png"]),
        ("{c}/{c}{n}_img.png", ["{c}/{c}{n}_mask.png"]),
        ("images/{c}/{n}.png", ["masks/{c}/{n}.png"]),
        ("{c}/scans/{n}.png", ["{c}/outlines/{n}.png"]),
        ("{c}/{c}{n}.png", ["truth/{c}{n}.png"]),
    ],
)
def test_masks_are_left_out_and_counted(tmp_path, image, masks):
    for seed, (label, number) in enumerate((c, n) for c in ("no", "yes") for n in range(3)):
        write(tmp_path / image.format(c=label, n=number), tissue(seed=seed))
        for name in masks:
            write(tmp_path / name.format(c=label, n=number), mask(number))
    images = read_images(tmp_path)
    assert images.labels == ("no",) * 3 + ("yes",) * 3
    assert not any(picture.summary().mask_like for picture in images.pictures)
    assert images.notes[1].startswith(f"Left out {6 * len(masks)} masks: ")


def test_a_folder_called_masks_needs_no_flat_pixels(tmp_path):
    for seed, name in enumerate(["no/1.png", "yes/2.png", "Masks/1.jpg", "Masks/2.jpg"]):
        write(tmp_path / name, noise(8, 8, seed=seed))
    assert read_images(tmp_path).labels == ("no", "yes")


def test_samples_that_resemble_masks_stay(tmp_path):
    for number in range(4):
        write(tmp_path / f"band/{number}.png", tissue(seed=number))
        write(tmp_path / f"seg/{number}.png", tissue(seed=10 + number))  # segmented neutrophils
        write(tmp_path / f"glass/{number}.png", 240 + noise(64, 64, seed=number) % 3)
    write(tmp_path / "band/3.png", mask(0))  # one black frame, with namesakes of its size
    assert len(read_images(tmp_path).pictures) == 12


def test_a_folder_of_drawings_alone_is_read(tmp_path):
    for number in range(3):
        write(tmp_path / f"masks/{number}.png", mask(number))
    assert len(read_images(tmp_path).pictures) == 3
