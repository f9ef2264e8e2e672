import gzip

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import InputError, limits, read, read_inputs

GOOD = "sample,y,a,b\n" + "".join(f"s{i},{i % 2},{i}.5,{i * 7 % 5}\n" for i in range(20))
EXPECTED = {"table": (("a", "b"), ())}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD.replace("y,", "yy,"), "no column 'y'.*Did you mean yy"),
        (
            GOOD.replace(",3.5", ",high"),
            "line 5, column 'a', sample s3: 'high' is text in a number",
        ),
        (GOOD.replace("3.5,1", "3.5,oops", 1), "column 'b', sample s3: 'oops'"),
        (GOOD.replace(".5", ".5 mm"), "'0.5 mm' is text in a number column"),
        (GOOD.replace(",3.5", ",-Inf"), "line 5, column 'a'.*infinite"),
        (GOOD.replace(",3.5", ',"3,5"'), "one decimal mark"),
        (GOOD.replace(",", "\t").replace(".5", ",500").replace("\t0,5", "\t1,5"), "decimal mark"),
        (GOOD.replace("s3,", "s2,"), "duplicate sample IDs: s2"),
        (GOOD.replace("s3,", ","), "line 5: the sample has no ID"),
        (GOOD.replace(",1,", ",0,"), "only one class, '0'"),
        (GOOD.replace("y,a", "a,y").replace("3.5", "<4"), "measurement, but sample s3 has '<4'"),
        (GOOD[:-3], "line 21: 3 cells where other rows have 4"),
        (GOOD.replace(",3.5", ",3,5"), "line 5: 5 cells"),
        (GOOD.replace("s3", '"s3'), "line 5: 1 cell"),
        ("sample,y,a\n", "holds no values"),
        ("", "holds no table"),
        ("sample,y\ns1,0\ns2,1\n", "no feature left"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-20], "unfinished gzip"),
        (gzip.compress(GOOD.encode(), mtime=0)[:10] + b"\xff" * 50, "damaged"),
        (b"PK\x03\x04rest", "not a whole xlsx"),
        (b"PAR1rest", "not a whole Parquet"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_the_message_names_the_cause(tmp_path, content, message):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message):
        read(path, label="y")


@pytest.fixture
def good(tmp_path):
    (tmp_path / "good.csv").write_text(GOOD)
    return tmp_path / "good.csv"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": ["c"]}, "--drop: there is no column 'c'"),
        ({"group": "c"}, "--group: there is no column 'c'"),
        ({"years": 5}, "--years needs --time"),
        ({"outcome": "survival"}, "give --time"),
        ({"ids": ["c"]}, "--ids: no table has a column c"),
        ({"time": "a", "years": 5}, "unit of time is not stated"),
        ({"orientation": "rows"}, "samples-in-rows or features-in-rows"),
        ({"classes": ["0", "2"]}, "no class 2"),
    ],
)
def test_bad_options(good, options, message):
    with pytest.raises(InputError, match=message):
        read(good, label="y", **options)


def test_a_missing_file_lists_the_catalog():
    with pytest.raises(InputError, match=r"neither a file.*wdbc"):
        read("no/such.csv")


def test_an_unclear_orientation_is_asked_for(tmp_path):
    np.savetxt(tmp_path / "x.txt", np.arange(16).reshape(4, 4) + 0.5)
    (tmp_path / "y.txt").write_text("0\n1\n0\n1\n")
    with pytest.raises(InputError, match="--orientation"):
        read(tmp_path / "x.txt", labels=tmp_path / "y.txt")
    for orientation, first in (("samples", [0.5, 1.5]), ("genes-in-rows", [0.5, 4.5])):
        cohort = read(tmp_path / "x.txt", labels=tmp_path / "y.txt", orientation=orientation)
        assert cohort.modalities["table"].values[0, :2].tolist() == first


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_CELLS", 10**6, "the limit is 1,000,000"),
        ("available_memory", lambda: 2**20, "of memory is free"),
        ("MAX_TEXT_BYTES", 2**22, "GiB of text"),
        ("MAX_LINE_BYTES", 100, "has a line of more than"),
    ],
)
def test_a_table_past_a_limit_is_refused_before_its_end(
    tmp_path, monkeypatch, limit, value, message
):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.setattr(limits, "SMALL", 0)
    row = "g" + ",1.5" * 100 + "\n"
    (tmp_path / "t.csv").write_bytes((row * 20_000).encode() + b"\xff")  # never reached
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv", label="y")


