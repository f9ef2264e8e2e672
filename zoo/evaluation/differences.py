"""How an outside cohort's table differs from the one that a model was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oncozoo.datasets import Table

SHOWN = 8  # features, of those that are absent and of those that moved most
FEWEST_CORRELATED = 5  # means; the correlation of fewer says nothing


@dataclass(frozen=True)
class Shift:
    """One feature's means."""

    feature: str
    training: float
    outside: float
    deviations: float  # the difference, in the training cohort's standard deviations


@dataclass(frozen=True)
class TableDifference:
    """Values are compared as they were given, in the features that the manifest describes."""

    features: int  # that the model asks for
    absent: int  # of those, the ones that no sample has
    absent_names: list[str]  # the first few
    missing_share: float  # of the cells of the others
    compared: int  # features
    median_shift: float | None  # of the means, in size, in training deviations
    median_spread: float | None  # the outside deviation over the training one
    correlation: float | None  # of the features' means in the two cohorts
    largest: list[Shift]


def table_difference(table: Table, scale: Mapping[str, list]) -> TableDifference:
    """Compares a table that has a model's columns with that model's `scale`."""
    table = table.take(np.flatnonzero(table.present))
    is_missing = np.hstack([~np.isfinite(table.values), table.text == ""])
    is_absent = np.asarray(is_missing.all(axis=0))
    titles = np.array([*table.features, *table.text_features], object)
    columns, spread = np.array(scale["columns"], int), np.array(scale["spread"])
    usable = ~is_absent[columns] & (spread > 0)
    columns, mean, spread = columns[usable], np.array(scale["mean"])[usable], spread[usable]
    values = np.ma.masked_invalid(table.values[:, columns].astype(float))
    new_mean, new_spread = np.asarray(values.mean(axis=0)), np.asarray(values.std(axis=0))
    shift = (new_mean - mean) / spread
    can_correlate = len(mean) >= FEWEST_CORRELATED and mean.std() > 0 and new_mean.std() > 0
    return TableDifference(
        features=len(titles),
        absent=int(is_absent.sum()),
        absent_names=titles[is_absent][:SHOWN].tolist(),
        missing_share=0.0 if is_absent.all() else float(is_missing[:, ~is_absent].mean()),
        compared=len(columns),
        median_shift=float(np.median(np.abs(shift))) if len(columns) else None,
        median_spread=float(np.median(new_spread / spread)) if len(columns) else None,
        correlation=float(np.corrcoef(mean, new_mean)[0, 1]) if can_correlate else None,
        largest=[
            Shift(titles[columns[i]], float(mean[i]), float(new_mean[i]), float(shift[i]))
            for i in np.argsort(-np.abs(shift), kind="stable")[:SHOWN]
        ],
    )
