"""What is predicted. Each kind is a subclass of `Outcome`, with a line in `KINDS`."""

from oncozoo.datasets import Cohort, InputError
from oncozoo.outcomes.classes import Classes
from oncozoo.outcomes.outcome import Outcome
from oncozoo.outcomes.quantity import Quantity
from oncozoo.outcomes.scoring import Mistake, Predictions
from oncozoo.outcomes.single_score import SingleScore
from oncozoo.outcomes.survival import Survival

__all__ = [
    "KINDS",
    "Classes",
    "Mistake",
    "Outcome",
    "Predictions",
    "Quantity",
    "SingleScore",
    "Survival",
    "outcome_of",
]

KINDS: dict[str, type[Outcome]] = {kind.kind: kind for kind in (Classes, Quantity, Survival)}


def outcome_of(cohort: Cohort) -> Outcome:
    """The outcome that a cohort's labels describe.

    Args:
        cohort: A labelled cohort.

    Returns:
        The outcome, which has learned nothing from the samples yet.

    Example:
        >>> from oncozoo.datasets import load
        >>> outcome_of(load("wdbc"))
        Classes(classes=('benign', 'malignant'))
    """
    kind = cohort.outcome
    if kind not in KINDS:
        raise InputError(
            f"The cohort's outcome is of the kind {kind!r}, and the entries predict: "
            f"{', '.join(KINDS)}. Give --label a column of classes."
        )
    return KINDS[kind].of(cohort)
