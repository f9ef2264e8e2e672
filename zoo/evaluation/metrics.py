"""Scores, with intervals from resampling patients."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

RESAMPLES = 1000
LEVEL = 0.95
CHUNK = 500  # the draws come in one more part for so many samples, which bounds their memory
ORDERED = re.compile(r"(stage|grade|g|t)?[ _]*(\d|i{1,3}|iv|v)[abc]?", re.IGNORECASE)

Interval = dict[str, float | None]
Draws = dict[str, np.ndarray]  # per measure: the cohort's value, then each draw's


def is_ordered(classes: Sequence[str]) -> bool:
    """Whether the classes are stages or grades, so that an error has a size."""
    return len(classes) > 2 and all(ORDERED.fullmatch(name) for name in classes)


def resamples(groups: np.ndarray, seed: int = 0) -> Iterator[np.ndarray]:
    """How often each sample is in each draw of the patients, some draws at a time.

    The first is the cohort itself.
    """
    _, patient = np.unique(groups, return_inverse=True)
    count, rng = patient.max() + 1, np.random.default_rng(seed)
    yield np.ones((1, len(groups)))
    for part in np.array_split(range(RESAMPLES), min(RESAMPLES, 1 + len(groups) // CHUNK)):
        yield rng.multinomial(count, np.full(count, 1 / count), len(part)).astype(float)[:, patient]


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def macro(values: np.ndarray) -> np.ndarray:
    """The mean over the classes (last axis) for which a measure is defined."""
    return ratio(np.nansum(values, axis=-1), np.isfinite(values).sum(axis=-1))


def auc(positive: np.ndarray, score: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance that a positive outranks a negative, ties counting half, per row of weights."""
    order = np.argsort(score)
    starts = np.unique(score[order], return_index=True)[1]
    ordered = weights[:, order]
    ups = np.add.reduceat(ordered * positive[order], starts, axis=1)
    downs = np.add.reduceat(ordered, starts, axis=1) - ups
    wins = (ups * (downs.cumsum(axis=1) - downs / 2)).sum(axis=1)
    return ratio(wins, ups.sum(axis=1) * downs.sum(axis=1))


def measures(
    y: np.ndarray, p: np.ndarray, weights: np.ndarray, ordered: bool = False
) -> dict[str, np.ndarray]:
    """Each measure under each row of weights.

    Of two classes the second is positive; with more, a measure is the mean over classes.
    """
    truth, guess = np.eye(p.shape[1])[y], np.eye(p.shape[1])[p.argmax(axis=1)]
    total = weights.sum(axis=1)
    hits, actual, called = weights @ (truth * guess), weights @ truth, weights @ guess
    passes = total[:, None] - actual - called + hits
    reported = [1] if p.shape[1] == 2 else list(range(p.shape[1]))

    def mean(values: np.ndarray) -> np.ndarray:
        return weights @ values / total

    def per_class(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return macro(ratio(top, bottom)[:, reported])

    spread = (total**2 - (actual**2).sum(axis=1)) * (total**2 - (called**2).sum(axis=1))
    agreement = hits.sum(axis=1) * total - (actual * called).sum(axis=1)
    found = {
        "accuracy": hits.sum(axis=1) / total,
        "balanced_accuracy": macro(ratio(hits, actual)),
        "auc": macro(np.stack([auc(y == c, p[:, c], weights) for c in reported], axis=1)),
        "sensitivity": per_class(hits, actual),
        "specificity": per_class(passes, total[:, None] - actual),
        # A class that occurs but is never predicted has precision 0.
        "precision": per_class(hits, np.where(called > 0, called, actual)),
        "npv": per_class(passes, total[:, None] - called),
        "f1": per_class(2 * hits, actual + called),
        "mcc": np.nan_to_num(ratio(agreement, np.sqrt(spread))),
        "log_loss": mean(-np.log(np.maximum((p * truth).sum(axis=1), 1e-7))),
        "brier": mean(np.square(p - truth)[:, reported].sum(axis=1)),
    }
    if ordered:
        stage, given = y + 1, p.argmax(axis=1) + 1
        error = np.abs(stage - given)
        found |= {
            "mae": mean(error),
            "mse": mean(error**2),
            "rmse": np.sqrt(mean(error**2)),
            "mape": mean(error / stage),
            "smape": mean(error / (stage + given)),
        }
    return found


def interval(values: np.ndarray) -> Interval:
    """The cohort's value (first) and the percentile interval of the rest. None if undefined."""
    draws = values[1:][np.isfinite(values[1:])]
    if not np.isfinite(values[0]) or not draws.size:
        return {"value": None, "low": None, "high": None}
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    value = float(values[0])
    return {"value": value, "low": min(float(low), value), "high": max(float(high), value)}


def resampled(
    y: np.ndarray, ps: Sequence[np.ndarray], groups: np.ndarray, ordered: bool = False
) -> list[Draws]:
    """The measures of several models' probabilities, all on the same draws of patients."""
    parts = [[measures(y, p, weights, ordered) for p in ps] for weights in resamples(groups)]
    return [
        {name: np.concatenate([part[name] for part in own]) for name in own[0]}
        for own in zip(*parts, strict=True)
    ]


def intervals(draws: Draws) -> dict[str, Interval]:
    return {name: interval(values) for name, values in draws.items()}


def scores(
    y: np.ndarray, p: np.ndarray, groups: np.ndarray, ordered: bool = False
) -> dict[str, Interval]:
    return intervals(*resampled(y, [p], groups, ordered))


def advantage(ours: Draws, rival: Draws) -> dict[str, Interval]:
    """How far one model is ahead of another."""
    return intervals({name: ours[name] - rival[name] for name in ("accuracy", "auc")})
