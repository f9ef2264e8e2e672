"""Noticing a table that is on another scale than the training data."""

import warnings

import numpy as np

from oncozoo.datasets import InputError, Table

WATCHED = 200  # features, spread over the table
SHARE, FEWEST = 0.25, 3  # of a sample's watched values that must be far out


def profile(table: Table) -> dict[str, list]:
    """The mean and spread of some features. These are cohort statistics, not anyone's values."""
    width = table.values.shape[1]
    columns = np.unique(np.linspace(0, width - 1, min(width, WATCHED)).astype(int))
    x = table.values[:, columns].astype(float)
    x[~np.isfinite(x)] = np.nan
    with warnings.catch_warnings(action="ignore"):  # a column with no values
        mean, spread = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        # In a positive feature, how far below the usual a value lies shows on a log scale.
        logs = np.log(np.where(np.nanquantile(x, 0.05, axis=0) > 0, x, np.nan).clip(1e-30))
        logs[~(x > 0)] = np.nan
        floor = np.exp(np.nanmean(logs, axis=0) - 3 * np.nanstd(logs, axis=0)) / 2
    # A feature that is nearly constant, such as a rare mutation, says nothing of scale.
    varied = np.array([len(np.unique(own[own == own])) > 5 for own in x.T], bool)
    found = {"columns": columns, "mean": mean, "spread": spread, "floor": np.nan_to_num(floor)}
    return {name: values[varied].tolist() for name, values in found.items()}


def check(name: str, table: Table, known: dict[str, list]) -> None:
    """Refuse the table if its typical sample is far outside the training range in many features."""
    mean, spread, floor = (np.array(known[key]) for key in ("mean", "spread", "floor"))
    x = table.values[:, known["columns"]]
    x = x[np.isfinite(x).any(axis=1)]
    if not len(x):
        return
    # Each test: the features it watches, the values that fail it, and what that suggests.
    tests = [
        (spread > 0, x > mean + 10 * spread, "above", "unlogged, and the model had logged values"),
        (floor > 0, x < floor, "below", "logged or standardised, and the model had raw values"),
        (spread > 0, x < mean - 10 * spread, "below", "in other units"),
    ]
    for watched, far, side, cause in tests:
        seen = np.isfinite(x) & watched
        count = (far & seen).sum(axis=1)
        if np.mean(count >= np.maximum(FEWEST, SHARE * seen.sum(axis=1))) > 0.5:
            column = int((far & seen).sum(axis=0).argmax())
            value = np.median(x[far[:, column], column])
            raise InputError(
                f"Table {name!r} is on another scale than the training data: many values are far "
                f"{side} the training range ({table.features[known['columns'][column]]} is about "
                f"{value:.3g} here, and averaged {mean[column]:.3g} in training). It may be "
                f"{cause}. Prepare it as the training table was prepared."
            )
