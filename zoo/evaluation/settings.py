"""The user's choices for one run."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from oncozoo.datasets import InputError
from oncozoo.oracles import OPTIMISERS

# Far above any real need, so that a slip in typing fails at once. A seed has 32 bits.
LIMITS = {"trials": (1, 100_000), "folds": (2, 1000), "seed": (0, 2**32 - 1), "panel": (1, 2000)}


def flag_value(name: str, value: Any, low: int, high: int) -> int:
    """The value of a flag that takes a whole number in a range."""
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"--{name} is {value}. Give a whole number from {low} to {high:,}.")
    return int(value)


@dataclass(frozen=True)
class Settings:
    """All that the user chose, apart from the cohort."""

    entry: str
    oracle: str | None = None
    trials: int | None = None
    folds: int = 5
    seed: int = 0
    paper: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    start: str | None = None  # the hash of the model that was fine-tuned
    panel: int | None = None  # the most features of tables that the model may use

    def __post_init__(self) -> None:
        if self.oracle is not None and self.oracle not in OPTIMISERS:
            names = ", ".join(OPTIMISERS)
            raise InputError(f"There is no oracle {self.oracle!r}. Choose one of: {names}.")
        for name, limits in LIMITS.items():
            if name in ("folds", "seed") or getattr(self, name) is not None:
                object.__setattr__(self, name, flag_value(name, getattr(self, name), *limits))
