import numpy as np
import pandas as pd
import pytest
from PIL import Image

from oncozoo.datasets import InputError, read, read_inputs

PATIENTS = [f"TCGA-AB-000{i}" for i in range(1, 5)]
STAGES = pd.DataFrame({"patient": PATIENTS, "stage": ["I", "II", "I", "II"]})


def table(ids, **columns):
    return pd.DataFrame({"sample": ids, "g": np.arange(len(ids)) + 0.5} | columns)


def by_sample(cohort, modality):
    values = np.nan_to_num(cohort.modalities[modality].values[:, 0], nan=-1)
    return dict(zip(cohort.samples, values.tolist(), strict=True))


def test_modalities_join_by_id_and_may_be_absent():
    labels = pd.DataFrame({"id": list("edcba"), "y": [1, None, 1, 0, 0]})
    cohort = read({"RNA": table(list("abcd")), "cnv": table(list("ECA"))}, labels=labels)
    assert by_sample(cohort, "rna") == {"a": 0.5, "b": 1.5, "c": 2.5, "E": -1}
    assert by_sample(cohort, "cnv") == {"a": 2.5, "b": -1, "c": 1.5, "E": 0.5}
    assert list(cohort.labels) == [0, 0, 1, 1]
    assert "Left out 1 sample without a label." in cohort.notes


def test_row_order_is_used_only_without_any_ids():
    values, labels = np.arange(12.0).reshape(4, 3), np.array([0, 1, 1, 0])
    assert list(read(values, labels=labels).labels) == [0, 1, 1, 0]
    with pytest.raises(InputError, match="row order is not trusted"):
        read(table(list("abcd")), labels=labels)
    with pytest.raises(InputError, match=r"has 4 samples and .* has 5"):
        read(values, labels=np.arange(5) % 2)


def test_ids_that_do_not_meet_are_shown():
    labels = pd.DataFrame({"id": ["7", "8"], "y": [0, 1]})
    with pytest.raises(InputError, match=r"share no sample.*007, 008.*7, 8"):
        read(table(["007", "008"]), labels=labels)


def test_conflicting_labels_are_refused():
    with pytest.raises(InputError, match="duplicate sample ID a with different labels"):
        read(table(list("ab")), labels=pd.DataFrame({"id": list("aab"), "y": [0, 1, 1]}))
    tables = {"x": table(list("ab"), y=[0, 1]), "z": table(list("ab"), y=[1, 1])}
    with pytest.raises(InputError, match="Sample a is '1' in"):
        read(tables, label="y")


def test_barcodes_join_and_normal_tissue_stands_apart():
    rna = table(
        [f"{p}-01A-11R-A00Z-07".replace("-", ".") for p in PATIENTS[:3]]
        + [f"{PATIENTS[0]}-11A", PATIENTS[3] + "-01B"]
    )
    cnv = table(
        [f"{PATIENTS[0]}-11", f"{PATIENTS[1]}-10", f"{PATIENTS[0]}-01", f"{PATIENTS[3]}-01"]
    )
    cohort = read({"clinical": table(PATIENTS[::-1]), "rna": rna, "cnv": cnv}, labels=STAGES)
    assert list(cohort.groups) == PATIENTS
    assert list(by_sample(cohort, "rna").values()) == [0.5, 1.5, 2.5, 4.5]
    assert list(by_sample(cohort, "cnv").values()) == [2.5, -1, -1, 3.5]
    assert list(by_sample(cohort, "clinical").values()) == [3.5, 2.5, 1.5, 0.5]
    assert "Left out 2 samples of normal tissue" in cohort.summary()


def test_a_patient_takes_the_label_of_the_primary_tumour():
    ids = [f"{p}-{kind}" for p in PATIENTS for kind in ("11", "06", "01")]
    labels = pd.DataFrame({"sample": ids, "y": list("nmanmbnmanmb")})
    cohort = read(table(PATIENTS), labels=labels)
    assert [cohort.classes[i] for i in cohort.labels] == list("abab")


@pytest.mark.parametrize(
    ("frame", "group"),
    [
        (table(list("abcdef"), patient_id=[16777216, 16777216, 16777217, 16777217, 5, 5]), None),
        (table(["1T", "1N", "2T", "2N", "3T", "3N"]), None),
        (table(list("aabbcc")).rename(columns={"sample": "Patient ID"}), None),
        (table(list("abcdef"), site=["x", "X", "y", "y", "z", "z"]), "site"),
        (table(list("abcdef"), patient=list("112233"), site=["x", "", "y", "", "", ""]), "site"),
    ],
)
def test_known_patients_become_groups(frame, group):
    cohort = read(frame.assign(y=[0, 1] * 3), label="y", group=group)
    assert list(pd.factorize(cohort.groups)[0]) == [0, 0, 1, 1, 2, 2]
    assert len(set(cohort.samples)) == 6
    assert cohort.modalities["table"].features == ("g",)


def test_a_modality_whose_absence_is_the_label_is_refused():
    with pytest.raises(InputError, match="absence gives the label away"):
        read({"a": table(list("abcd"), y=[0, 0, 1, 1]), "b": table(list("cd"))}, label="y")


def pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(list(f"{folder.name}/{name}".encode()))
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(folder / name)
    return folder


@pytest.mark.parametrize("spelling", ["{}", "{}.png", "C:\\scans\\{}.PNG"])
def test_images_take_labels_and_patients_by_name(tmp_path, spelling):
    folder = pictures(tmp_path, "a.png", "b.png", "c.png", "d.png")
    files = [spelling.format(stem) for stem in "dcba"]
    labels = pd.DataFrame({"file": files, "patient": list("1234"), "y": [1, 1, 0, 0]})
    cohort = read(folder, labels=labels)
    assert (list(cohort.labels), list(cohort.groups)) == ([0, 0, 1, 1], list("4321"))


@pytest.mark.parametrize("patients", [PATIENTS, ["P1", "P10", "P2", "P3"]])
def test_a_patients_images_join_one_sample(tmp_path, patients):
    names = [f"{patients[0]}-01Z_a.png", f"{patients[0]}-01Z_b.png", f"{patients[1]}-01Z_a.png"]
    data = {"rna": table(patients, y=[0, 1, 0, 1]), "histology": pictures(tmp_path, *names)}
    for cohort in (
        read(data, label="y"),
        read_inputs(data, {"rna": (["g"], []), "histology": None}),
    ):
        assert list(cohort.samples) == patients
        own = [[p.name for p in each] for each in cohort.modalities["histology"].pictures]
        assert own == [names[:2], names[2:], [], []]


def test_sources_with_their_own_labels_give_their_union(tmp_path):
    slides = pictures(tmp_path / "slides", "benign/a.png", "malignant/b.png", "malignant/c.png")
    films = pictures(tmp_path / "films", "normal/d.png", "normal/e.png", "Benign/f.png")
    cohort = read([slides, films])
    assert [name.lower() for name in cohort.classes] == ["normal", "benign", "malignant"]
    assert list(cohort.modalities["films"].present) == [False] * 3 + [True] * 3


def test_identical_images_share_a_group(tmp_path):
    pictures(tmp_path, "no/a.png", "no/b.png", "yes/c.png", "yes/d.png")
    (tmp_path / "no/z.png").write_bytes((tmp_path / "no/a.png").read_bytes())
    assert list(read(tmp_path).groups) == list("abacd")
