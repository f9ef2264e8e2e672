"""Scores by hospital, batch or study, and whether the site gives the outcome away."""

from dataclasses import replace

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation.baselines import Columns, predicted
from oncozoo.evaluation.nested import INNER_FOLDS, Predict, outer_folds, over_folds
from oncozoo.evaluation.records import Sites, Subset
from oncozoo.evaluation.resampling import measure
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.outcomes import Outcome, Predictions, outcome_of
from oncozoo.outcomes.scoring import Intervals, side

MOST_SITES = 200  # the largest get a column in the model of the site alone, which bounds its size


def by_site(outcome: Outcome, tested: Predictions, sites: np.ndarray) -> dict[str, Subset]:
    """The model's headline measures at each site, the largest first."""
    if tested.folds is not None:  # a site may have too few patients to compare within each fold
        tested = replace(tested, folds=np.zeros_like(tested.folds), sites=None)
    names, site, sizes = np.unique(sites, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(site, kind="stable"), sizes.cumsum()[:-1])
    return {
        str(names[i]): Subset(int(sizes[i]), headline(outcome, tested.take(members[i])))
        for i in np.argsort(-sizes, kind="stable")
    }


def headline(outcome: Outcome, tested: Predictions) -> Intervals:
    measures = measure(outcome, tested)
    return {name: measures[name] for name in outcome.headline}


def cross_validated(cohort: Cohort, settings: Settings, predict: Predict) -> Intervals:
    """The headline measures of predictions for each of the cohort's outer folds."""
    return headline(outcome_of(cohort), over_folds(cohort, outer_folds(cohort, settings), predict))


def from_site_alone(cohort: Cohort, sites: np.ndarray, seed: int) -> Predict:
    """The linear model of nothing but each sample's site."""
    _, site, sizes = np.unique(sites, return_inverse=True, return_counts=True)
    is_at = (site[:, None] == np.argsort(-sizes, kind="stable")[:MOST_SITES]).astype(np.float32)
    rows, width = Rows.of(cohort), is_at.shape[1]

    def predict(held_out: np.ndarray) -> np.ndarray:
        is_training = ~np.isin(rows.samples, held_out)
        training = rows.take(is_training).for_training().refolded(INNER_FOLDS, seed)
        # The baseline gives a table's columns one variance in all, as if each had a variance of 1.
        x = (is_at - is_at[is_training].mean(axis=0)) * np.float32(width**0.5)
        names, is_clinical = np.full(width, "site"), np.zeros(width, bool)
        return predicted(training, Columns(x[is_training], x[held_out], names, is_clinical, names))

    return predict


def check(cohort: Cohort, settings: Settings, tested: Predictions, linear: Predict) -> Sites | None:
    """Scores each site and, if the site predicts the outcome, the `linear` baseline across sites.

    Args:
        cohort: It may know its sites.
        settings: They give the folds.
        tested: The run's held-out predictions.
        linear: Fits the linear baseline without some samples, and predicts those.

    Returns:
        None, unless the cohort has two sites or more.
    """
    if cohort.sites is None or len(set(cohort.sites)) < 2:
        return None
    outcome = outcome_of(cohort)
    mixed, whole = replace(cohort, hold_out_sites=False), replace(cohort, hold_out_sites=True)
    alone = cross_validated(mixed, settings, from_site_alone(cohort, cohort.sites, settings.seed))
    null = outcome.measures(
        tested.truth, outcome.null_prediction(tested.truth), np.ones((1, len(cohort)))
    )
    predicts = side(alone[outcome.deciding], null[outcome.deciding][0]) > 0
    across = None
    if predicts and not cohort.hold_out_sites and len(set(whole.fold_units)) > 1:
        across = cross_validated(whole, settings, linear)
    each = by_site(outcome, tested, cohort.sites)
    return Sites(alone, predicts, cohort.hold_out_sites, across, each)
