"""The results of an evaluation, as they are stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oncozoo.learning.records import JobRecord
from oncozoo.outcomes.scoring import Intervals


class Trend(NamedTuple):
    """How a feature moves one column of the held-out predictions, on average."""

    category: str  # of a text column; "" stands for a numeric feature's higher values
    target: str  # the column, in words
    change: float


Trends = dict[str, list[Trend]]  # by feature


@dataclass(frozen=True)
class TileMap:
    """What a fold's model made of each tile of one held-out picture."""

    modality: str
    sample: int  # its position in the cohort
    picture: int  # its place among the sample's
    positions: list[list[int]]
    scores: list[list[float]]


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
    # A fold that was stored in format 1 has none of the rest.
    trends: dict[str, Trends] = field(default_factory=dict)  # per table, of the same features
    cuts: list[float] = field(default_factory=list)  # `Outcome.cuts` of the training rows
    clinical: list[list[float]] = field(default_factory=list)  # of the clinical baseline
    clinical_columns: list[str] = field(default_factory=list)  # the features that it was given
    withheld: list[bool] = field(default_factory=list)  # whether the model would give no answer
    maps: list[TileMap] = field(default_factory=list)  # of a few slides or films


@dataclass(frozen=True)
class FeatureSummary:
    """What the outer folds made of one table's features."""

    effects: dict[str, float] = field(default_factory=dict)  # the largest, as means over folds
    chosen: dict[str, int] = field(default_factory=dict)  # the number of folds that chose each
    sizes: list[int] = field(default_factory=list)  # the number that each fold chose
    jaccard: float | None = None  # the mean overlap of two folds' choices
    directions: dict[str, str] = field(default_factory=dict)  # of the effects, in words


@dataclass(frozen=True)
class Subset:
    """Measures on some of the samples."""

    samples: int
    measures: Intervals


@dataclass(frozen=True)
class Threshold:
    """Measures of answering the positive class above a chance that training patients chose."""

    value: float  # the median, if each fold had its own
    measures: Intervals


@dataclass(frozen=True)
class Sites:
    """Scores by hospital, batch or study."""

    measures: Intervals  # the headline ones, of a linear model that is given only the site
    predicts_outcome: bool  # whether that model is better than chance
    held_out: bool  # whether the run's own folds keep each site whole
    linear_held_out: Intervals | None  # of the linear baseline on folds by site, if it was fitted
    each: dict[str, Subset]  # the model's headline measures, largest site first


@dataclass(frozen=True)
class Scores:
    """A model's measures beside its baselines', on the same samples."""

    measures: Intervals
    baselines: dict[str, Intervals]
    advantage: dict[str, Intervals]  # the headline measures, less each baseline's
    verdict: str
    threshold: Threshold | None  # for two classes


@dataclass(frozen=True)
class Metrics(Scores):
    """The content of metrics.json, where each record's `measures` stand among its other fields."""

    apart: dict[str, Scores]  # per modality, when no sample has two
    parts: dict[str, Subset]
    modality_value: dict[str, Subset]  # the headline measures, less those without the modality
    fits: int  # networks trained
    cuts: list[float]  # for the saved model: the medians of the folds' `cuts`
    sites: Sites | None
    withheld: int  # held-out samples that would have had no answer; the scores include them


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
