"""UCSC Xena's clinical matrices and survival tables. Its genomic matrices are plain tables."""

from itertools import compress

from oncozoo.datasets import names
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known.tcga_fields import extended, tcga_stated
from oncozoo.datasets.formats.stated import Stated

_PATIENT = "_PATIENT"
# Each endpoint's status, time and unit. Xena's names for them have changed twice.
_ENDPOINTS = [
    ("_EVENT", "_TIME_TO_EVENT", "_TIME_TO_EVENT_UNIT"),
    *((f"_{name}_IND", f"_{name}", f"_{name}_UNIT") for name in ("OS", "RFS")),
    *((name, f"{name}.time", f"{name}.unit") for name in ("OS", "RFS", "DSS", "DFI", "PFI")),
]
_BOOKKEEPING = r"_INTEGRATION|_GENOMIC_ID_.*|_cohort|sample_type_id|bcr_.*_barcode|patient_id"
_UNITS = ("days", "weeks", "months", "years")


def is_xena(grid: Grid) -> bool:
    header = grid.header or []
    return header[:1] in (["sampleID"], ["sample"]) and (
        _PATIENT in header or "vital_status.demographic" in header
    )


def state_xena(grid: Grid) -> Grid:
    """Times are in days unless a column says otherwise, and 1 is the event."""
    header = grid.header or []
    outcomes, time_units, events = set(), {}, {}
    for status, time, unit in _ENDPOINTS:
        outcomes |= {status, time, unit}.intersection(header)
        if status in header and set(grid.column(status)) <= {"", "0", "1"}:
            events[status] = "1"
        units = {x.lower() for x in grid.column(unit)} - {""} if unit in header else {"days"}
        if time in header and len(units) == 1 and units.issubset(_UNITS):
            time_units[time] = units.pop()
    is_bookkeeping = names.matches(header, _BOOKKEEPING)
    stated = Stated(
        sample=header[0],
        patient=next((title for title in (_PATIENT, "submitter_id") if title in header), ""),
        outcomes=frozenset(outcomes),
        bookkeeping=frozenset(compress(header, is_bookkeeping)),
        time_units=time_units,
        events=events,
    )
    grid.rows_hold, grid.stated = "samples", extended(tcga_stated(grid), stated)
    grid.notes.append("Xena clinical table")
    return grid
