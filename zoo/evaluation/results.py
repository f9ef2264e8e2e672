"""Joining the outer folds into predictions, scores and a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation import verdicts
from oncozoo.evaluation.importance import MOST_FEATURES, direction
from oncozoo.evaluation.records import FeatureSummary, FoldResult, Metrics, Sites, Subset
from oncozoo.evaluation.resampling import advantage, measure, resampled
from oncozoo.evaluation.scores import beside_baselines
from oncozoo.learning.rows import never_together
from oncozoo.outcomes import Predictions, outcome_of
from oncozoo.outcomes.scoring import CLINICAL, LINEAR

Results = Sequence[FoldResult]


def in_cohort_order(folds: Results, values: Sequence[np.ndarray]) -> np.ndarray:
    """From each fold's values for its held-out samples, one array for the cohort."""
    return np.concatenate(values)[np.argsort(np.concatenate([fold.held_out for fold in folds]))]


def predictions(folds: Results) -> np.ndarray:
    """Each sample's prediction, from the fold that held it out."""
    return in_cohort_order(folds, [fold.prediction for fold in folds])


def held_out(cohort: Cohort, folds: Results) -> Predictions:
    """The predictions of the model and of the baselines that every fold has."""
    sizes = [len(fold.held_out) for fold in folds]
    numbers = in_cohort_order(folds, [np.full(size, k) for k, size in enumerate(sizes)])
    baselines = {LINEAR: in_cohort_order(folds, [fold.linear for fold in folds])}
    if all(fold.clinical for fold in folds):
        baselines[CLINICAL] = in_cohort_order(folds, [np.array(fold.clinical) for fold in folds])
    has_cuts = all(fold.cuts for fold in folds)
    return Predictions(
        outcome_of(cohort).truth(cohort),
        predictions(folds),
        cohort.groups,
        baselines,
        numbers,
        np.array([fold.cuts for fold in folds])[numbers] if has_cuts else (),
        cohort.fold_units if cohort.hold_out_sites else None,
    )


def parts(folds: Results) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each part that answered: the positions of its samples, and their predictions."""
    answers = {}
    for name in dict.fromkeys(name for fold in folds for name in fold.parts):
        by_fold = [fold.parts.get(name, fold.prediction * np.nan) for fold in folds]
        prediction = in_cohort_order(folds, by_fold)
        if (answered := np.isfinite(prediction).all(axis=1)).any():
            answers[name] = np.flatnonzero(answered), prediction[answered]
    return answers


def score(cohort: Cohort, folds: Results, fits: int, sites: Sites | None = None) -> Metrics:
    """All scores of a cohort's outer folds. `fits` is the number of networks that were trained."""
    outcome, tested = outcome_of(cohort), held_out(cohort, folds)
    present = {m: data.present for m, data in cohort.modalities.items()}
    whole, apart = beside_baselines(outcome, tested), {}
    verdict = whole.verdict
    if never_together(present):
        # Joined, unrelated cohorts flatter any model: a sample's modality hints at its outcome.
        apart = {
            m: beside_baselines(outcome, tested.take(has))
            for m, has in present.items()
            if has.any()
        }
        verdict = " ".join(f"On {m}: {scores.verdict}" for m, scores in apart.items())
    if sites is not None:
        verdict = " ".join([verdict, *verdicts.on_sites(outcome, sites, whole.baselines[LINEAR])])

    # A modality's value shows only in samples that have it and another.
    has_several = np.sum(list(present.values()), axis=0) > 1
    value = {}
    for m in folds[0].without:
        if (has := present[m] & has_several).any():
            without = in_cohort_order(folds, [fold.without[m] for fold in folds])
            model, others = resampled(outcome, replace(tested, baselines={m: without}).take(has))
            value[m] = Subset(int(has.sum()), advantage(outcome, model, others[m]))

    of_parts = {
        name: Subset(len(index), measure(outcome, replace(tested.take(index), model=answers)))
        for name, (index, answers) in parts(folds).items()
    }
    return Metrics(
        **vars(replace(whole, verdict=verdict)),
        apart=apart,
        parts=of_parts,
        modality_value=value,
        fits=fits,
        cuts=tested.median_cuts,
        sites=sites,
        withheld=int(sum(sum(fold.withheld) for fold in folds)),
    )


def features(folds: Results) -> dict[str, FeatureSummary]:
    """Per table: how often each feature was chosen, how alike the folds chose, and its effect."""
    summaries = {}
    for m in dict.fromkeys(m for fold in folds for m in fold.record.chosen):
        choices = [set(fold.record.chosen.get(m, ())) for fold in folds]
        overlaps = [len(a & b) / max(1, len(a | b)) for a, b in combinations(choices, 2)]
        counts = Counter(name for choice in choices for name in sorted(choice))
        summaries[m] = FeatureSummary(
            chosen=dict(counts.most_common()),
            sizes=[len(choice) for choice in choices],
            jaccard=float(np.mean(overlaps)),
        )
    for m in dict.fromkeys(m for fold in folds for m in fold.effects):
        effects: Counter = Counter()
        for fold in folds:
            effects.update({k: v / len(folds) for k, v in fold.effects.get(m, {}).items()})
        largest: dict[str, float] = dict(effects.most_common(MOST_FEATURES))
        trends = [fold.trends.get(m, {}) for fold in folds]
        directions = {
            name: direction([trend for of_fold in trends for trend in of_fold.get(name, ())])
            for name in largest
        }
        summary = summaries.get(m, FeatureSummary())
        summaries[m] = replace(summary, effects=largest, directions=directions)
    return summaries
