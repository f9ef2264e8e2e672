"""A model's predictions, scored beside its baselines'."""

from dataclasses import replace

from oncozoo.evaluation.records import Scores, Threshold
from oncozoo.evaluation.resampling import advantage, intervals, measure, resampled
from oncozoo.evaluation.verdicts import verdict
from oncozoo.outcomes import Outcome, Predictions

AT_THRESHOLD = ("sensitivity", "specificity", "precision", "npv")


def beside_baselines(outcome: Outcome, tested: Predictions) -> Scores:
    """Scores predictions, from cross-validation or of an outside cohort, and gives a verdict.

    Args:
        outcome: What was predicted.
        tested: The truth and the predictions. The baseline that sees no feature is added.

    Returns:
        The measures of the model and the baselines, the model's leads, and what they show.

    Example:
        >>> import numpy as np
        >>> from oncozoo.outcomes import Classes
        >>> truth = np.arange(40) % 2
        >>> tested = Predictions(truth, np.eye(2)[truth], groups=np.arange(40))
        >>> beside_baselines(Classes.numbered(2), tested).verdict
        'The model beats the majority class.'
    """
    null = {outcome.null_name: outcome.null_prediction(tested.truth)}
    model, others = resampled(outcome, replace(tested, baselines={**null, **tested.baselines}))
    measures = intervals(model)
    baselines = {name: intervals(values) for name, values in others.items()}
    leads = {name: advantage(outcome, model, values) for name, values in others.items()}
    words = verdict(outcome, measures, baselines, leads)
    return Scores(measures, baselines, leads, words, threshold(outcome, tested))


def threshold(outcome: Outcome, tested: Predictions) -> Threshold | None:
    """The measures at the threshold that training patients chose, if the outcome has one."""
    if (answers := outcome.at_cuts(tested)) is None:
        return None
    measures = measure(outcome, replace(tested, model=answers))
    return Threshold(tested.median_cuts[0], {name: measures[name] for name in AT_THRESHOLD})
