"""A measured value, such as a drug response."""

from oncozoo.outcomes.quantity.outcome import Quantity

__all__ = ["Quantity"]
