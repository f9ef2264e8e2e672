"""Codes keep their spelling, whatever their row or column is called."""

import numpy as np
import pandas as pd
import pytest
from grid_tools import lone, texts

from oncozoo.datasets import InputError
from oncozoo.datasets.opening import text as opening

CODES = ["123456789", "123456790", "007", "7", "1E5", "100000", "12345678901234567890"]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("transposed", [False, True])
def test_codes_near_any_edge_come_back(tmp_path, monkeypatch, seed, transposed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(opening, "BLOCK", 2000)
    height, width = rng.integers(7, 150), rng.choice([4, 59, 61, 150])
    frame = pd.DataFrame(rng.normal(size=(height, width)).round(3)).add_prefix("g")
    codes, place = rng.choice(CODES, height).tolist(), rng.integers(-min(29, width), min(29, width))
    frame[frame.columns[place]] = codes
    frame.index = pd.Index([f"s{i}" for i in range(height)], name="gene" if transposed else "id")
    (frame.T if transposed else frame).to_csv(tmp_path / "t.csv")
    cells = lone(tmp_path / "t.csv").cells
    if transposed:
        assert cells.transposed().verbatim(place % width)[1:].tolist() == codes
    else:
        assert cells.verbatim(1 + place % width).tolist() == codes


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_record_numbers_in_a_frame(dtype):
    records = 123456789 + np.arange(100)
    frame = (
        pd.DataFrame(np.ones((100, 100), dtype)).add_prefix("g").assign(g3=records.astype(dtype))
    )
    assert lone(frame).cells.verbatim(3).tolist() == list(map(str, records))
    assert lone(frame.T).cells.transposed().verbatim(3)[1:].tolist() == list(map(str, records))


def test_measurements_keep_no_text(write):
    grid = lone(write("t.csv", "id,a,b\nu,0.000,1.5e9\nv,12.0,-0\n"))
    assert grid.cells.columns.tolist() == [0, 0]


@pytest.mark.parametrize("values", [[1, 0, 1], ["a", "b", "a"], ["a", "b", "c"]])
@pytest.mark.parametrize("index", [[0, 1, 2], ["u", "v", "w"]])
def test_a_saved_series_has_a_header(write, values, index):
    grid = lone(write("y.csv", pd.Series(values, index, name="y").to_csv()))
    assert texts(grid) == {"": list(map(str, index)), "y": list(map(str, values))}


def test_nat_is_a_word_unless_pandas_wrote_it(write):
    assert texts(lone(write("t.csv", "id,a\nu,NAT\nv,NaT\n")))["a"] == ["NAT", ""]


def test_a_remark_may_follow_the_table_but_not_interrupt_it(write):
    rows = "id,a,b\nu,1,2\nv,3,4\nw,5,6\n"
    assert "skipped 1 line under the table" in lone(write("t.csv", rows + "From our study\n")).notes
    with pytest.raises(InputError, match="line 3: 1 cell"):
        lone(write("t.csv", rows.replace("v,", "patient x 7 8\nv,")))
