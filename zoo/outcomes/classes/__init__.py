"""Two or more classes, such as diagnoses, subtypes or stages."""

from oncozoo.outcomes.classes.outcome import Classes

__all__ = ["Classes"]
