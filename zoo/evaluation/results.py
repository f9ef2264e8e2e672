"""Joining the outer folds into predictions, scores and a verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from oncozoo.datasets import Cohort
from oncozoo.evaluation.importance import MOST_FEATURES
from oncozoo.evaluation.records import FeatureSummary, FoldResult, Metrics, Scores, Subset
from oncozoo.evaluation.resampling import advantage, intervals, measure, resampled, side
from oncozoo.learning.rows import never_together
from oncozoo.outcomes import Outcome, outcome_of

Results = Sequence[FoldResult]


def in_cohort_order(folds: Results, values: Sequence[np.ndarray]) -> np.ndarray:
    """From each fold's values for its held-out samples, one array for the cohort."""
    return np.concatenate(values)[np.argsort(np.concatenate([fold.held_out for fold in folds]))]


def predictions(folds: Results) -> np.ndarray:
    """Each sample's prediction, from the fold that held it out."""
    return in_cohort_order(folds, [fold.prediction for fold in folds])


def linear_predictions(folds: Results) -> np.ndarray:
    """The same of the linear baseline."""
    return in_cohort_order(folds, [fold.linear for fold in folds])


def parts(folds: Results) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each part that answered: the positions of its samples, and their predictions."""
    answers = {}
    for name in dict.fromkeys(name for fold in folds for name in fold.parts):
        by_fold = [fold.parts.get(name, fold.prediction * np.nan) for fold in folds]
        prediction = in_cohort_order(folds, by_fold)
        if (answered := np.isfinite(prediction).all(axis=1)).any():
            answers[name] = np.flatnonzero(answered), prediction[answered]
    return answers


def beside_baselines(
    outcome: Outcome,
    truth: np.ndarray,
    groups: np.ndarray,
    prediction: np.ndarray,
    linear: np.ndarray,
) -> Scores:
    """The scores of a model's predictions, beside the null and the linear baseline's."""
    baselines = {outcome.null_name: outcome.null_prediction(truth), "linear": linear}
    model, *others = resampled(outcome, truth, [prediction, *baselines.values()], groups)
    by_name = dict(zip(baselines, others, strict=True))
    leads = {name: advantage(outcome, model, values) for name, values in by_name.items()}
    sides = [{name: side(gap) for name, gap in lead.items()} for lead in leads.values()]
    measures = {name: intervals(values) for name, values in by_name.items()}
    return Scores(intervals(model), measures, leads, outcome.verdict(*sides))


def score(cohort: Cohort, folds: Results, fits: int) -> Metrics:
    """All scores of a cohort's outer folds. `fits` is the number of networks that were trained."""
    outcome = outcome_of(cohort)
    truth, groups = outcome.truth(cohort), cohort.groups
    prediction, linear = predictions(folds), linear_predictions(folds)
    present = {m: data.present for m, data in cohort.modalities.items()}

    def scores_of(index: np.ndarray | slice) -> Scores:
        return beside_baselines(
            outcome, truth[index], groups[index], prediction[index], linear[index]
        )

    whole, apart = scores_of(slice(None)), {}
    if never_together(present):
        # Joined, unrelated cohorts flatter any model: a sample's modality hints at its outcome.
        apart = {m: scores_of(has) for m, has in present.items() if has.any()}
        verdicts = (f"On {m}: {scores.verdict}" for m, scores in apart.items())
        whole = replace(whole, verdict=" ".join(verdicts))

    # A modality's value shows only in samples that have it and another.
    has_several = np.sum(list(present.values()), axis=0) > 1
    value = {}
    for m in folds[0].without:
        if (has := present[m] & has_several).any():
            without = in_cohort_order(folds, [fold.without[m] for fold in folds])
            pair = resampled(outcome, truth[has], [prediction[has], without[has]], groups[has])
            value[m] = Subset(int(has.sum()), advantage(outcome, *pair))

    of_parts = {
        name: Subset(len(index), measure(outcome, truth[index], answers, groups[index]))
        for name, (index, answers) in parts(folds).items()
    }
    return Metrics(**vars(whole), apart=apart, parts=of_parts, modality_value=value, fits=fits)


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
        summaries[m] = replace(summaries.get(m, FeatureSummary()), effects=largest)
    return summaries
