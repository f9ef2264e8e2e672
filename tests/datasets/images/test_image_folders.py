import subprocess
import sys

import pytest
from image_tools import noise, write

from oncozoo.datasets import InputError
from oncozoo.datasets.images import is_image_source, read_images


def folder(root, *names):
    for seed, name in enumerate(names):
        write(root / name, noise(8, 9, 3, seed=seed))
    return read_images(root)


def test_class_folders(tmp_path):
    (tmp_path / "notes.txt").write_text("no image")
    (tmp_path / "._a.png").write_text("left by macOS")
    images = folder(tmp_path, "benign/1.png", "benign/a.JPG", "tumour/1.png", "tumour/b.v2.tif")
    assert images.ids == ("benign/1", "a", "tumour/1", "b.v2")
    assert images.names == ("1.png", "a.JPG", "1.png", "b.v2.tif")
    assert images.labels == ("benign", "benign", "tumour", "tumour")
    assert images.patients == images.ids


def test_a_flat_folder_has_no_labels_and_counts_other_files(tmp_path):
    for name in ("a.xml", "b.xml", "README"):
        (tmp_path / name).write_text("no image")
    images = folder(tmp_path, "all/a.bmp", "all/b.png", "all/b.jpg")
    assert images.ids == ("a", "all/b.jpg", "all/b.png")
    assert (images.labels, images.question) == (None, "")
    assert "Passed over 3 files with no image: 2 .xml, 1 without a suffix." in images.notes


@pytest.mark.parametrize(
    "pattern", ["{c}/{p}/{i}.png", "{p}/{c}/{i}.png", "data/train/{c}/40X/{p}/{i}.png"]
)
def test_patient_folders(tmp_path, pattern):
    truth = {"0": ("no", "p1"), "1": ("no", "p2"), "2": ("yes", "p2"), "3": ("yes", "p3")}
    images = folder(tmp_path, *(pattern.format(c=c, p=p, i=i) for i, (c, p) in truth.items()))
    assert (
        dict(zip(images.ids, zip(images.labels, images.patients, strict=True), strict=True))
        == truth
    )


def test_split_folders_are_no_classes(tmp_path):
    assert folder(tmp_path, "test/no/a.png", "val/yes/b.png").labels == ("no", "yes")


@pytest.mark.parametrize(
    ("name", "patient"),
    [
        ("tcga-a7-a0d9-01Z-00-DX2_18001.png", "TCGA-A7-A0D9"),
        ("TCGA-A7-A0D9-01Z/tile_3.png", "TCGA-A7-A0D9"),
        ("SOB_B_A-14-22549AB-100-001.png", "14-22549"),
        ("TARGET-30-PAAPFA-01A/1.png", "TARGET-30-PAAPFA"),
        ("P-0001234.png", "P-0001234"),
        ("mdb003.pgm", "mias-002"),
        ("mdb004.pgm", "mias-002"),
        ("Mass-Test_P_00820_RIGHT_CC/1.png", "P_00820"),
    ],
)
def test_names_give_the_patient(tmp_path, name, patient):
    assert folder(tmp_path, name).patients == (patient,)


@pytest.mark.parametrize("suffix", ["png", "jpg", "bmp", "tif", "ppm"])
def test_a_truncated_image_is_named(tmp_path, suffix):
    path = write(tmp_path / f"cut.{suffix}", noise(64, 64, 3))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=rf"cut\.{suffix} cannot be read"):
        folder(tmp_path, "good.png")


@pytest.mark.parametrize("name", ["a.png", "a.dcm", "a.svs", "a.webp"])
def test_a_file_that_is_no_image_is_named(tmp_path, name):
    (tmp_path / name).write_text("<html>Sign in</html>")
    with pytest.raises(InputError, match=name):
        folder(tmp_path, "good.png")


def test_nothing_to_read(tmp_path):
    (tmp_path / "table.csv").write_text("a,b")
    assert not any(map(is_image_source, [tmp_path, tmp_path / "table.csv", tmp_path / "gone.png"]))
    with pytest.raises(InputError, match="holds no image"):
        read_images(tmp_path)


def test_a_loop_of_links_ends(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    assert folder(tmp_path, "a.png").ids == ("a",)


def test_reading_needs_no_tensorflow():
    code = "import sys, oncozoo.datasets.catalog; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
