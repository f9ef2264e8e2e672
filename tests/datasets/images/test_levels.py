from itertools import product

import pytest
from image_tools import noise, write

from oncozoo.datasets import InputError
from oncozoo.datasets.images import read_images

TUMOURS = ["benign", "malignant"]
SIX = ["adipose", "debris", "lymph", "mucosa", "stroma", "tumour"]
CASES = [f"case{number}" for number in range(1, 6)]
ORGANS = [("colon", "colon_aca"), ("colon", "colon_n"), ("lung", "lung_aca"), ("lung", "lung_n")]
SURNAMES = ["abel", "berg", "cole", "dunn", "eze", "fox", "gray", "holt", "ito", "judd"]


def tree(root, folders):
    """Two images in each folder. Gives each image's folders, in the order of reading."""
    folders = sorted(folders)
    for seed, (names, image) in enumerate(product(folders, "ab")):
        write(root.joinpath(*names, f"{image}.png"), noise(6, 6, 3, seed=seed))
    return list(zip(*(names for names in folders for _ in "ab"), strict=True))


@pytest.mark.parametrize(
    ("folders", "classes", "patients"),
    [
        (product(SIX, CASES), 0, 1),
        (product(CASES, SIX), 1, 0),
        (product(["8863", "9022"], "01"), 1, 0),
        (product(map(str, range(20)), TUMOURS), 1, 0),
        ([("no", "1"), ("no", "2"), ("yes", "3")], 0, 1),
        ([("no", "b1"), ("no", "b2"), ("yes", "m1")], 0, 1),
        (product(["siteA", "siteB"], SIX), 1, None),
        (product(["hospital_1", "hospital_2", "hospital_3"], TUMOURS), 1, None),
        (product(["lyon", "oslo"], ["grade1", "grade2", "grade3"]), 1, None),
        (product(TUMOURS, (f"biopsy{number}" for number in range(13))), 0, 1),
        (product(["p16_negative", "p16_positive"]), 0, None),
        (product("012"), 0, None),
        (product(f"class{number}" for number in range(100, 115)), 0, None),
        (product(["case", "control"]), 0, None),
    ],
)
def test_the_evidence_settles_the_levels(tmp_path, folders, classes, patients):
    levels = tree(tmp_path, folders)
    images = read_images(tmp_path)
    assert (images.labels, images.question) == (levels[classes], "")
    assert images.patients == (images.ids if patients is None else levels[patients])


@pytest.mark.parametrize(
    "folders", [ORGANS, product(["lyon", "oslo"], SIX), product(["lyon", "oslo", "rome"], "01")]
)
def test_two_levels_that_could_be_classes_are_asked_about(tmp_path, folders):
    levels = tree(tmp_path, folders)
    images = read_images(tmp_path)
    assert (images.labels, images.patients, images.levels) == (None, images.ids, tuple(levels))
    assert "--label folder1 (" in images.question
    assert "--label folder2 (" in images.question
    for flag, level in zip(("folder1", "folder2"), levels, strict=True):
        assert read_images(tmp_path, label=flag).labels == level
    answered = read_images(tmp_path, label="folder2")
    assert (answered.patients, answered.question) == (images.ids, "")


def test_patient_folders_alone_are_no_classes(tmp_path):
    (cases,) = tree(tmp_path, product(CASES))
    images = read_images(tmp_path)
    assert (images.labels, images.patients) == (None, cases)
    assert "--labels FILE" in images.question


@pytest.mark.parametrize("answer", [{"label": "folder1"}, {"group": "folder2"}])
def test_either_flag_settles_patients_with_plain_names(tmp_path, answer):
    classes, patients = tree(tmp_path, zip(TUMOURS * 5, SURNAMES, strict=True))
    images = read_images(tmp_path, **answer)
    assert (images.labels, images.patients) == (classes, patients)


def test_names_outrank_numbered_folders_unless_those_are_the_group(tmp_path):
    for seed, name in enumerate(["no/case1/TCGA-AA-0001", "yes/case1/TCGA-AA-0002"]):
        write(tmp_path / f"{name}.png", noise(6, 6, seed=seed))
    write(tmp_path / "yes/case2/TCGA-AA-0003.png", noise(6, 6, seed=2))
    assert len(set(read_images(tmp_path).patients)) == 3
    assert len(set(read_images(tmp_path, group="folder2").patients)) == 2


def test_a_level_that_is_not_there(tmp_path):
    tree(tmp_path, ORGANS)
    with pytest.raises(InputError, match=r"Choose from: folder1 \(colon, lung\); folder2"):
        read_images(tmp_path, label="folder3")
    with pytest.raises(InputError, match="both --label and --group"):
        read_images(tmp_path, label="folder1", group="folder1")
