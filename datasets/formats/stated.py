"""What a known format's specification says about a table's fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stated:
    """Fields by their exact titles. What is left empty is decided from the data, or asked.

    A field is a column where samples are in rows, and a row where they are in columns.
    """

    sample: str = ""  # holds the sample IDs
    patient: str = ""  # holds the patient IDs
    other_names: tuple[str, ...] = ()  # hold further names of the samples, such as GEO's titles
    outcomes: frozenset[str] = frozenset()  # were learned after diagnosis, so are no features
    bookkeeping: frozenset[str] = frozenset()  # describe the record, not the patient
    time_units: Mapping[str, str] = field(default_factory=dict)  # days, weeks, months or years
    events: Mapping[str, str] = field(default_factory=dict)  # a status field's value for an event
    clinical: bool | None = None  # True for facts about patients, False for a molecular matrix
