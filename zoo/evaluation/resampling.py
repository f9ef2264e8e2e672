"""Intervals for measures, from resampling patients."""

from collections.abc import Iterator, Sequence

import numpy as np

from oncozoo.evaluation.records import Interval, Intervals
from oncozoo.outcomes import Outcome

RESAMPLES = 1000  # the usual number: an interval's ends then move by about a fiftieth of its width
LEVEL = 0.95
CHUNK = 500  # the resamples come in one more part for so many samples, which bounds their memory

Resampled = dict[str, np.ndarray]  # per measure: the cohort's value, then each resample's


def resamples(groups: np.ndarray, seed: int = 0) -> Iterator[np.ndarray]:
    """How often each sample is in each resample of the patients, some resamples at a time.

    The first is the cohort itself.
    """
    _, patient = np.unique(groups, return_inverse=True)
    count, rng = patient.max() + 1, np.random.default_rng(seed)
    yield np.ones((1, len(groups)))
    for part in np.array_split(range(RESAMPLES), min(RESAMPLES, 1 + len(groups) // CHUNK)):
        yield rng.multinomial(count, np.full(count, 1 / count), len(part)).astype(float)[:, patient]


def resampled(
    outcome: Outcome, truth: np.ndarray, predictions: Sequence[np.ndarray], groups: np.ndarray
) -> list[Resampled]:
    """The measures of several models' predictions, all on the same resamples."""
    chunks = [
        [outcome.measures(truth, prediction, weights) for prediction in predictions]
        for weights in resamples(groups)
    ]
    return [
        {name: np.concatenate([chunk[name] for chunk in of_model]) for name in of_model[0]}
        for of_model in zip(*chunks, strict=True)
    ]


def interval(values: np.ndarray) -> Interval:
    """The cohort's value, which comes first, and the percentile interval of the rest."""
    others = values[1:][np.isfinite(values[1:])]
    if not np.isfinite(values[0]) or not others.size:
        return {"value": None, "low": None, "high": None}
    low, high = np.quantile(others, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    value = float(values[0])
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}


def intervals(values: Resampled) -> Intervals:
    """The interval of each measure."""
    return {name: interval(of_measure) for name, of_measure in values.items()}


def measure(
    outcome: Outcome, truth: np.ndarray, prediction: np.ndarray, groups: np.ndarray
) -> Intervals:
    """Scores predictions.

    Args:
        outcome: What was predicted.
        truth: What was observed of each sample.
        prediction: A row for each sample.
        groups: Each sample's patient.

    Returns:
        Each of the outcome's measures, with its interval.

    Example:
        >>> from oncozoo.outcomes import Classes
        >>> truth, prediction = np.array([0, 0, 1, 1]), np.eye(2)[[0, 1, 1, 1]]
        >>> measure(Classes.numbered(2), truth, prediction, np.arange(4))["accuracy"]["value"]
        0.75
    """
    return intervals(*resampled(outcome, truth, [prediction], groups))


def advantage(outcome: Outcome, model: Resampled, baseline: Resampled) -> Intervals:
    """A model's headline measures, less another's."""
    return intervals({name: model[name] - baseline[name] for name in outcome.headline})


def side(difference: Interval) -> int:
    """1 or -1 if the whole interval is above or below zero, and otherwise 0."""
    return int((difference["low"] or 0) > 0) - int((difference["high"] or 0) < 0)
