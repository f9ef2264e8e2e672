"""The results of an evaluation, as they are stored."""

from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from oncozoo.learning.records import JobRecord


class Interval(TypedDict):
    """A measure with its 95% interval. All three are None if it is undefined."""

    value: float | None
    low: float | None
    high: float | None


Intervals = dict[str, Interval]  # by the name of the measure


@dataclass(frozen=True)
class FoldResult:
    """One outer fold. Each array has a row for each held-out sample."""

    held_out: np.ndarray  # positions in the cohort, in rising order
    prediction: np.ndarray
    parts: dict[str, np.ndarray]  # of each branch or rival model; NaN where it has no answer
    without: dict[str, np.ndarray]  # with each modality withheld
    linear: np.ndarray  # of the linear baseline
    effects: dict[str, dict[str, float]]  # per table, of its most important features
    record: JobRecord


@dataclass(frozen=True)
class FeatureSummary:
    """What the outer folds made of one table's features."""

    effects: dict[str, float] = field(default_factory=dict)  # the largest, as means over folds
    chosen: dict[str, int] = field(default_factory=dict)  # the number of folds that chose each
    sizes: list[int] = field(default_factory=list)  # the number that each fold chose
    jaccard: float | None = None  # the mean overlap of two folds' choices


@dataclass(frozen=True)
class Subset:
    """Measures on some of the samples."""

    samples: int
    measures: Intervals


@dataclass(frozen=True)
class Scores:
    """A model's measures beside its baselines', on the same samples."""

    measures: Intervals
    baselines: dict[str, Intervals]
    advantage: dict[str, Intervals]  # the headline measures, less each baseline's
    verdict: str


@dataclass(frozen=True)
class Metrics(Scores):
    """The content of metrics.json, where each record's `measures` stand among its other fields."""

    apart: dict[str, Scores]  # per modality, when no sample has two
    parts: dict[str, Subset]
    modality_value: dict[str, Subset]  # the headline measures, less those without the modality
    fits: int  # networks trained


@dataclass(frozen=True)
class PairedTest:
    """A two-sided Wilcoxon signed-rank test of two oracles' losses."""

    oracle: str
    against: str
    difference: float  # the median; a negative one favours `oracle`
    p: float
    p_holm: float  # corrected for the other pairs


@dataclass(frozen=True)
class ComparisonResults:
    """The content of comparison.json, where it follows the run's identity."""

    cohort: str
    means: dict[str, dict[str, float | None]]  # by oracle, then by measure
    tests: dict[str, list[PairedTest]]  # by measure
    verdict: list[str]
    histories: dict[str, dict[str, list[list[float | None]]]]  # by search and oracle; per repeat
