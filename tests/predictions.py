"""Made-up predictions of a known skill, for each kind of outcome."""

import numpy as np
from scipy import special

from oncozoo.outcomes import Classes, Predictions, Quantity, Survival

BINARY = Classes(("normal", "tumour"))
OUTCOMES = {"classes": BINARY, "quantity": Quantity(), "survival": Survival((0.5, 1, 2), (1,))}


def truth_of(kind, value, rng):
    """An outcome that follows a standard normal value."""
    if kind == "survival":
        onset, leaving = np.exp(-value), np.exp(1 + rng.normal(size=len(value)))
        return np.column_stack([np.minimum(onset, leaving), onset <= leaving])
    return (value > np.median(value)).astype(int) if kind == "classes" else value


def prediction_of(kind, score):
    if kind == "survival":
        return np.column_stack([score, 1 - np.exp(-np.outer(np.exp(score), (0.35, 0.7, 1.4)))])
    if kind == "classes":
        return special.expit(np.outer(score, (-1, 1)))
    return score[:, None] + (0, -1.6, 1.6)


def made_up(kind, patients, skill, seed=0, **baseline_skills):
    """Cross-validated predictions, whose scores have these correlations with the outcome."""
    rng = np.random.default_rng(seed)
    value, noise = rng.normal(size=(2, patients))

    def predicted(r):
        return prediction_of(kind, r * (r * value + (1 - r**2) ** 0.5 * noise))

    baselines = {name: predicted(r) for name, r in baseline_skills.items()}
    index = np.arange(patients)
    return Predictions(truth_of(kind, value, rng), predicted(skill), index, baselines, index % 5)
