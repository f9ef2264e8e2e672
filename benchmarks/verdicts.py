"""How often the verdict says "better than chance", with random outcomes and with real signal.

python benchmarks/verdicts.py linear    the folds, linear model and verdict of `fit`
python benchmarks/verdicts.py auto      whole runs of `fit auto`, on fewer cohorts
python benchmarks/verdicts.py scaling   the time of scoring, against the number of patients
"""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from measuring import cost, markdown

import oncozoo
from oncozoo import models
from oncozoo.datasets import Cohort, Table
from oncozoo.evaluation.nested import Study, outer_folds, over_folds
from oncozoo.evaluation.scores import beside_baselines
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import KINDS, Predictions, outcome_of
from oncozoo.outcomes.scoring import NO_SKILL

WIDTHS = (3, 30, 300, 2000)  # features; the cohorts take turns
SIGNAL = 0.8  # the correlation of a hidden severity with the outcome, and with each telling feature


def made_up(kind: str, patients: int, seed: int, signal: float) -> Cohort:
    """A tenth of the features, and at least three, follow the severity. A third are censored."""
    rng, width = np.random.default_rng([list(KINDS).index(kind), seed]), WIDTHS[seed % len(WIDTHS)]
    severity, x = rng.normal(size=patients), rng.normal(size=(patients, width))
    telling = max(3, width // 10)
    x[:, :telling] = SIGNAL * severity[:, None] + (1 - SIGNAL**2) ** 0.5 * x[:, :telling]
    value = signal * severity + (1 - signal**2) ** 0.5 * rng.normal(size=patients)
    names = np.array([f"p{i}" for i in range(patients)], object)
    cohort = Cohort({"table": Table.of(x)}, names, names, value, ())
    if kind == "classes":
        return replace(cohort, labels=(value > np.median(value)).astype(int), classes=("a", "b"))
    if kind == "survival":
        onset, leaving = 5 * np.exp(-value), 5 * np.exp(0.6 + rng.normal(size=patients))
        events, time = (onset <= leaving).astype(int), np.minimum(onset, leaving)
        return replace(cohort, labels=events, time=time, classes=("censored", "event"))
    return cohort


def linear_predictions(cohort: Cohort) -> Predictions:
    settings = Settings("auto")
    study = Study(models.entry("auto"), Rows.of(cohort), settings)
    return over_folds(cohort, outer_folds(cohort, settings), study.linear)


def by_linear(cohort: Cohort) -> list[str]:
    """The verdict, and what it would be if the predictions were taken to be independent."""
    outcome, tested = outcome_of(cohort), linear_predictions(cohort)
    return [beside_baselines(outcome, p).verdict for p in (tested, replace(tested, folds=None))]


def by_auto(cohort: Cohort) -> list[str]:
    with tempfile.TemporaryDirectory() as out:
        return [oncozoo.fit("auto", cohort, out, verbose=False).metrics["verdict"]]


def called(
    judge: Callable[[Cohort], list[str]], kind: str, count: int, patients: int, signal: float
) -> list[str]:
    """For each of the judge's verdicts, how many cohorts it calls better than chance."""
    verdicts = [judge(made_up(kind, patients, seed, signal)) for seed in range(count)]
    counts = np.sum([[NO_SKILL not in words for words in row] for row in verdicts], axis=0)
    return [f"{number} of {count}" for number in counts]


def linear(kinds: list[str]) -> None:
    cases = {"Random": (200, 40, 0), "Signal": (20, 40, SIGNAL), "Signal, 100": (20, 100, SIGNAL)}
    rows = (
        [kind, name, *called(by_linear, kind, *case)]
        for kind in kinds
        for name, case in cases.items()
    )
    markdown("Called better than chance", ["Outcome", "Cohorts", "Verdict", "Unwidened"], rows)


def auto(kinds: list[str]) -> None:
    rows = ([kind, *called(by_auto, kind, 12, 40, 0)] for kind in kinds)
    markdown("Random outcomes that `auto` calls better than chance", ["Outcome", "Verdict"], rows)


def scaling(kinds: list[str]) -> None:
    def scoring_cost(kind: str, patients: int) -> str:
        cohort = made_up(kind, patients, 0, SIGNAL)
        tested = linear_predictions(cohort)
        return str(cost(lambda: beside_baselines(outcome_of(cohort), tested)))

    sizes = (1000, 10_000)
    rows = ([kind, *(scoring_cost(kind, size) for size in sizes)] for kind in kinds)
    markdown("Scoring a model and the null", ["Outcome", *(f"{n:,} patients" for n in sizes)], rows)


if __name__ == "__main__":
    {"linear": linear, "auto": auto, "scaling": scaling}[sys.argv[1]](sys.argv[2:] or list(KINDS))
