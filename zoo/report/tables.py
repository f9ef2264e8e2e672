"""The numbers in the report's tables that metrics.json does not hold."""

from typing import NamedTuple

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation.results import Results
from oncozoo.outcomes import outcome_of
from oncozoo.storage.details import Details

FEATURES = 20  # shown per table, which fits a screen


class FoldScore(NamedTuple):
    patients: int
    score: float | None  # the outcome's first headline measure, if it is defined


class FeatureRow(NamedTuple):
    name: str
    effect: float | None
    direction: str
    folds: int  # that chose it


class FeatureTable(NamedTuple):
    rows: list[FeatureRow]
    largest: float  # effect
    sizes: list[int]  # of each fold's choice
    jaccard: float | None
    always: int  # features that every fold chose
    final: list[str]  # the saved model's choice


def fold_scores(cohort: Cohort, folds: Results) -> list[FoldScore]:
    """The size and score of each outer fold."""
    outcome, scores = outcome_of(cohort), []
    for fold in folds:
        truth = outcome.truth(cohort)[fold.held_out]
        measures = outcome.measures(truth, fold.prediction, np.ones((1, len(truth))))
        patients = len(set(cohort.groups[fold.held_out]))
        (score,) = measures[outcome.headline[0]]
        scores.append(FoldScore(patients, float(score) if np.isfinite(score) else None))
    return scores


def features(details: Details) -> dict[str, FeatureTable]:
    """Per table: the features with the largest effects, then those most often chosen.

    The table with the largest effect comes first.
    """
    tables = {}
    for m, summary in details.features.items():
        effects, chosen = summary.effects, summary.chosen
        if names := list({**effects, **chosen})[:FEATURES]:
            tables[m] = FeatureTable(
                [
                    FeatureRow(
                        name,
                        effects.get(name),
                        summary.directions.get(name, ""),
                        chosen.get(name, 0),
                    )
                    for name in names
                ],
                max(effects.values(), default=0),
                summary.sizes,
                summary.jaccard,
                sum(count == len(details.folds) for count in chosen.values()),
                details.final.chosen.get(m, []),
            )
    return dict(sorted(tables.items(), key=lambda item: -item[1].largest))
