"""Find columns that follow the survival time or the status, whatever they are called."""

import numpy as np
import pandas as pd

from oncozoo.datasets.roles.sheet import Sheet

FEWEST_ROWS = 8
# Rank correlations with the time. No marker reaches the first. A marker says nothing about when a
# patient was censored, so among those patients the second is enough.
CORRELATION, CORRELATION_IF_CENSORED = 0.9, 0.7
SAME_TIME_SHARE = 0.2  # of patients whose two times are equal, as when the first event is death
SCREENED_ROWS, SCREENED_CORRELATION = 256, 0.3  # a first pass over every column


def follow_time(
    sheet: Sheet, rows: np.ndarray, columns: np.ndarray, time: np.ndarray, events: np.ndarray
) -> list[int]:
    """Those of the number `columns` that are times of follow-up themselves."""
    some = np.arange(len(rows))[:: 1 + len(rows) // SCREENED_ROWS]
    values = sheet.gather(rows[some], columns)
    is_filled = ~np.isnan(values)
    counts = np.maximum(is_filled.sum(axis=0), 1)
    times = np.where(is_filled, time[some, None].astype(np.float32), np.nan)
    with np.errstate(all="ignore"):  # constant and empty columns have no correlation
        x, y = (np.nan_to_num(a - np.nansum(a, axis=0) / counts) for a in (values, times))
        correlations = (x * y).sum(axis=0) / np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
    suspects = columns[np.abs(correlations) > SCREENED_CORRELATION]
    # The more columns there are, the more of them correlate by chance.
    least_z = np.sqrt(2 * np.log(1000 * max(len(columns), 1)))
    return [j for j in suspects if _follows(sheet.numbers(j)[rows], time, events == 1, least_z)]


def _follows(values: np.ndarray, time: np.ndarray, had_event: np.ndarray, least_z: float) -> bool:
    filled = ~np.isnan(values)
    values, time, had_event = values[filled], time[filled], had_event[filled]

    def correlation(among: np.ndarray) -> float:
        if among.sum() < FEWEST_ROWS or min(len(set(a[among])) for a in (values, time)) < 5:
            return 0.0
        ranks = [pd.Series(a[among]).rank() for a in (values, time)]
        value = float(np.clip(np.corrcoef(ranks)[0, 1], -0.9999, 0.9999))
        return value if abs(np.arctanh(value)) * np.sqrt(among.sum() - 3) > least_z else 0.0

    if abs(correlation(np.ones(len(time), bool))) >= CORRELATION:
        return True
    return correlation(~had_event) >= CORRELATION_IF_CENSORED or _often_equal(values, time)


def _often_equal(values: np.ndarray, time: np.ndarray) -> bool:
    """Whether many different values are one multiple of their time, as days are of years."""
    positive = (values > 0) & (time > 0)
    ratios = np.log(values[positive] / time[positive])
    order = np.argsort(ratios)
    ends = np.searchsorted(ratios[order], ratios[order] + 0.004)  # rounding moves a ratio so much
    if not len(ends):
        return False
    start = int(np.argmax(ends - np.arange(len(ends))))
    equal = time[positive][order[start : ends[start]]]
    return len(set(equal)) >= FEWEST_ROWS and len(equal) >= SAME_TIME_SHARE * len(values)


def follows_status(text: np.ndarray, events: np.ndarray) -> bool:
    """Whether a value stands only on patients with an event, and on many: a cause of death."""
    codes = pd.factorize(text)[0]
    sizes, with_event = np.bincount(codes), np.bincount(codes, events)
    only_events = sizes[(sizes == with_event) & (sizes >= FEWEST_ROWS)].sum()
    by_chance = events.mean() ** only_events
    return bool(only_events >= 0.4 * events.sum() and by_chance < 1e-9 and len(sizes) <= 12)
