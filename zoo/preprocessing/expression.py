"""Telling what a table measures, and learning its genes' usual order and its factors."""

from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import Table
from oncozoo.datasets.genes import approved_symbols
from oncozoo.layers.expression import Factors, Ranks
from oncozoo.layers.tables import CLIP, signed_log
from oncozoo.learning.inference import batch_slices
from oncozoo.preprocessing.chunks import chunks
from oncozoo.preprocessing.drift import FEWEST_VALUES
from oncozoo.preprocessing.pca import principal_axes
from oncozoo.preprocessing.scaling import column_statistics, log_floor
from oncozoo.statistics.weighted import ratio

FEW = 30  # a clinical sheet seldom has more columns, and an assay seldom fewer
# Ranks among fewer genes lose a change that many of them share, and fewer say little of the rest.
FEWEST_GENES = 80
REFERENCE_GENES = 1000  # ranks and factors come from at most so many, which bounds a row's time
SAMPLE_ROWS = 500  # enough to tell what a table is, and to find its factors
# A table has levels if its rows' ranks agree so well with their mean. Intensities and counts reach
# 0.8 or more, and log ratios about 0.3.
LEVELS = 0.6
# Ranks must follow the values this closely. Where columns have different units, they do not.
RANKS_FOLLOW = 0.8
MOST_FACTORS, PER_FACTOR = 30, 5  # each factor takes so many patients, and so many columns
LEAST_NOISE = 0.1  # of a column's variance: no column is trusted to follow the factors exactly
CACHED_TABLES = 8  # whose names are remembered, since every fold asks about the same ones
_LOOKING_UP = Lock()  # folds that run side by side wait for one answer


@dataclass(frozen=True, eq=False)
class RankedTable(Table):
    """A table in which the columns marked `is_gene` are ranks within their row."""

    is_gene: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))


def spread_over(count: int, most: int) -> np.ndarray:
    """At most so many positions below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def assay_columns(table: Table) -> np.ndarray:
    """Marks the numbers that an instrument measured, as against age, grade or mutations.

    Args:
        table: The training table.

    Returns:
        A mask over `table.features`. The outcome plays no part.

    Example:
        >>> x = np.c_[np.arange(40, 60), np.random.default_rng(0).normal(size=20)]
        >>> assay_columns(Table.of(x, ("age", "ESR1"))).tolist()
        [False, True]
    """
    x = table.values[spread_over(len(table.values), SAMPLE_ROWS)]
    ordered = np.sort(x, axis=0)
    is_continuous = (ordered[1:] > ordered[:-1]).sum(axis=0) + 1 >= FEWEST_VALUES
    tenths = 10 * np.nan_to_num(x, posinf=0, neginf=0)
    is_rounded = np.isclose(tenths, tenths.round(), rtol=1e-6, atol=1e-6).all(axis=0)
    is_word, is_gene = _are_words(table.features), np.zeros(len(is_rounded), bool)
    if (is_word | is_rounded).any():  # the list of genes takes a moment to read
        with _LOOKING_UP:
            is_gene = _are_genes(table.features)
    is_word = is_word & ~is_gene
    if is_continuous.sum() <= FEW:
        return is_continuous & (is_gene | ~is_rounded)
    is_clinical = np.zeros(len(is_gene), bool)
    for kind in (is_rounded & ~is_gene, is_word):
        if kind.sum() <= FEW:
            is_clinical |= kind
    # Faint genes have few values too, but they do not outnumber the others fourfold.
    return ~is_clinical & (is_continuous | (is_continuous.mean() > 0.2))


@lru_cache(CACHED_TABLES)
def _are_words(names: tuple[str, ...]) -> np.ndarray:
    """Names of probes and of unlisted genes have digits."""
    return np.array([not any(map(str.isdigit, name)) for name in names], bool)


@lru_cache(CACHED_TABLES)
def _are_genes(names: tuple[str, ...]) -> np.ndarray:
    return approved_symbols(names) != ""


def learn_ranks(values: np.ndarray, groups: np.ndarray, is_assay: np.ndarray) -> Ranks | None:
    """Learns the genes' usual order, if a table is expression with levels.

    Args:
        values: The table's numbers.
        groups: Each row's patient.
        is_assay: From `assay_columns`.

    Returns:
        The layer. None for few columns, z-scores, log ratios, fractions, or columns in many units.

    Example:
        >>> noise, every = np.random.default_rng(0).normal(size=(30, 200)), np.ones(200, bool)
        >>> counts = 2 ** (np.linspace(2, 12, 200) + noise)
        >>> [learn_ranks(x, np.arange(30), every) is None for x in (counts, noise)]
        [False, True]
    """
    if is_assay.sum() < FEWEST_GENES:
        return None
    rows = spread_over(len(values), SAMPLE_ROWS)
    floor = log_floor(values[np.ix_(rows, is_assay)])
    mean, deviation = column_statistics(values, groups, floor)
    genes = np.flatnonzero(is_assay & (deviation > 0))
    if len(genes) < FEWEST_GENES:
        return None
    reference = genes[np.argsort(mean[genes], kind="stable")]
    reference = reference[spread_over(len(genes), REFERENCE_GENES)]
    x = values[np.ix_(rows, reference)].astype(np.float32)
    x[np.isinf(x)] = np.nan
    if np.nanmin(x) >= 0 and np.nanmax(x) <= 1:  # such as methylation, whose scale is absolute
        return None
    ranks = pd.DataFrame(x).rank(axis=1, pct=True).to_numpy()
    usual = _known_mean(ranks, 0)
    if not np.median(_correlations(ranks.T, usual.T)[np.isfinite(x).any(axis=1)]) >= LEVELS:
        return None
    is_bright = usual[0] >= np.nanmedian(usual)
    logged = (np.asarray(signed_log(x, floor)) if floor else x)[:, is_bright]
    logged -= _known_mean(logged, 0)
    relative = logged - _known_mean(logged, 1)
    if not np.median(_correlations(ranks[:, is_bright], relative)) >= RANKS_FOLLOW:
        return None
    state = {"is_gene": is_assay.astype(int), "is_flat": (deviation == 0).astype(int)}
    return Ranks.holding({"reference": reference[np.argsort(usual[0])], **state})


def _known_mean(x: np.ndarray, axis: int) -> np.ndarray:
    """The mean of the values that are not NaN, or NaN. The axis stays."""
    known = ~np.isnan(x)
    return ratio(x.sum(axis, where=known, keepdims=True), known.sum(axis, keepdims=True))


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each pair of columns, over the rows where both are known. It is 0 if one is constant."""
    gaps = 0 * (first + second)
    a, b = (np.nan_to_num(x + gaps - _known_mean(x + gaps, 0)) for x in (first, second))
    return ratio((a * b).sum(axis=0), np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0)), 0)


