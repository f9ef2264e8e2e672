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


def saved_apart(folder, title, ids, index):
    """A table and its labels in different orders. The label is 1 where g is above 20."""
    data = pd.DataFrame({title: ids, "g": np.arange(40) + 0.5})
    labels = pd.DataFrame({title: ids, "y": (data.g > 20).astype(int)})
    data.to_csv(folder / "data.csv", index=index)
    shuffled = labels.sample(frac=1, random_state=0).reset_index(drop=True)
    shuffled.to_csv(folder / "labels.csv", index=index)
    return folder / "data.csv", folder / "labels.csv"


def is_labelled_right(cohort):
    table = cohort.modalities["table"]
    return table.features == ("g",) and (cohort.labels == (table.values[:, 0] > 20)).all()


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("title", ["sample", "Probennummer"])
@pytest.mark.parametrize(
    "ids", [[f"s{i}" for i in range(40)], range(1, 41), range(900_000_001, 900_000_281, 7)]
)
def test_tables_join_on_the_column_whose_values_match(tmp_path, index, title, ids):
    data, labels = saved_apart(tmp_path, title, list(ids), index)
    assert is_labelled_right(read(data, labels=labels))


def test_row_numbers_in_another_order_are_asked_about(tmp_path):
    frame = pd.DataFrame({"g": np.arange(40) + 0.5})
    frame.to_csv(tmp_path / "data.csv")
    (frame.g > 20).rename("y").sample(frac=1, random_state=0).to_csv(tmp_path / "labels.csv")
    with pytest.raises(InputError, match="--ids 'Unnamed: 0'"):
        read(tmp_path / "data.csv", labels=tmp_path / "labels.csv")
    assert is_labelled_right(
        read(tmp_path / "data.csv", labels=tmp_path / "labels.csv", ids="Unnamed: 0")
    )


def test_a_split_frame_and_its_labels_join_by_their_index():
    frame = pd.DataFrame({"g": np.arange(100) + 0.5}).sample(40, random_state=0)
    assert is_labelled_right(read(frame, labels=(frame.g > 20).rename("y")))


def test_two_joins_that_disagree_are_asked_about():
    first, second = [f"a{i}" for i in range(40)], [f"b{i}" for i in range(40)]
    data = pd.DataFrame({"old": first, "new": second, "g": np.arange(40) + 0.5})
    labels = pd.DataFrame({"old": first[::-1], "new": second, "y": data.g > 20})
    with pytest.raises(InputError, match="--ids old or with --ids new"):
        read(data, labels=labels, label="y")
    assert is_labelled_right(read(data, labels=labels, label="y", ids="new"))


def test_a_labels_file_links_tables_that_use_different_names():
    labels = pd.DataFrame({"rna": list("abcd"), "array": list("tuvw"), "y": [0, 0, 1, 1]})
    cohort = read(
        {"rna": table(list("abcd")), "cnv": table(list("wvut"))}, labels=labels, label="y"
    )
    assert by_sample(cohort, "cnv") == {"a": 3.5, "b": 2.5, "c": 1.5, "d": 0.5}


def test_labels_by_patient_reach_samples_through_a_column_of_any_name():
    data = table([f"s{i}" for i in range(8)], origin=list("kkllmmnn"))
    cohort = read(data, labels=pd.DataFrame({"origin": list("nmlk"), "y": [1, 1, 0, 0]}))
    assert (list(cohort.labels), list(cohort.groups)) == ([0] * 4 + [1] * 4, list("kkllmmnn"))


def test_blanks_in_ids_do_not_part_a_sample():
    data = {"a": table(["S001", "S002"], y=[0, 1]), "b": table(["S 002", "S 001"])}
    assert by_sample(read(data, label="y"), "b") == {"S001": 1.5, "S002": 0.5}


def test_the_users_own_folder_outranks_the_catalog(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pictures(tmp_path / "glas", "no/a.png", "no/b.png", "yes/c.png", "yes/d.png")
    assert list(read("glas").samples) == list("abcd")
    (tmp_path / "wdbc").mkdir()
    assert len(read("wdbc")) == 569
