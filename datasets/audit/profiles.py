"""Find samples whose profiles are identical, or as alike as replicates are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from oncozoo.datasets.modalities import Table

COMPARED_COLUMNS = 512  # spread over the table; they fix a correlation to about 0.01
FEWEST_COLUMNS = 12  # with fewer, different patients are often as close as replicates
MANY_COLUMNS = 60  # with as many measurements, they almost never are
LEAST_CORRELATION = 0.65  # of replicates, over standardised columns
LEAST_RAW_CORRELATION = 0.3  # the same, with the columns' means left in
MOST_REPLICATES = 24  # of one sample; a larger cluster is a kind of tumour, not a patient
# Replicates are nearer to each other than to the next sample by these ratios of distance. They
# were set on the public cohorts of the tests, where different patients stay above 0.4.
WIDE_RATIO, NARROW_RATIO, DISCRETE_RATIO = 0.38, 0.25, 0.1
# Where this share of the samples have clear replicates, those show how large the noise is. Any
# sample that is as near to its nearest then counts too, with a margin that falls with the columns.
COMMON_SHARE, FEWEST_CLEAR, NOISE_MARGIN = 0.05, 16, 2.0
CHANCE = 1e-3  # the most that may be expected of a row's twins by chance
# A larger cohort is first screened on a quarter of the columns, with a margin for their noise.
SCREENED_ROWS, LEAST_SCREENED_CORRELATION = 1000, 0.5
_BLOCK_CELLS = 2**21  # of correlations at a time


@dataclass(frozen=True, eq=False)
class Profiles:
    """A table's rows over a sample of its varying columns."""

    table: Table
    samples: np.ndarray  # those that have the table

    @cached_property
    def columns(self) -> np.ndarray:
        width = self.table.values.shape[1]
        spread = np.unique(np.linspace(0, width - 1, min(width, 2 * COMPARED_COLUMNS)).astype(int))
        values = self.table.values.take(spread, axis=1)
        varying = spread[np.fmax.reduce(values) > np.fmin.reduce(values)]
        return varying[:: -(-len(varying) // COMPARED_COLUMNS) or 1]

    @cached_property
    def values(self) -> np.ndarray:
        return self.table.values.take(self.columns, axis=1)[self.samples]

    @cached_property
    def standardised(self) -> np.ndarray:
        """Each column with mean 0 and deviation 1, and 0 for a missing value."""
        is_filled = ~np.isnan(self.values)
        counts = is_filled.sum(axis=0)
        means = self.values.sum(axis=0, dtype=np.float64, where=is_filled) / counts
        centred = np.where(is_filled, self.values - means, 0)
        return (centred / np.sqrt(np.einsum("ij,ij->j", centred, centred) / counts)).astype("f4")

    @cached_property
    def is_measurement(self) -> np.ndarray:
        """Which columns have many different values, as calls of 0, 1 and 2 do not."""
        ordered = np.sort(self.values[:: 1 + len(self.values) // 200], axis=0)
        return (np.diff(ordered, axis=0) > 0).sum(axis=0) >= min(10, len(ordered) / 3)

    @cached_property
    def codes(self) -> np.ndarray:
        """Numbers and text alike as whole numbers, equal where the values are."""
        columns = [*self.values.T, *self.table.text[self.samples].T[:COMPARED_COLUMNS]]
        codes = [pd.factorize(column, use_na_sentinel=False)[0] for column in columns]
        return np.array(codes).reshape(len(columns), len(self.samples)).T

    @cached_property
    def is_rare(self) -> np.ndarray:
        """Which rows have values so unusual that no other patient should have them all."""
        count = len(self.samples)
        # The row's twin is no evidence that its values are common.
        shares = [np.maximum(np.bincount(c)[c] - 1, 1) / count for c in self.codes.T]
        # Columns that move together, as neighbouring genes' copy numbers do, count as one.
        related = np.square(self.standardised.T @ self.standardised / count)
        weights = np.ones(len(shares))
        copies = np.maximum((related * (related > 0.25)).sum(axis=0), 1)
        weights[: len(related)] = np.where(self.is_measurement, 1, 1 / copies)
        return np.log(count) + weights @ np.log(shares) < np.log(CHANCE)

    def distances(self, first: np.ndarray, second: np.ndarray, without: str) -> np.ndarray:
        """Mean squared differences of pairs of samples, less one feature; NaN for absent ones."""
        kept = [self.table.features[j] != without for j in self.columns]
        if not any(kept):
            return np.full(len(first), np.nan)
        rows = np.full(len(self.table.values), -1)
        rows[self.samples] = np.arange(len(self.samples))
        # Clipped, so that no single cell decides.
        a, b = (self.standardised[rows[side]].clip(-3, 3) for side in (first, second))
        distances = np.square(a - b) @ np.array(kept, np.float32) / sum(kept)
        return np.where((rows[first] < 0) | (rows[second] < 0), np.nan, distances)


def profiles_of(table: Table) -> Profiles:
    return Profiles(table, np.flatnonzero(table.present))


def replicates(profiles: Profiles) -> np.ndarray:
    """Pairs of samples, as an (n, 2) array, whose profiles are the same or nearly so."""
    if len(profiles.samples) < 2:
        return np.empty((0, 2), int)
    width, measurements = profiles.values.shape[1], profiles.is_measurement.sum()
    pairs = _identical(profiles)
    if width >= max(FEWEST_COLUMNS, 2 * len(profiles.table.text_features)):  # not a clinical table
        ratio = WIDE_RATIO if measurements >= MANY_COLUMNS else NARROW_RATIO
        ratio = ratio if measurements >= width / 2 else DISCRETE_RATIO
        near = _near(profiles.standardised, ratio)
        pairs = np.concatenate([pairs, near[_rise_together(profiles.values, near)]])
    return profiles.samples[pairs[profiles.is_rare[pairs].any(axis=1)] if len(pairs) else pairs]


def _rise_together(values: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Which pairs also correlate with the columns' means left in, as two flat genomes do not."""
    if not len(pairs):
        return np.empty(0, bool)
    deviations = np.nanstd(values, axis=0, dtype=float)
    first, second = (values[rows] / deviations for rows in pairs.T)
    first, second = (np.nan_to_num(x - np.nanmean(x, 1, keepdims=True)) for x in (first, second))
    spread = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) > LEAST_RAW_CORRELATION * spread


def _identical(profiles: Profiles) -> np.ndarray:
    table, values = profiles.table, profiles.values
    firsts: dict[tuple[object, ...], int] = {}
    pairs = []
    for row, sample in enumerate(profiles.samples.tolist()):
        first = firsts.setdefault((values[row].tobytes(), *table.text[sample]), row)
        earlier = table.values[profiles.samples[first]]
        if first != row and np.array_equal(table.values[sample], earlier, equal_nan=True):
            pairs.append((first, row))
    has_columns = values.shape[1] or table.text.shape[1]
    return np.array(pairs if has_columns else [], int).reshape(-1, 2)


def _near(standardised: np.ndarray, ratio: float) -> np.ndarray:
    """Each row with the few rows that lie before a wide gap in its list of nearest rows."""
    most = min(MOST_REPLICATES, max(1, len(standardised) // 6), len(standardised) - 2)
    if most < 1:
        return np.empty((0, 2), int)
    rows, neighbours, correlations = _nearest(standardised, most + 1)
    distances = np.maximum(1 - correlations, 1e-4)
    ratios = distances[:, :-1] / distances[:, 1:]
    is_gap = (ratios < ratio) & (correlations[:, :-1] >= LEAST_CORRELATION)
    is_replicate = np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1]
    clear = is_replicate[:, 0]
    if clear.sum() >= max(FEWEST_CLEAR, COMMON_SHARE * len(standardised)):
        noise = np.square(standardised[rows] - standardised[neighbours[:, 0]]).mean(axis=1)
        margin = 1 + NOISE_MARGIN / np.sqrt(standardised.shape[1] / FEWEST_COLUMNS)
        is_replicate[:, 0] |= noise <= margin * np.median(noise[clear])
    row, rank = np.nonzero(is_replicate)
    return np.column_stack([rows[row], neighbours[row, rank]])


def _nearest(standardised: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have a close neighbour, their nearest rows in order, and the correlations."""
    rows = np.arange(len(standardised))
    if len(rows) > SCREENED_ROWS and standardised.shape[1] > COMPARED_COLUMNS / 2:
        closest = [block.max(axis=1) for _, block in _correlations(standardised[:, ::4], rows)]
        rows = rows[np.concatenate(closest) >= LEAST_SCREENED_CORRELATION]
    parts = [(rows[:0], np.empty((0, count), int), np.empty((0, count), np.float32))]
    for block_rows, block in _correlations(standardised, rows):
        is_close = block.max(axis=1) >= LEAST_CORRELATION
        block = block[is_close]
        top = np.argpartition(block, -count, axis=1)[:, -count:]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(block, top, 1), axis=1), 1)
        parts.append((block_rows[is_close], top, np.take_along_axis(block, top, 1)))
    rows, neighbours, correlations = map(np.concatenate, zip(*parts, strict=True))
    return rows, neighbours, correlations


def _correlations(values: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Block by block, these rows and their correlations with all rows; -1 with themselves."""
    unit = values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12)
    step = max(1, _BLOCK_CELLS // len(unit))
    for start in range(0, len(rows), step):
        block_rows = rows[start : start + step]
        block = unit[block_rows] @ unit.T
        block[np.arange(len(block_rows)), block_rows] = -1
        yield block_rows, block
