"""Pooling the outer folds into predictions, scores and a verdict."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation import metrics
from oncozoo.learning.rows import never_together

Folds = Sequence[dict[str, Any]]


def pooled(folds: Folds, get: Callable[[dict[str, Any]], Any]) -> np.ndarray:
    """A value of each sample, from the fold that held it out, in the cohort's order."""
    order = np.argsort(np.concatenate([fold["held"] for fold in folds]))
    return np.concatenate([get(fold) for fold in folds])[order]


def probabilities(folds: Folds) -> np.ndarray:
    return pooled(folds, lambda fold: fold["outputs"]["probabilities"])


def parts(folds: Folds) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each part that answered: the positions of its samples, and their probabilities."""
    found, shape = {}, probabilities(folds).shape
    for name in {name: None for fold in folds for name in fold["outputs"]}:
        own = np.full(shape, np.nan)
        for fold in folds:
            own[fold["held"]] = fold["outputs"].get(name, np.nan)
        if name != "probabilities" and (has := np.isfinite(own).all(axis=1)).any():
            found[name] = np.flatnonzero(has), own[has]
    return found


def standing(cohort: Cohort, folds: Folds, has: np.ndarray | slice) -> dict[str, Any]:
    """The scores of these samples, beside the baselines'."""
    y, groups = cohort.labels[has], cohort.groups[has]
    ordered, p = metrics.is_ordered(cohort.classes), probabilities(folds)[has]
    shares = np.bincount(y, minlength=len(cohort.classes)) / len(y)
    linear = pooled(folds, lambda fold: fold["linear"])[has]
    ours, *theirs = metrics.resampled(y, [p, np.tile(shares, (len(y), 1)), linear], groups, ordered)
    rivals = dict(zip(("majority", "linear"), theirs, strict=True))
    ahead = {name: metrics.advantage(ours, rival) for name, rival in rivals.items()}
    return {
        **metrics.intervals(ours),
        "baselines": {name: metrics.intervals(rival) for name, rival in rivals.items()},
        "advantage": ahead,
        "verdict": verdict(ahead),
    }


def score(cohort: Cohort, folds: Folds) -> dict[str, Any]:
    """The content of metrics.json, apart from the count of networks."""
    y, groups, ordered = cohort.labels, cohort.groups, metrics.is_ordered(cohort.classes)
    p = probabilities(folds)
    of_parts = {
        name: {"samples": len(has), **metrics.scores(y[has], own, groups[has], ordered)}
        for name, (has, own) in parts(folds).items()
    }

    # A modality's value shows only in samples that have it and another.
    present = {m: data.present for m, data in cohort.modalities.items()}
    several = np.sum(list(present.values()), axis=0) > 1
    value = {}
    for name in folds[0]["without"]:
        if (has := present[name] & several).any():
            rival = pooled(folds, lambda fold, m=name: fold["without"][m])  # type: ignore[misc]
            found = metrics.advantage(*metrics.resampled(y[has], [p[has], rival[has]], groups[has]))
            value[name] = {"samples": int(has.sum()), **found}

    whole, apart = standing(cohort, folds, slice(None)), {}
    if never_together(present):
        # Pooled, unrelated cohorts flatter any model: a sample's modality hints at its class.
        apart = {m: standing(cohort, folds, has) for m, has in present.items() if has.any()}
        whole["verdict"] = " ".join(f"On {m}: {own['verdict']}" for m, own in apart.items())
    return {**whole, "apart": apart, "parts": of_parts, "modality_value": value}


def verdict(ahead: dict[str, dict[str, metrics.Interval]]) -> str:
    """In words, how the model stands to the baselines, by the intervals of the differences."""

    def side(rival: str, measure: str) -> int:
        gap = ahead[rival][measure]
        return int((gap["low"] or 0) > 0) - int((gap["high"] or 0) < 0)

    if side("majority", "auc") <= 0:
        first = "The model is no better than chance on these patients."
    elif side("majority", "accuracy") <= 0:
        first = (
            "The model ranks patients better than chance, but is no more accurate than always "
            "answering the majority class."
        )
    else:
        first = "The model beats the majority class."
    words = {1: "better than", 0: "no better than", -1: "worse than"}[side("linear", "auc")]
    return f"{first} By AUC it is {words} a tuned linear model."


def features(folds: Folds) -> dict[str, Any]:
    """Per table: how often each feature was chosen, how alike the folds chose, and its effect."""
    found: dict[str, Any] = defaultdict(dict)
    for m in {m: None for fold in folds for m in fold["record"]["chosen"]}:
        sets = [set(fold["record"]["chosen"].get(m, ())) for fold in folds]
        overlaps = [len(a & b) / max(1, len(a | b)) for a, b in combinations(sets, 2)]
        counts = Counter(name for own in sets for name in sorted(own))
        found[m] |= {
            "chosen": dict(counts.most_common()),
            "sizes": [len(own) for own in sets],
            "jaccard": float(np.mean(overlaps)),
        }
    for m in folds[0]["importance"]:
        effects: Counter = Counter()
        for fold in folds:
            effects.update({k: v / len(folds) for k, v in fold["importance"][m].items()})
        found[m]["effects"] = dict(effects.most_common(100))
    return dict(found)
