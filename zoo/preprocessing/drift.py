"""Describing a table's scale, so that a row on another one can be noticed."""

import numpy as np
import pandas as pd

from oncozoo.datasets import Table
from oncozoo.preprocessing.scaling import column_statistics, without_wild_cells

WATCHED = 200  # features, spread over the table: enough to tell, and few for the manifest
# A feature with fewer values, such as a mutation, says nothing of scale. It must also differ in
# this many patients, because the profile holds three numbers about it.
FEWEST_VALUES = 6
SLIPS = 0.05  # the share of a positive feature's values that may be zero or less


def profile(
    table: Table, groups: np.ndarray | None = None, among: np.ndarray | None = None
) -> dict[str, list]:
    """Describes a table's scale by cohort statistics, which are nobody's values.

    Args:
        table: The training table.
        groups: Each row's patient. By default each row is another patient.
        among: The positions of the features that may be described, by default all.

    Returns:
        For some features: their `columns`, `mean` and `spread`, and the `floor` below which a
        value of a positive feature is far out, or else 0.

    Example:
        >>> profile(Table.of(np.arange(-4.0, 7.0)[:, None]))["mean"]
        [1.0]
    """
    among = np.arange(table.values.shape[1]) if among is None else among
    columns = among[np.unique(np.linspace(0, len(among) - 1, min(len(among), WATCHED)).astype(int))]
    x = without_wild_cells(table.values[:, columns].astype(float))
    groups = np.arange(len(x)) if groups is None else np.unique(groups, return_inverse=True)[1]
    by_patient = np.sort(pd.DataFrame(x).groupby(groups).first().to_numpy(), axis=0)
    varied = (by_patient[1:] > by_patient[:-1]).sum(axis=0) + 1 >= FEWEST_VALUES
    columns, x = columns[varied], x[:, varied]
    mean, spread = column_statistics(x, groups)
    # In a positive feature, how far below the usual a value lies shows on a log scale.
    positive = (x <= 0).sum(axis=0) <= SLIPS * np.isfinite(x).sum(axis=0)
    log_mean, log_spread = column_statistics(np.log(np.where(x > 0, x, np.nan)), groups)
    floor = np.where(positive & (log_spread > 0), np.exp(log_mean - 3 * log_spread) / 2, 0)
    statistics = {"columns": columns, "mean": mean, "spread": spread, "floor": floor}
    return {name: values.tolist() for name, values in statistics.items()}
