"""How an outcome's predictions are scored and shown. `outcome.py` says how they are learned."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self, TypedDict

import numpy as np
from numpy.typing import ArrayLike

LINEAR, CLINICAL = "linear", "clinical"  # baselines, by their keys in metrics.json
NO_SKILL = "The model is no better than chance on these patients."
RANKS = "The model ranks patients better than chance"

# In cross-validation each patient helps to predict the others and is predicted by them, so a chance
# likeness of two patients counts twice. Where there is no signal, that doubles a score's variance.
FOLD_VARIANCE = 2

Range = tuple[float, float]
SHARE: Range = (0, 1)
ERROR: Range = (0, np.inf)


class Interval(TypedDict):
    """A measure with its 95% interval. All three are None if it is undefined."""

    value: float | None
    low: float | None
    high: float | None


Intervals = dict[str, Interval]  # by the name of the measure


def side(score: Interval, reference: float = 0) -> int:
    """1 or -1 if the whole interval is above or below the reference, and otherwise 0."""
    if score["low"] is None or score["high"] is None:
        return 0
    return int(score["low"] > reference) - int(score["high"] < reference)


def rounded(value: float, signed: bool = False) -> str:
    """To three places. A large error, in a label's own units, needs none."""
    return f"{value:{'+' if signed else ''}z,.{3 if abs(value) < 1000 else 0}f}"


def span(score: Interval) -> str:
    """A measure and its interval, in words."""
    if score["value"] is None or score["low"] is None or score["high"] is None:
        return "undefined"
    return f"{rounded(score['value'])} ({rounded(score['low'])} to {rounded(score['high'])})"


def in_sentence(title: str) -> str:
    """A measure's title as it is written inside a sentence. One such as "AUC" stays as it is."""
    is_plain = title.split()[0].isalpha() and title.split()[0][1:].islower()
    return title[0].lower() + title[1:] if is_plain else title


@dataclass(frozen=True)
class Predictions:
    """Predictions for samples that the model never saw. Each array has a row for each sample."""

    truth: np.ndarray
    model: np.ndarray
    groups: np.ndarray  # each sample's patient
    baselines: Mapping[str, np.ndarray] = field(default_factory=dict)  # their predictions
    folds: np.ndarray | None = None  # each sample's fold, if these come from cross-validation
    cuts: ArrayLike = ()  # from `Scoring.cuts`: one set for all samples, or a row for each
    sites: np.ndarray | None = None  # each sample's site, if the folds held out whole sites

    @property
    def sample_cuts(self) -> np.ndarray:
        """The cuts as (sample, cut)."""
        cuts = np.atleast_2d(self.cuts)
        return np.broadcast_to(cuts, (len(self.truth), cuts.shape[1]))

    @property
    def median_cuts(self) -> list[float]:
        """One set of cuts that stands for all."""
        return np.median(self.sample_cuts, axis=0).tolist()

    def take(self, index: np.ndarray) -> Self:
        """The samples at these positions, or under this mask."""
        return type(self)(
            self.truth[index],
            self.model[index],
            self.groups[index],
            {name: prediction[index] for name, prediction in self.baselines.items()},
            None if self.folds is None else self.folds[index],
            self.sample_cuts[index],
            None if self.sites is None else self.sites[index],
        )


class Mistake(NamedTuple):
    """A wrong prediction, for the report to show beside its image."""

    sample: int  # a position in the cohort
    caption: str
    detail: str
    column: int  # of the prediction: the one that the image's map explains


class Scoring(ABC):
    """The scoring half of an `Outcome`. Its part of the report is `<kind>/report.html`."""

    titles: ClassVar[Mapping[str, str]]  # of the measures, in the report's order
    ranges: ClassVar[Mapping[str, Range]]  # of the measures that are not a SHARE
    headline: ClassVar[tuple[str, ...]]  # the measures shown first
    deciding: ClassVar[str]  # the one of those that compares models; higher is better
    loss_measure: ClassVar[str]  # the measure by which oracles are compared
    null_name: ClassVar[str]  # the key, in metrics.json, of the baseline that sees no feature
    null_title: ClassVar[str]
    linear_model: ClassVar[str] = "linear model"  # what the verdict calls the linear baseline

    def range_of(self, measure: str) -> Range:
        """The least and the most that a measure can be."""
        return self.ranges.get(measure, SHARE)

    @classmethod
    def baseline_titles(cls) -> dict[str, str]:
        """By key, in the order of the tables."""
        fitted = {LINEAR: "linear baseline", CLINICAL: "clinical columns alone"}
        return {**fitted, cls.null_name: cls.null_title}

    @abstractmethod
    def null_prediction(self, truth: np.ndarray) -> np.ndarray:
        """For each of these samples, the prediction of the baseline that sees no feature."""

    @abstractmethod
    def measures(
        self,
        truth: np.ndarray,
        prediction: np.ndarray,
        weights: np.ndarray,
        folds: np.ndarray | None = None,
    ) -> dict[str, np.ndarray]:
        """Each measure, under each row of the (resample, sample) weights. NaN if undefined.

        A measure may compare only the samples that share one of the `folds`.
        """

    def samples_behind(self, truth: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
        """For each measure that rests on only some of the samples, about how many they are."""
        return {}

    @abstractmethod
    def against_chance(self, measures: Intervals, null: Intervals, lead: Intervals) -> str:
        """The verdict's first sentence, from the model's measures, the null's, and its lead."""

    def cuts(self, truth: np.ndarray, prediction: np.ndarray) -> list[float]:
        """From training rows, the rising values at which to divide new patients into groups."""
        return []

    def at_cuts(self, predictions: Predictions) -> np.ndarray | None:
        """The model's predictions as certain answers, if its cut is a threshold between two."""
        return None

    def explained_columns(self, prediction: np.ndarray) -> np.ndarray:
        """For each row, the column of the prediction on which features' effects are measured."""
        return np.zeros(len(prediction), int)

    @abstractmethod
    def column_title(self, column: int) -> str:
        """What a feature raises or lowers in one of the `explained_columns`."""

    @abstractmethod
    def report_values(self, predictions: Predictions) -> dict[str, Any]:
        """What this outcome's template shows."""

    def mistakes(self, truth: np.ndarray, prediction: np.ndarray) -> list[Mistake]:
        """The wrong predictions, worst first."""
        return []