def learn_factors(
    values: np.ndarray,
    groups: np.ndarray,
    is_assay: np.ndarray,
    ranks: Ranks | None = None,
    may_fill: bool = True,
) -> Factors | None:
    """Learns how a table's columns vary together, by probabilistic principal components.

    Args:
        values: The table's numbers, after `ranks`.
        groups: Each row's patient.
        is_assay: From `assay_columns`.
        ranks: From `learn_ranks`.
        may_fill: Whether the layer infers absent values, if the table is wide and needs no log.

    Returns:
        The layer, or None if no such column varies.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> x = np.float32(rng.normal(size=(50, 1)) + rng.normal(0, 0.1, (50, 100)))
        >>> layer = learn_factors(x, np.arange(50), np.ones(100, bool), None)
        >>> layer(np.float32([[np.nan] + [2] * 99]))[0].numpy()[0, 0].round().item()
        2.0
    """
    if not is_assay.any():
        return None
    # One row of each patient, so that no factor is a patient's own.
    rows = np.unique(groups, return_index=True)[1]
    rows = rows[spread_over(len(rows), 2 * SAMPLE_ROWS)]
    floor = 0.0 if ranks else log_floor(values[np.ix_(rows, is_assay)])
    mean, deviation = column_statistics(values, groups, floor)
    is_assay = is_assay & (deviation > 1e-6 * np.abs(mean) + 1e-12)
    if not len(columns := np.flatnonzero(is_assay)):
        return None
    mean, deviation = np.where(is_assay, mean, 0), np.where(is_assay, deviation, 1)
    reference = columns[spread_over(len(columns), REFERENCE_GENES)]
    if ranks and is_assay[listed := ranks.reference.numpy()].any():
        reference = listed[is_assay[listed]]

    def z_scores(part: Any) -> np.ndarray:
        x = values[:, part][rows]
        x = np.asarray(signed_log(x, floor)) if floor else x
        z = np.where(np.isfinite(x) & is_assay[part], (x - mean[part]) / deviation[part], 0)
        return z.clip(-CLIP, CLIP).astype(np.float32)

    z = z_scores(reference)
    scores = _factor_scores(z)
    parts = chunks(len(mean), len(values))
    loadings = np.vstack([z_scores(part).T @ scores for part in parts]) / len(rows)
    noise = np.maximum(1 - (loadings**2).sum(axis=1), LEAST_NOISE)
    # New patients fit less well than those that the factors came from.
    count = scores.shape[1]
    noise *= (len(rows) + count) / max(len(rows) - count, 1)
    state = {"is_assay": is_assay.astype(int), "reference": reference, "loadings": loadings}
    return Factors.holding(
        {**state, "mean": mean, "deviation": deviation, "noise": noise},
        floor=floor,
        fills=may_fill and (bool(ranks) or (len(columns) >= FEWEST_GENES and not floor)),
        usual_error=float(np.mean((noise * deviation**2)[reference])) if ranks else 0.0,
    )


def _factor_scores(z: np.ndarray) -> np.ndarray:
    """The rows' principal components, with a variance of 1. One row may not make up half of one."""
    components = principal_axes(z, min(MOST_FACTORS, min(z.shape) // PER_FACTOR))
    scores = (z - components["centre"]) @ components["axes"]
    scores /= np.maximum(scores.std(axis=0), 1e-12)
    return scores * ((scores**2).max(axis=0) < len(z) / 2)


def row_batches(count: int, width: int) -> list[slice]:
    """Batches of a table's rows. They leave `Factors` room to copy its loadings for each row."""
    return batch_slices(count, 1 + width + MOST_FACTORS * min(width, REFERENCE_GENES) // 4)
