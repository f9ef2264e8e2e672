"""Read a cohort."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets.catalog import CATALOG, load
from oncozoo.datasets.cohort import Cohort, Table


def _frame(data: Any) -> pd.DataFrame:
    while isinstance(data, list | tuple | dict):
        data = list(data.values() if isinstance(data, dict) else data)[-1]
    if isinstance(data, str) and data in CATALOG:
        return load(data)
    frame = (
        data
        if isinstance(data, pd.DataFrame)
        else pd.read_csv(Path(data), sep=None, engine="python")
    )
    if frame.iloc[:, 0].is_unique and not pd.api.types.is_numeric_dtype(frame.iloc[:, 0]):
        frame = frame.set_index(frame.columns[0])
    return frame


def _table(frame: pd.DataFrame, numbers: Any, text: Any) -> Table:
    return Table(
        frame[list(numbers)].to_numpy(np.float32),
        tuple(numbers),
        frame[list(text)].fillna("").to_numpy(object),
        tuple(text),
    )


def read(
    data: Any, *, label: str | None = None, group: str | None = None, **options: Any
) -> Cohort:
    frame = _frame(data)
    if isinstance(frame, Cohort):
        return frame
    ids = frame.index.astype(str).to_numpy(object)
    classes, labels = np.unique(frame[label].astype(str).to_numpy(object), return_inverse=True)
    groups = frame[group].astype(str).to_numpy(object) if group else ids
    frame = frame.drop(columns=[c for c in (label, group) if c])
    numbers = frame.select_dtypes("number").columns
    table = _table(frame, numbers, frame.columns.difference(numbers))
    return Cohort({"table": table}, ids, groups, labels, tuple(classes))


def read_inputs(data: Any, expected: Any) -> Cohort:
    frame = _frame(data)
    if isinstance(frame, Cohort):
        return frame
    ids = frame.index.astype(str).to_numpy(object)
    return Cohort(
        {k: _table(frame, *v) for k, v in expected.items()}, ids, ids, np.full(len(ids), -1), ()
    )
