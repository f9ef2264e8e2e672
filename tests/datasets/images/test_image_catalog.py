"""Each record on a small copy of its owners' layout."""

import numpy as np
import pytest
from image_tools import noise, pixels_of, write

from oncozoo.datasets import CATALOG, InputError
from oncozoo.datasets.images import ImageFile, mias


def build(name, root):
    return CATALOG[name].build({"images": root})


def table(cohort):
    labels = np.array(cohort.classes)[cohort.labels]
    return sorted(zip(cohort.samples, cohort.groups, labels, strict=True))


def images(root, *names):
    for seed, name in enumerate(names):
        write(root / name, noise(8, 8, 3, seed=seed))


def test_glas(tmp_path):
    root = tmp_path / "Warwick QU Dataset (Released 2016_07_08)"
    images(root, "testA_1.bmp", "testA_1_anno.bmp", "train_2.bmp")
    lines = "name,patient ID, grade, other\r\ntestA_1,4, benign, x\r\ntrain_2,9, malignant, y\r\n"
    (root / "Grade.csv").write_text(lines)
    expected = [("testA_1", "glas-4", "benign"), ("train_2", "glas-9", "malignant")]
    assert table(build("glas", tmp_path)) == expected
    (root / "train_2.bmp").unlink()
    with pytest.raises(InputError, match="lists train_2"):
        build("glas", tmp_path)


def test_breakhis(tmp_path):
    names = "SOB_B_A-14-22549AB-40-001", "SOB_B_A-14-22549G-100-001", "SOB_M_DC-14-2523-40-010"
    images(
        tmp_path / "BreaKHis_v1/histology_slides/breast", *(f"{n[4]}/SOB/{n}.png" for n in names)
    )
    patients, labels = ("14-22549", "14-22549", "14-2523"), ("benign", "benign", "malignant")
    assert table(build("breakhis", tmp_path)) == list(zip(names, patients, labels, strict=True))


def test_bach(tmp_path):
    names = "Benign/b001.tif", "InSitu/is001.tif", "Invasive/iv001.tif", "Normal/n001.tif"
    images(tmp_path / "ICIAR2018_BACH_Challenge/Photos", *names)
    labels = [label for *_, label in table(build("bach", tmp_path))]
    assert labels == ["benign", "insitu", "invasive", "normal"]


def test_mias(tmp_path):
    for number in (1, 2, 3):
        film = np.zeros((1024, 1024), np.uint8)
        film[400:800, 500:900] = 150 + number
        film[:384, 512:] = noise(12, 16, seed=number).repeat(32, 0).repeat(32, 1) // 4  # no copies
        film[1024 - 900, 300] = 255
        film[650:1000, 20:400] = 255  # a label burnt in
        write(tmp_path / f"mdb00{number}.pgm", film)
    lines = ["MIAS", "mdb001 F MISC M 300 900 9", "mdb001 F MISC B 5 5 9", "mdb002 D NORM "]
    (tmp_path / "Info.txt").write_text("\n".join([*lines, "mdb003 G CALC B *NOTE 3*"]))
    assert table(build("mias", tmp_path)) == [
        ("mdb001", "mias-001", "malignant"),
        ("mdb002", "mias-001", "normal"),
        ("mdb003", "mias-002", "benign"),
    ]
    annotated = build("mias_annotated", tmp_path)
    assert [row[2] for row in table(annotated)] == ["abnormal", "normal", "abnormal"]
    assert annotated.modalities["mammogram"].pictures[0][0].lesions.circles[0] == (300, 124, 9)
    patches = build("mias_patches", tmp_path)
    assert patches.samples.tolist() == ["mdb001-1", "mdb001-2", "mdb002-1"]
    lesion, corner, normal = (
        pixels_of(next(bag[0].tiles()))[..., 0] for bag in patches.modalities["mammogram"].pictures
    )
    assert (lesion[112, 112], corner.shape, normal[112, 112]) == (255, (224, 224), 152)


def test_a_folder_without_the_owners_files(tmp_path):
    with pytest.raises(InputError, match=r"holds no Info\.txt"):
        build("mias", tmp_path)


def test_the_real_glas(shared):
    cohort = build("glas", shared / "glas")
    assert (np.bincount(cohort.labels).tolist(), len(set(cohort.groups))) == ([74, 91], 16)


def test_a_normal_patch_lies_where_that_side_has_lesions(tmp_path):
    film = np.zeros((1024, 1024), np.uint8)
    film[400:800, 500:900], film[50:200, 50:200] = 150, 255
    picture = ImageFile(write(tmp_path / "film.png", film))
    lesions = {"mdb002": (600, 700), "mdb004": (100, 100), "mdb005": (800, 500)}
    findings = [mias.Finding(name, 1, "benign", centre) for name, centre in lesions.items()]
    for name in ("mdb006", "mdb008", "mdb010"):
        patch = mias.patch(mias.Finding(name, 1, "normal", None), picture, findings)
        assert (patch.x, patch.y) == (600, 700)
