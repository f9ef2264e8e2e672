"""GEO series matrices and SOFT files."""

import pytest
from grid_tools import CASES, NOTHING, fields, lone, matrix

from oncozoo.datasets import InputError
from oncozoo.datasets.formats.files import read_labels_table

SERIES = """!Sample_title | a | b
!Sample_geo_accession | GSM1 | GSM2
!Sample_characteristics_ch1 | "{}" | ""
!series_matrix_table_begin
ID_REF | GSM1 | GSM2
p | 1 | 2
!series_matrix_table_end
"""
SAMPLE = """^SAMPLE = GSM{0}
!Sample_title = array {0}
!Sample_geo_accession = GSM{0}
!Sample_characteristics_ch1 = tissue: {1}
!Sample_platform_id = {2}
#VALUE = log2 signal
!sample_table_begin
ID_REF | VALUE | ABS_CALL
{3}
!sample_table_end
"""
FAMILY = (
    "^DATABASE = GeoMiame\n^SERIES = GSE1\n^PLATFORM = GPL1\n!platform_table_begin\n"
    "ID | Symbol\np | A\n!platform_table_end\n"
    + SAMPLE.format(1, "tumor", "GPL1", "p | 1.5 | P\nq | 2.5 | A")
    + SAMPLE.format(2, "normal", "GPL1", "q | 4.5 | P\np | null | A\nr | 5.5 | P")
)


@pytest.mark.parametrize(
    ("cell", "pairs"),
    [
        ("age: 50; er: pos", {"age": "50", "er": "pos"}),
        ("age=50, type=carcinoma, NOS", {"age": "50", "type": "carcinoma, NOS"}),
        ("relapse (0: no, yes: 1): 1", {"relapse (0: no, yes: 1)": "1"}),
        ("site: colon; rectum", {"site": "colon; rectum"}),
        ("taken: 12:30, 13:30", {"taken": "12:30, 13:30"}),
        ("liver", {"characteristics": "liver"}),
    ],
)
def test_characteristics(write, cell, pairs):
    grid = lone(write("s.txt", SERIES.format(cell)))
    assert fields(grid) == {"title": ["a", "b"]} | {name: [x, ""] for name, x in pairs.items()}
    assert (grid.stated.other_names, grid.stated.clinical) == (("title",), False)


def test_a_data_set_is_labelled_by_its_subsets():
    path = CASES / "geo_gds_soft/GDS0.soft"
    grid, labels = lone(path), read_labels_table(path, NOTHING)
    assert fields(grid) == {"disease state": ["tumor", "normal"] * 6}
    assert matrix(grid).shape == (8, 12)
    assert matrix(grid).loc["991_at", "GSM9900001"] == pytest.approx(8.51)
    assert labels.column("disease state").tolist() == ["tumor", "normal"] * 6
    assert labels.stated.sample == "geo_accession"


def test_a_family_file_matches_probes_by_name(write):
    grid = lone(write("f.soft", FAMILY))
    assert matrix(grid).fillna(-1).to_dict() == {
        "GSM1": {"p": 1.5, "q": 2.5, "r": -1},
        "GSM2": {"p": -1, "q": 4.5, "r": 5.5},
    }
    assert fields(grid) == {"title": ["array 1", "array 2"], "tissue": ["tumor", "normal"]}
    with pytest.raises(InputError, match="stops within"):
        lone(write("cut.soft", FAMILY.rpartition("!")[0]))


def test_a_family_of_two_platforms_asks_which(write):
    path = write("f.soft", FAMILY + SAMPLE.format(3, "tumor", "GPL2", "z | 7.5 | P"))
    with pytest.raises(InputError, match=r"FILE:PLATFORM.*GPL1, GPL2"):
        lone(path)
    assert matrix(lone(path.with_name("f.soft:GPL2"))).to_dict() == {"GSM3": {"z": 7.5}}
    assert len(read_labels_table(path, NOTHING).stubs) == 3
