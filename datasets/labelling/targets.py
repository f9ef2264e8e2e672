"""What is to be predicted for each joined sample, and which samples have it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.labelling.classes import choose_classes
from oncozoo.datasets.labelling.quantities import is_measurement, read_measurements
from oncozoo.datasets.labelling.survival import STATUSES
from oncozoo.datasets.words import left_out


@dataclass(frozen=True, eq=False)
class Targets:
    """The labels, classes and times of the samples that have a label, as a Cohort holds them."""

    kept: np.ndarray  # these samples' positions among all that were joined
    labels: np.ndarray
    classes: tuple[str, ...]
    time: np.ndarray | None
    notes: list[str]

    def take(self, index: np.ndarray) -> Self:
        time = None if self.time is None else self.time[index]
        return replace(self, kept=self.kept[index], labels=self.labels[index], time=time)

    @property
    def is_quantity(self) -> bool:
        return not self.classes


def make_targets(
    samples: Ids,
    labels: np.ndarray,
    times: np.ndarray | None,
    where: str,
    outcome: str | None,
    classes: Sequence[str],
    fold_stages: bool,
    one_class: bool,
) -> Targets:
    """Survival if there are times, else a quantity or classes, by `outcome` or by the labels."""
    lacking = labels == ""
    notes = [
        *left_out(int((lacking & ~samples.normal).sum()), "without a label"),
        *left_out(
            int((lacking & samples.normal).sum()),
            "of normal tissue, which a tumour's label does not fit",
        ),
    ]
    if times is not None:
        notes += left_out(int((~lacking & (times == "")).sum()), "without a time of follow-up")
        kept = np.flatnonzero(~lacking & (times != ""))
        events = (labels[kept] == STATUSES[1]).astype(int)
        if not len(kept) or not (one_class or events.any()):
            raise InputError(" ".join([f"{where} has no event among these samples.", *notes]))
        return Targets(kept, events, STATUSES, times[kept].astype(float), notes)
    if outcome == "quantity" or (not outcome and not classes and is_measurement(labels)):
        values = read_measurements(labels, samples.samples, where)
        kept = np.flatnonzero(~np.isnan(values))
        notes += left_out(int((~lacking).sum()) - len(kept), "without a number")
        return Targets(kept, values[kept], (), None, notes)
    labels, order, others = choose_classes(labels, samples.owners, classes, fold_stages, where)
    notes += others
    if len(order) < (1 if one_class else 2):
        has = f"only one class, {order[0]!r}" if order else "no label for any sample"
        advice = "Training needs at least two. To validate a model, read it with one_class=True."
        raise InputError(" ".join([f"{where} has {has}.", *notes, advice]))
    kept = np.flatnonzero(labels != "")
    return Targets(kept, np.array([order.index(x) for x in labels[kept]], int), order, None, notes)
