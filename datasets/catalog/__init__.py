"""Public cohorts by name."""

from dataclasses import replace

from oncozoo.datasets.catalog import drug_response, images, prognosis, tables, tumour_types
from oncozoo.datasets.catalog.fetch import fetch
from oncozoo.datasets.catalog.record import Record
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError

CATALOG: dict[str, Record] = {
    record.name: record
    for module in (tables, tumour_types, prognosis, drug_response, images)
    for record in module.RECORDS
}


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
    paths = {key: fetch(source) for key, source in record.sources.items()}
    cohort = record.build(paths)
    notes = cohort.notes
    for path in paths.values():  # notes are stored with a run, and need not say where files lay
        notes = tuple(note.replace(str(path), path.name) for note in notes)
    return replace(cohort, name=name, notes=notes, citation=record.citation, terms=record.terms)
