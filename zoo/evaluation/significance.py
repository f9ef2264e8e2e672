"""Paired tests between oracles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

ALPHA = 0.05


def holm(p: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p)
    stepped = np.maximum.accumulate(np.asarray(p)[order] * np.arange(len(p), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def pairs(oracles: Sequence[str]) -> list[tuple[str, str]]:
    """The first oracle against each other, and each against random search."""
    first, *others = (name for name in oracles if name != "random")
    return [(first, b) for b in others] + [(a, "random") for a in (first, *others)]


def repeats_needed(tests: int) -> int:
    """With fewer repeats, even a clean sweep stays above ALPHA after the correction."""
    return int(np.floor(np.log2(2 * tests / ALPHA))) + 1


def paired_tests(losses: Mapping[str, Sequence[float]]) -> list[dict[str, Any]]:
    """Two-sided Wilcoxon signed-rank tests. A negative difference favours the first oracle."""
    found: list[dict[str, Any]] = []
    for a, b in pairs(list(losses)):
        gaps = np.subtract(losses[a], losses[b])
        p = float(stats.wilcoxon(gaps).pvalue) if gaps.any() else 1.0
        found.append({"oracle": a, "against": b, "difference": float(np.median(gaps)), "p": p})
    adjusted = holm([test["p"] for test in found])
    return [{**test, "p_holm": float(p)} for test, p in zip(found, adjusted, strict=True)]
