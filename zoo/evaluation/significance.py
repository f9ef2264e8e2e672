"""Paired tests between oracles."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from oncozoo.evaluation.records import PairedTest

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


def paired_tests(losses: Mapping[str, Sequence[float]]) -> list[PairedTest]:
    """A test of each of `pairs`, from each oracle's loss in each repeat."""
    gaps = {(a, b): np.subtract(losses[a], losses[b]) for a, b in pairs(list(losses))}
    p_values = [float(stats.wilcoxon(gap).pvalue) if gap.any() else 1.0 for gap in gaps.values()]
    return [
        PairedTest(*pair, float(np.median(gap)), p, float(adjusted))
        for (pair, gap), p, adjusted in zip(gaps.items(), p_values, holm(p_values), strict=True)
    ]
