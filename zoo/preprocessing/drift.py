"""Noticing a table that is on another scale than the training data."""

import warnings

import numpy as np

from oncozoo.datasets import InputError, Table
from oncozoo.preprocessing.scaling import column_statistics, without_wild_cells

WATCHED = 200  # features, spread over the table: enough to tell, and few for the manifest
# A feature with fewer values, such as a mutation, says nothing of scale. It must also differ in
# this many patients, because the profile holds three numbers about it.
FEWEST_VALUES = 6
FAR = 10  # deviations from the mean; new patients of the same scale hardly ever get there
# A sample is on another scale if this share of its watched values are far out. Fewer than three
# may be slips in typing.
FAR_SHARE, FEWEST_FAR = 0.25, 3


def profile(table: Table, groups: np.ndarray | None = None) -> dict[str, list]:
    """Describes a table's scale by cohort statistics, which are nobody's values.

    Args:
        table: The training table.
        groups: Each row's patient. By default each row is another patient.

    Returns:
        For some features: their `columns`, `mean` and `spread`, and the `floor` below which a
        value of a positive feature is far out, or else 0.

    Example:
        >>> profile(Table.of(np.arange(-4.0, 7.0)[:, None]))["mean"]
        [1.0]
    """
    width = table.values.shape[1]
    columns = np.unique(np.linspace(0, width - 1, min(width, WATCHED)).astype(int))
    x = without_wild_cells(table.values[:, columns].astype(float))
    groups = np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
    varied = np.array([_is_varied(column, groups) for column in x.T], bool)
    columns, x = columns[varied], x[:, varied]
    mean, spread = column_statistics(x, groups)
    # In a positive feature, how far below the usual a value lies shows on a log scale.
    with warnings.catch_warnings(action="ignore"):  # of a table with no varied column
        positive = np.nanquantile(x, 0.05, axis=0) > 0
    log_mean, log_spread = column_statistics(np.log(np.where(x > 0, x, np.nan)), groups)
    floor = np.where(positive & (log_spread > 0), np.exp(log_mean - 3 * log_spread) / 2, 0)
    statistics = {"columns": columns, "mean": mean, "spread": spread, "floor": floor}
    return {name: values.tolist() for name, values in statistics.items()}


def _is_varied(column: np.ndarray, groups: np.ndarray) -> bool:
    known = ~np.isnan(column)
    _, first_rows = np.unique(groups[known], return_index=True)
    return len(np.unique(column[known][first_rows])) >= FEWEST_VALUES


def check(name: str, table: Table, known: dict[str, list]) -> None:
    """Refuses a table whose typical sample is far outside the training range in many features.

    Args:
        name: The modality, for the message.
        table: New data, with the training table's columns.
        known: The training table's `profile`.

    Raises:
        InputError: With the likely cause.

    Example:
        >>> x = np.random.default_rng(0).normal(8, 1, (40, 10))
        >>> check("rna", Table.of(x[30:]), profile(Table.of(x[:30])))
    """
    mean, spread, floor = (np.array(known[key]) for key in ("mean", "spread", "floor"))
    x = table.values[:, known["columns"]]
    x = x[np.isfinite(x).any(axis=1)]
    if not len(x):
        return
    # Each test: the features it watches, the values that fail it, and what that suggests.
    tests = [
        (spread > 0, x > mean + FAR * spread, "above", "unlogged, and the model had logged values"),
        (floor > 0, x < floor, "below", "logged or standardised, and the model had raw values"),
        (spread > 0, x < mean - FAR * spread, "below", "in other units"),
    ]
    for watched, far, side, cause in tests:
        seen = np.isfinite(x) & watched
        count = (far & seen).sum(axis=1)
        if np.mean(count >= np.maximum(FEWEST_FAR, FAR_SHARE * seen.sum(axis=1))) > 0.5:
            column = int((far & seen).sum(axis=0).argmax())
            value = np.median(x[far[:, column], column])
            raise InputError(
                f"Table {name!r} is on another scale than the training data: many values are far "
                f"{side} the training range ({table.features[known['columns'][column]]} is about "
                f"{value:.3g} here, and averaged {mean[column]:.3g} in training). It may be "
                f"{cause}. Prepare it as the training table was prepared."
            )
