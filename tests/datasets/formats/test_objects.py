"""AnnData, R data and workbooks."""

import gzip
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import rdata
from grid_tools import CASES, NOTHING, fields, lone, matrix, texts
from scipy import sparse

from oncozoo.datasets import InputError
from oncozoo.datasets.formats.files import read_labels_table

WRITTEN_BY_R = rdata.TESTDATA_PATH / "generated"


@pytest.mark.parametrize("kind", [np.array, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize("place", ["memory", "file", "gzip", "backed"])
def test_anndata(tmp_path, kind, place):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame(
        {"y": pd.Categorical(["x", None]), "mrn": [123456789, 123456790]}, ["01", "1"]
    )
    source = anndata.AnnData(kind([[0, 1.5], [2.5, 0]]), obs, pd.DataFrame(index=["A", "B"]))
    if place != "memory":
        source.write_h5ad(source := tmp_path / "a.h5ad")
    if place == "gzip":
        source.write_bytes(gzip.compress(source.read_bytes()))
    if place == "backed":
        source = anndata.read_h5ad(source, backed="r")
    grid = lone(source)
    assert matrix(grid).to_dict() == {"01": {"A": 0, "B": 1.5}, "1": {"A": 2.5, "B": 0}}
    assert fields(grid) == {"y": ["x", ""], "mrn": ["123456789", "123456790"]}
    assert texts(read_labels_table(source, NOTHING)) == {"obs_names": ["01", "1"], **fields(grid)}


def test_an_anndata_layer(tmp_path):
    anndata = pytest.importorskip("anndata")
    anndata.AnnData(np.ones((1, 1)), layers={"raw": np.full((1, 1), 7)}).write_h5ad(tmp_path / "a")
    assert matrix(lone(tmp_path / "a:raw")).to_numpy().tolist() == [[7]]
    with pytest.raises(InputError, match="Its layers: raw"):
        lone(tmp_path / "a:other")


def test_without_anndata_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata.io", None)
    with pytest.raises(InputError, match=r"oncozoo\[anndata\]"):
        lone(CASES / "h5ad/table.h5ad")


@pytest.mark.parametrize("suffix", ["rds", "rda"])
def test_files_that_r_wrote(suffix):
    def table(name):
        return texts(lone(WRITTEN_BY_R / f"test_{name}__xdr__version_3.{suffix}"))

    rows = {"class": ["a", "b", "b"], "value": ["1", "2", "3"]}
    assert table("dataframe") == rows
    assert table("dataframe_rownames") == {"": ["Madrid", "Frankfurt", "Herzberg am Harz"], **rows}
    assert list(table("named_matrix").items())[:2] == [
        ("", ["dim0_0", "dim0_1"]),
        ("dim1_0", ["1", "4"]),
    ]


def test_a_workspace_of_several_objects(tmp_path):
    genes, other = pd.DataFrame({"g": [1.5, 2.5]}), pd.DataFrame({"h": [3.5]})
    objects = {"genes": genes, "other": other, "y": pd.Categorical(["b", "a"])}
    rdata.write_rda(tmp_path / "w.RData", objects)
    with pytest.raises(InputError, match=r"w\.RData:OBJECT.*genes, other"):
        lone(tmp_path / "w.RData")
    assert "skipped genes, y" in lone(tmp_path / "w.RData", "h").notes
    assert texts(lone(tmp_path / "w.RData:genes", "y")) == {"g": ["1.5", "2.5"], "y": ["b", "a"]}


def test_r_data_without_a_table_says_how_to_export(write):
    with pytest.raises(InputError, match="saveRDS"):
        lone(WRITTEN_BY_R / "test_s4__xdr__version_3.rds")
    with pytest.raises(InputError, match="not R data that can be read"):
        lone(write("cut.rds", b"X\n\0\0\0\3"))


def test_a_workbook_keeps_codes_and_names_errors(tmp_path):
    frame = pd.DataFrame({"id": ["007", "7"], "n": [123456789, 2], "x": [0.1, "#DIV/0!"]})
    frame.to_excel(tmp_path / "b.xlsx", index=False, startrow=2)
    grid = lone(tmp_path / "b.xlsx")
    assert texts(grid) == {"id": ["007", "7"], "n": ["123456789", "2"], "x": ["0.1", "#DIV/0!"]}
    assert grid.lines.tolist() == [4, 5]


def test_an_opendocument_sheet(tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    word = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    number = '<table:table-cell office:value-type="float" office:value="1.5"/>'
    rows = row(word.format("id"), word.format("x")) + row(word.format("u"), number)
    with zipfile.ZipFile(tmp_path / "b.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert texts(lone(tmp_path / "b.ods")) == {"id": ["u"], "x": ["1.5"]}
