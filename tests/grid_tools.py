"""Grids as plain frames, to compare with what a test wrote."""

from pathlib import Path

import numpy as np
import pandas as pd

from oncozoo.datasets.formats.files import read_tables

CASES = Path(__file__).parent / "cases"
NOTHING = frozenset()


def lone(source, *named, labels=None):
    (grid,) = read_tables(source, frozenset(named), labels).values()
    return grid


def _sample_columns(grid):
    assert grid.rows_hold == "features"
    others = {grid.stub_column, *grid.annotations}
    return [j for j in range(len(grid.header)) if j not in others]


def matrix(grid):
    """Features by samples."""
    rows, columns = np.delete(np.arange(len(grid.stubs)), list(grid.aside)), _sample_columns(grid)
    return pd.DataFrame(
        grid.cells.numbers[np.ix_(rows, columns)],
        [grid.stubs[i] for i in rows],
        [grid.header[j] for j in columns],
    )


def fields(grid):
    """The rows that describe the samples."""
    across, columns = grid.cells.transposed(), _sample_columns(grid)
    return {grid.stubs[i]: across.text(i)[columns].tolist() for i in grid.aside}


def texts(grid):
    return {title: grid.column(title).tolist() for title in grid.header}
