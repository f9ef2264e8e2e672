"""Read counts, and matrices with several columns for each sample."""

import pandas as pd
import pytest
from grid_tools import CASES, fields, lone, matrix

from oncozoo.datasets import InputError

SAMPLES = [f"S{i:02}" for i in range(1, 13)]


def test_featurecounts():
    path = CASES / "featurecounts_paths/counts.txt"
    reference, grid = pd.read_csv(path, sep="\t", comment="#", index_col=0).iloc[:, 5:], lone(path)
    assert list(matrix(grid)) == SAMPLES
    assert matrix(grid).to_numpy().tolist() == reference.to_numpy().tolist()
    assert fields(grid)[grid.stated.other_names[0]] == list(reference)


@pytest.mark.parametrize(
    "header",
    [
        "out/a/accepted_hits.bam | out/b/accepted_hits.bam",
        "aAligned.sortedByCoord.out.bam | b_Aligned.sortedByCoord.out.bam",
        "C:\\x\\a.sorted.bam | b.cram",
    ],
)
def test_samples_are_named_after_their_alignments(write, header):
    grid = lone(write("c.tsv", f"gene | {header}\nG | 1 | 2\n"))
    assert matrix(grid).to_dict("index") == {"G": {"a": 1, "b": 2}}


def test_read_counters_are_no_genes():
    path = CASES / "htseq_counters/counts.tsv"
    reference = pd.read_csv(path, sep="\t", index_col=0)
    assert matrix(lone(path)).to_dict() == reference[:8].to_dict()
    assert lone(reference.T).header[1:] == list(reference.index[:8])


@pytest.mark.parametrize("as_frame", [False, True])
def test_call_columns(as_frame):
    path = CASES / "kaggle_call_columns/train.csv"
    reference = pd.read_csv(path, index_col=1)[[str(i) for i in range(1, 13)]]
    assert matrix(lone(pd.read_csv(path) if as_frame else path)).to_dict() == reference.to_dict()


def test_firehose_methylation():
    path = CASES / "firehose_columns_per_sample/methylation.data.txt"
    reference = pd.read_csv(path, sep="\t", header=[0, 1], index_col=0).xs("Beta_value", 1, 1)
    assert matrix(lone(path)).to_dict() == reference.astype("float32").to_dict()


@pytest.mark.parametrize(
    "header",
    [
        "ID_REF | a | Detection Pval | b | Detection Pval",
        "ID_REF | a | a.Detection Pval | b | b.Detection Pval",
        "PROBE_ID | a.AVG_Signal | a.Detection.Pval | b.AVG_Signal | b.Detection.Pval",
        "TargetID | AVG_Signal-a | Detection-a | AVG_Signal-b | Detection-b",
        "Probe | a_Signal | a_Detection p-value | b_Signal | b_Detection p-value",
        "gene_id | a_FPKM | a_count | b_FPKM | b_count",
        "Hybridization REF | a | a | b | b\ngene | RPKM | raw_counts | RPKM | raw_counts",
    ],
)
def test_one_measurement_for_each_sample(write, header):
    grid = lone(write("m.txt", f"{header}\np | 1.5 | 0 | 2.5 | 0\nq | 3.5 | 0 | 4.5 | 1\n"))
    assert matrix(grid).to_dict() == {"a": {"p": 1.5, "q": 3.5}, "b": {"p": 2.5, "q": 4.5}}


@pytest.mark.parametrize(
    "case",
    [
        "featurecounts_paths/counts.txt",
        "htseq_counters/counts.tsv",
        "firehose_columns_per_sample/methylation.data.txt",
    ],
)
def test_columns_may_be_in_any_order(write, case):
    lines = [line for line in (CASES / case).read_text().splitlines() if line[0] != "#"]
    reversed_lines = ["\t".join(line.split("\t")[::-1]) for line in lines]
    grid = lone(write("m.txt", "\n".join(reversed_lines)))
    assert matrix(grid).to_dict() == matrix(lone(CASES / case)).to_dict()


def test_a_second_header_row_over_single_columns(write):
    header = "Hybridization REF | a | b\ngene_id | normalized_count | normalized_count\n"
    grid = lone(write("m.txt", header + "A|1 | 1.5 | 2.5\nB|2 | 3.5 | 4.5\n"))
    assert list(matrix(grid).index) == ["A|1", "B|2"]


def test_unknown_measurements_are_asked_about(write):
    path = write(
        "m.txt", "REF | a | a | b | b\ngene | red | green | red | green\np | 1 | 2 | 3 | 4\n"
    )
    with pytest.raises(InputError, match=r"FILE:COLUMN.*red, green"):
        lone(path)
    assert matrix(lone(path.with_name("m.txt:green"))).to_dict("index") == {"p": {"a": 2, "b": 4}}


@pytest.mark.parametrize(
    "header",
    [
        "sample,a_tpm,a_count,b_tpm,b_count",
        "id,radius_mean,radius_se,area_mean,area_se",
        "gene,P1_T,P1_N,P2_T,P2_N",
        "id,age,cell_count,size,node_count",
        "id,age,ER_call,size,PR_call",
    ],
)
def test_other_tables_keep_all_their_columns(write, header):
    assert lone(write("t.csv", f"{header}\nu,1,2,3,4\nv,5,6,7,8\n")).header == header.split(",")
