"""The time to an event, such as death or relapse, with censored patients."""

from oncozoo.outcomes.survival.outcome import Survival

__all__ = ["Survival"]