def test_prediction_matches_features_by_name():
    row = pd.DataFrame({"extra": ["x"], "B": [2], "Stage": [3], "hla.a": [1.5]})
    expected = {"rna": (("HLA-A", "b"), ("stage",)), "cnv": (("z",), ()), "slide": None}
    cohort = read_inputs(row, expected)
    assert cohort.modalities["rna"].values.tolist() == [[1.5, 2]]
    assert cohort.modalities["rna"].text.tolist() == [["3"]]
    assert [bool(data.present[0]) for data in cohort.modalities.values()] == [True, False, False]
    assert (list(cohort.labels), cohort.classes) == ([-1], ())


@pytest.mark.parametrize(
    ("text", "values"),
    [("b,a\n2,1\n", [1, 2]), ("gene\tP1\nB\t2\nA\t1\n", [1, 2]), ("id;a;b\nP1;1,5;2\n", [1.5, 2])],
)
def test_one_sample_can_be_predicted(tmp_path, text, values):
    (tmp_path / "one.csv").write_text(text)
    assert read_inputs(tmp_path / "one.csv", EXPECTED).modalities["table"].values.tolist() == [
        values
    ]


def test_prediction_names_what_is_wrong(good):
    with pytest.raises(InputError, match="missing 2 of the model's 3 features: c, d"):
        read_inputs(good, {"table": (("a", "c"), ("d",))})
    with pytest.raises(InputError, match="no input 'rna'"):
        read_inputs({"rna": good}, EXPECTED)
    with pytest.raises(InputError, match="could be any of rna, cnv"):
        read_inputs(good, {"rna": (("a",), ()), "cnv": (("a",), ())})
    with pytest.raises(InputError, match="'high' is text in a number column"):
        read_inputs(pd.DataFrame({"a": ["high"], "b": [1]}), EXPECTED)


def test_a_first_row_of_mostly_missing_values_is_not_a_title(tmp_path):
    (tmp_path / "x.csv").write_text("9,,\n1,2,3\n4,5,6\n7,8,9\n")
    cohort = read_inputs(tmp_path / "x.csv", {"table": (("f0", "f1", "f2"), ())})
    assert cohort.modalities["table"].values[:, 0].tolist() == [9, 1, 4, 7]


def test_a_headerless_file_must_have_the_training_width(tmp_path):
    np.savetxt(tmp_path / "x.txt", [[1, 2, 3]])
    cohort = read_inputs(tmp_path / "x.txt", {"table": (("f0", "f1", "f2"), ())})
    assert cohort.modalities["table"].values.tolist() == [[1, 2, 3]]
    for features in (("f0", "f1"), ("a", "b", "c")):
        with pytest.raises(InputError, match="3 columns and no header"):
            read_inputs(tmp_path / "x.txt", {"table": (features, ())})


def test_free_memory_counts_the_control_groups_limit(tmp_path, monkeypatch):
    job = tmp_path / "cluster" / "job"
    job.mkdir(parents=True)
    for folder, limit in ((job, "max"), (job.parent, "1000")):
        (folder / "memory.max").write_text(limit)
        (folder / "memory.stat").write_text("anon 300\nfile 600\n")
    (tmp_path / "memberships").write_text("0::/cluster/job\n")
    monkeypatch.setattr(limits, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(limits, "CONTROL_GROUPS", tmp_path)
    assert limits.available_memory() == 700


def test_a_gene_that_a_list_of_mutations_lacks_is_not_mutated(tmp_path):
    rows = ["Hugo_Symbol Tumor_Sample_Barcode Variant_Classification", "TP53 a Nonsense_Mutation"]
    (tmp_path / "m.maf").write_text("\n".join(rows).replace(" ", "\t"))
    cohort = read_inputs(tmp_path / "m.maf", {"table": (("KRAS", "TP53"), ())})
    assert cohort.modalities["table"].values.tolist() == [[0, 1]]
