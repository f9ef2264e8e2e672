"""Random cohorts, written in the ways that people save tables, read back the same."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from oncozoo.datasets import read, read_inputs
from oncozoo.datasets.opening import text as opening

GENES = ["TP53", "HLA-A", "1007_s_at", "OS9", "EFS", "ID1", "T", "NAT2", "MYC", "TP53", "C1orf43"]
IDS = ["007", "7", "1E5", "100000", "0.50", "A 1", "16777217", "16777216"]
MISSING = ["", "NA", "NaN", "[Not Available]", "null", "#N/A", "n/a", "'--"]


def random_cohort(rng):
    size = rng.integers(14, 40)
    ids = [*IDS, *(f"{i:03}" for i in range(20, 60))][:size]
    genes = GENES[: rng.integers(4, len(GENES) + 1)]
    values = (rng.normal(size=(size, len(genes))) * 10.0 ** rng.integers(-2, 4)).round(4)
    values[rng.random(values.shape) < 0.1] = np.nan
    labels = np.array(["normal", "tumour"])[np.arange(size) % 2]
    stage = np.array(["I", "II", "III, late", ""])[np.arange(size) // 2 % 4]
    return ids, genes, values, labels, stage


def save(path, cohort, rng):
    ids, genes, values, labels, stage = cohort
    delimiter = rng.choice(list(",;\t |"))
    missing = rng.choice(MISSING[1:3] if delimiter == " " else MISSING)
    mark = "," if rng.random() < 0.3 else "."
    case = rng.choice([str, str.upper, str.lower])
    rows = [["sample", *map(case, ["Diagnosis", "stage", *genes])]]
    for sample, label, own, numbers in zip(ids, labels, stage, values, strict=True):
        cells = [missing if x != x else f"{x:.4f}".replace(".", mark) for x in numbers]
        rows.append([sample, label, own or missing, *cells])
    if rng.random() < 0.5:
        rows = [list(row) for row in zip(*rows, strict=True)]
        rows[0][0] = rng.choice(["gene", "sample", "ID_REF"])
    corner = rng.random()
    if corner < 0.25:
        rows[0] = rows[0][1:]
    elif corner < 0.5 and delimiter != " ":
        rows[0][0] = ""
    if rng.random() < 0.3:
        rows.insert(3, [] if delimiter == " " else rng.choice([0, 1]) * [""] * len(rows[1]))
    buffer = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(buffer, delimiter=delimiter, quoting=int(quoting), lineterminator="\n").writerows(
        rows
    )
    title = rng.choice(["", "", "# made by a tool, v2; 2020\n#\n", "Supplementary table\n\n"])
    text = rng.choice(["", "\ufeff"]) + title + buffer.getvalue() + rng.choice(["", "\n\n"])
    data = text.replace("\n", rng.choice(["\n", "\r\n", "\r"])).encode()
    path.write_bytes(gzip.compress(data) if rng.random() < 0.3 else data)


def check(cohort, written):
    ids, _, values, _, stage = written
    table = cohort.modalities["table"]
    assert list(cohort.samples) == ids
    np.testing.assert_array_equal(table.values, values.astype(np.float32))
    assert list(table.text[:, 0]) == list(stage)


def expected_for(genes):
    return {"table": ([*genes[:9], *["TP53.1", "C1orf43"][: len(genes[9:])]], ["stage"])}


@pytest.mark.parametrize("seed", [*range(150), 239])
def test_text_files_read_back(tmp_path, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    if seed % 5 == 0:  # so that rows fall into several blocks
        monkeypatch.setattr(opening, "BLOCK", 200)
    written = random_cohort(rng)
    save(tmp_path / "table.txt", written, rng)
    cohort = read(tmp_path / "table.txt", label="diagnosis")
    check(cohort, written)
    assert [cohort.classes[i] for i in cohort.labels] == list(written[3])
    check(read_inputs(tmp_path / "table.txt", expected_for(written[1])), written)


@pytest.mark.parametrize("kind", ["frame", "indexed", "xlsx", "parquet"])
@pytest.mark.parametrize("transposed", [False, True])
def test_frames_workbooks_and_parquet_read_back(tmp_path, kind, transposed):
    written = ids, genes, values, labels, stage = random_cohort(np.random.default_rng(3))
    frame = pd.DataFrame(values, pd.Index(ids, name="sample"), expected_for(genes)["table"][0])
    frame = frame.assign(stage=stage, diagnosis=labels)
    frame = frame.T.rename_axis("gene") if transposed else frame
    source = frame if kind == "indexed" else frame.reset_index()
    if kind == "xlsx":
        with pd.ExcelWriter(source := tmp_path / "book.xlsx") as book:
            pd.DataFrame({"About": ["A cohort"]}).to_excel(book, sheet_name="Notes", index=False)
            frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
    elif kind == "parquet":
        (frame.astype(str) if transposed else frame).to_parquet(source := tmp_path / "a.parquet")
    check(read(source, label="diagnosis"), written)
    check(read_inputs(source, expected_for(genes)), written)


CLEAN = "id,y,a,b\nu,0,1234.5,-2\nv,1,3.25,4\nw,0,5.5,6\nx,1,7.5,8\n"


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.replace(",1,", ",1.0,", 1),
        "Cohort A,,,\nExported:,2020-01-01,,\n,,,\n" + CLEAN,
        CLEAN.replace("b\n", "b\n,,mm,mm\n"),
        CLEAN + "Total,,1250.75,16\n",
        CLEAN + "Source: our own study\n",
        "#" + CLEAN,
        CLEAN.rstrip(),
    ],
)
def test_other_ways_of_writing_one_table(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, "utf-8")
    cohort = read(tmp_path / "t.csv", label="y")
    assert (list(cohort.samples), list(cohort.labels)) == (list("uvwx"), [0, 1, 0, 1])
    assert cohort.modalities["table"].values.tolist() == [
        [1234.5, -2],
        [3.25, 4],
        [5.5, 6],
        [7.5, 8],
    ]


def test_a_comma_and_a_blank_after_whole_numbers_is_no_decimal_mark(tmp_path):
    rows = "".join(f"s{i}, {i % 2}, {i * 7 % 5}, {i * 3 % 4}\n" for i in range(8))
    (tmp_path / "t.csv").write_text("id, y, a, b\n" + rows)
    assert read(tmp_path / "t.csv", label="y").modalities["table"].values[1].tolist() == [2, 3]


def test_a_saved_row_index_is_neither_a_gene_nor_a_sample(tmp_path):
    (tmp_path / "t.csv").write_text(",gene,u,v,w,x\n0,A,1,2,3,4\n1,B,5,6,7,8\n")
    cohort = read(tmp_path / "t.csv", labels=pd.Series([0, 1, 0, 1], list("xwvu"), name="y"))
    assert cohort.modalities["table"].features == ("A", "B")
    assert cohort.modalities["table"].values[:, 1].tolist() == [5, 6, 7, 8]
    assert list(cohort.labels) == [1, 0, 1, 0]


def test_a_quoted_line_break_may_cross_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "BLOCK", 16)
    rows = "".join(f's{i},{i % 2},{i}.5,"line one\nline {i % 3}"\n' for i in range(30))
    (tmp_path / "t.csv").write_text("id,y,a,note\n" + rows)
    table = read(tmp_path / "t.csv", label="y").modalities["table"]
    assert table.values[:, 0].tolist() == [i + 0.5 for i in range(30)]
    assert table.text[29, 0] == "line one\nline 2"
