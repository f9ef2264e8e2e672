"""Intervals for measures, from resampling patients."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from oncozoo.outcomes import Outcome, Predictions
from oncozoo.outcomes.scoring import FOLD_VARIANCE, Interval, Intervals, Range

RESAMPLES = 1000  # the usual number: an interval's ends then move by about a fiftieth of its width
LEVEL = 0.95
CHUNK = 500  # the resamples come in one more part for so many samples, which bounds their memory


class Draws(NamedTuple):
    """One measure of one model."""

    values: np.ndarray  # the cohort's, then each resample's
    widening: float  # the factor on the percentile interval
    least_below: float  # how far the interval must reach on either side of the value
    least_above: float


Resampled = dict[str, Draws]  # by the name of the measure


def resamples(
    groups: np.ndarray, sites: np.ndarray | None = None, seed: int = 0
) -> Iterator[np.ndarray]:
    """How often each sample is in each resample of the patients, some resamples at a time.

    The first is the cohort itself. If `sites` are given, they are resampled too.
    """
    rng = np.random.default_rng(seed)
    units = [np.unique(x, return_inverse=True)[1] for x in (groups, sites) if x is not None]

    def drawn(unit: np.ndarray, size: int) -> np.ndarray:
        count = unit.max() + 1
        return rng.multinomial(count, np.full(count, 1 / count), size).astype(float)[:, unit]

    yield np.ones((1, len(groups)))
    for part in np.array_split(range(RESAMPLES), min(RESAMPLES, 1 + len(groups) // CHUNK)):
        yield reduce(np.multiply, (drawn(unit, len(part)) for unit in units))


def unseen_share(patients: float) -> float:
    """The largest share of a population of which so many patients may well include none.

    It is the exact interval's upper end for a count of zero.

    Example:
        >>> round(unseen_share(10), 3)
        0.308
    """
    return 1 - ((1 - LEVEL) / 2) ** (1 / max(patients, 1))


def draws(values: np.ndarray, limits: Range, patients: float, widening: float) -> Draws:
    """A measure's values, with the least reach of its interval.

    Resamples show nothing of patients unlike any in the cohort, so ten right answers of ten would
    give 1 to 1. The interval reaches at least as far as such patients could move the value.
    """
    value = values[0]
    room = [
        min(1, abs(limit - value)) if np.isfinite(limit) else abs(value) or 1 for limit in limits
    ]
    below, above = unseen_share(patients / widening) * np.array(room)
    return Draws(values, widening, below, above)


def resampled(outcome: Outcome, tested: Predictions) -> tuple[Resampled, dict[str, Resampled]]:
    """The measures of the model, and of each baseline, all on the same resamples."""
    truth, models = tested.truth, [tested.model, *tested.baselines.values()]
    chunks = [
        [outcome.measures(truth, prediction, weights, tested.folds) for prediction in models]
        for weights in resamples(tested.groups, tested.sites)
    ]
    # Drawing sites and then patients counts the patients' variance twice, as widening would.
    widening = FOLD_VARIANCE**0.5 if tested.folds is not None and tested.sites is None else 1.0
    patients_per_sample = len(set(tested.groups)) / len(truth)

    def joined(prediction: np.ndarray, parts: tuple[dict[str, np.ndarray], ...]) -> Resampled:
        samples = outcome.samples_behind(truth, prediction)
        return {
            name: draws(
                np.concatenate([part[name] for part in parts]),
                outcome.range_of(name),
                samples.get(name, len(truth)) * patients_per_sample,
                widening,
            )
            for name in parts[0]
        }

    model, *baselines = map(joined, models, zip(*chunks, strict=True))
    return model, dict(zip(tested.baselines, baselines, strict=True))


def interval(measure: Draws) -> Interval:
    """The cohort's value, and the widened percentile interval of the resamples.

    Widening stops at the furthest resample, and so within the measure's range.
    """
    value, others = float(measure.values[0]), measure.values[1:]
    if not np.isfinite(value) or not (others := others[np.isfinite(others)]).size:
        return {"value": None, "low": None, "high": None}
    ends = np.quantile(others, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    low, high = np.clip(value + measure.widening * (ends - value), others.min(), others.max())
    return {
        "value": value,
        "low": float(min(low, value - measure.least_below)),
        "high": float(max(high, value + measure.least_above)),
    }


def intervals(measures: Resampled) -> Intervals:
    """The interval of each measure."""
    return {name: interval(measure) for name, measure in measures.items()}


def measure(outcome: Outcome, tested: Predictions) -> Intervals:
    """Scores a model's predictions, without its baselines.

    Args:
        outcome: What was predicted.
        tested: The truth and the predictions.

    Returns:
        Each of the outcome's measures, with its interval.

    Example:
        >>> from oncozoo.outcomes import Classes
        >>> tested = Predictions(np.array([0, 0, 1, 1]), np.eye(2)[[0, 1, 1, 1]], np.arange(4))
        >>> measure(Classes.numbered(2), tested)["accuracy"]["value"]
        0.75
    """
    return intervals(resampled(outcome, replace(tested, baselines={}))[0])


def advantage(outcome: Outcome, model: Resampled, baseline: Resampled) -> Intervals:
    """A model's headline measures, less another's."""

    def lead(ours: Draws, theirs: Draws) -> Draws:
        # Unseen patients may lower either model's measure, unless it is at its least already.
        below, above = (
            ours.least_below or theirs.least_above,
            theirs.least_below or ours.least_above,
        )
        return Draws(ours.values - theirs.values, ours.widening, below, above)

    return {name: interval(lead(model[name], baseline[name])) for name in outcome.headline}
