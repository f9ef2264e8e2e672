"""Find the columns whose values match between two sources."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.roles.id_columns import Basis, IdColumn

# Columns that nothing calls IDs must share this much of the shorter one's values.
LEAST_SHARE = 0.5
# Two links contradict each other if they pair more than this share of rows differently.
MOST_DISAGREEMENT = 0.2


class KeyedColumn:
    """A column's values as keys of samples, and of the patients that barcodes name."""

    def __init__(self, part: Part, column: IdColumn) -> None:
        self.part, self.column = part, column
        self.samples = names.id_keys(column.values)
        self.rows = {key: row for row, key in enumerate(self.samples) if key}

    @cached_property
    def patients(self) -> set[str]:
        return set(Ids.of(np.unique(self.column.values)).patient_keys) - {""}

    @property
    def has_better_ids(self) -> bool:
        """Whether nothing calls this column IDs, and the source has another that is."""
        return not self.column.is_titled and self.part.id_columns[0].basis < Basis.PATIENT_TITLE


@dataclass(frozen=True, eq=False)
class Link:
    """A column of one source whose values stand in a column of another."""

    here: KeyedColumn
    there: KeyedColumn

    @cached_property
    def shared(self) -> float:
        """How many values both hold. A barcode that matches only by its patient counts half."""
        samples = len(self.here.rows.keys() & self.there.rows.keys())
        if samples or not (self.here.column.is_distinct or self.there.column.is_distinct):
            return samples
        return len(self.here.patients & self.there.patients) / 2

    @property
    def columns(self) -> tuple[IdColumn, IdColumn]:
        return self.here.column, self.there.column

    @property
    def may_be_chance(self) -> bool:
        """Any two columns that count rows match, whatever the rows are."""
        return all(column.counts_rows for column in self.columns)

    @property
    def weakness(self) -> tuple[int, int]:
        bases = sorted(int(column.basis) for column in self.columns)
        return bases[1], bases[0]

    def is_credible(self) -> bool:
        """Whether the shared values show that the two columns name the same things."""
        here, there = self.columns
        if Basis.ROW_NUMBERS in (here.basis, there.basis) or not self.shared:
            return False
        if here.is_titled and there.is_titled:
            return True
        if not (here.is_distinct or there.is_distinct):
            return False  # categories, such as sex, match in any two tables
        by_patient = self.here.rows.keys().isdisjoint(self.there.rows)
        fewest = min(len(self.here.rows), len(self.there.rows))
        if self.shared * (2 if by_patient else 1) < LEAST_SHARE * fewest:
            return False
        are_numbers = here.numbers is not None and there.numbers is not None
        return not (are_numbers and _is_dense(here, there)) or self._numbers_are_ids()

    def _numbers_are_ids(self) -> bool:
        """Dense numbers, such as ages and IDs from 1 to 100, overlap by chance. More is needed."""
        here, there = self.columns
        if self.may_be_chance and (self.here.has_better_ids or self.there.has_better_ids):
            return False
        if self.may_be_chance and _is_rising(here) and _is_rising(there):
            return False
        is_header = here.position is None or there.position is None
        same_values = self.here.rows.keys() == self.there.rows.keys()
        return names.key(here.title) == names.key(there.title) or (is_header and same_values)

    def contradicts(self, other: "Link") -> bool:
        """Whether the two pair the rows of the same two sources differently."""
        if other.there.part is not self.there.part:
            return False
        if not all(column.is_distinct for column in (*self.columns, *other.columns)):
            return False
        first, second = (
            np.array([link.there.rows.get(key, -1) for key in link.here.samples])
            for link in (self, other)
        )
        paired = (first >= 0) & (second >= 0)
        return bool(paired.any() and (first != second)[paired].mean() > MOST_DISAGREEMENT)


def _is_dense(*columns: IdColumn) -> bool:
    """Whether any of these columns of whole numbers fills a tenth of its range or more."""
    return any(np.ptp(c.numbers) < 10 * len(c.values) for c in columns if c.numbers is not None)


def _is_rising(column: IdColumn) -> bool:
    return column.numbers is not None and bool((np.diff(column.numbers) > 0).all())


def best_link(here: Sequence[KeyedColumn], there: Sequence[KeyedColumn]) -> Link | None:
    """The pair of columns that best joins one source to any of the others.

    Raises:
        InputError: Two pairs are equally well attested, and join the rows differently.
    """
    links = [link for a in here for b in there if (link := Link(a, b)).is_credible()]
    links = [link for link in links if not link.may_be_chance] or links
    if not links:
        return None
    most = max(link.shared for link in links)
    # A column that names each sample outranks one that names their patients.
    links = [link for link in links if link.shared > 0.6 * most]
    best = min(links, key=lambda link: (link.weakness, -link.shared))
    for rival in links:
        as_good = rival.weakness == best.weakness or not all(c.is_titled for c in best.columns)
        if as_good and best.contradicts(rival):
            raise _contradiction(best, rival)
    return best


def _contradiction(first: Link, second: Link) -> InputError:
    choices = [
        " ".join(dict.fromkeys(f"--ids {shlex.quote(c.title)}" for c in link.columns if c.title))
        for link in (first, second)
    ]
    return InputError(
        f"{first.here.part.name} and {first.there.part.name} can be joined in two ways that pair "
        f"their rows differently. Name the sample IDs, with {choices[0]} or with {choices[1]}."
    )
