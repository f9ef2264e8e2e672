"""Public cohorts by name."""

from dataclasses import replace

from oncozoo.datasets.catalog import images, tables
from oncozoo.datasets.catalog.fetch import fetch
from oncozoo.datasets.catalog.record import Record
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError

CATALOG: dict[str, Record] = {record.name: record for record in (*tables.RECORDS, *images.RECORDS)}


def load(name: str) -> Cohort:
    """A catalog cohort, from a local copy, the cache or its owner.

    Args:
        name: A key of `CATALOG`.

    Returns:
        The cohort, with its citation and terms.

    Raises:
        InputError: There is no such cohort, or a file of it cannot be had.

    Example:
        >>> load("wdbc").classes
        ('benign', 'malignant')
    """
    if name not in CATALOG:
        raise InputError(f"{name!r} is not in the catalog. Choose from: {', '.join(CATALOG)}.")
    record = CATALOG[name]
    cohort = record.build({key: fetch(source) for key, source in record.sources.items()})
    return replace(cohort, name=name, citation=record.citation, terms=record.terms)
