"""What the user says about the sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.genes.platforms import Platforms
from oncozoo.datasets.joining.identify import Hints
from oncozoo.datasets.labelling.columns import DEFAULT_LABELS
from oncozoo.datasets.labelling.survival import time_columns
from oncozoo.datasets.roles.orientation import parse_orientation

OUTCOMES = ("classes", "quantity")


@dataclass(frozen=True)
class Options:
    """The keywords of `datasets.read`, which describes them."""

    labels: Any = None
    label: str | None = None
    group: str | None = None
    ids: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    orientation: str | None = None
    time: str | None = None
    years: float | None = None
    outcome: str | None = None
    classes: Sequence[str] = ()
    fold_stages: bool = False
    site: str | None = None
    platform: Platforms = None
    one_class: bool = False
    bags: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("ids", "drop", "keep", "classes", "bags"):
            given = getattr(self, name)
            items = [given] if isinstance(given, str) else () if given is None else given
            object.__setattr__(self, name, tuple(map(str, items)))
        if self.time and not self.label:
            raise InputError("With --time, give the column of status as --label.")
        if self.years is not None and not 0 < self.years < float("inf"):
            raise InputError(f"--years is {self.years}. Give a number of years above 0.")
        if self.outcome not in (None, *OUTCOMES):
            raise InputError(
                f"--outcome is {self.outcome!r}. Use classes or quantity, or give --time."
            )
        if self.time and (self.outcome or self.classes):
            raise InputError(
                "--time makes the outcome survival. Leave out --outcome and --classes."
            )
        if self.outcome == "quantity" and self.classes:
            raise InputError("A quantity has no classes. Leave out --classes or --outcome.")

    def hints(self) -> Hints:
        times = [title for title, _ in time_columns(self.time)]
        labels = [self.label, self.label.partition("=")[0]] if self.label else DEFAULT_LABELS
        reserved = frozenset(names.keys([*labels, *times]))
        others = names.keys(
            filter(None, [self.group, self.site, *self.drop, *self.keep, *self.ids])
        )
        ids = frozenset(names.keys(self.ids))
        return Hints(reserved.union(others), reserved, ids, parse_orientation(self.orientation))
