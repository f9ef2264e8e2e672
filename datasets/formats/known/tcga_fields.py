"""The clinical fields of TCGA and the GDC, which Xena and cBioPortal pass on under their names."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

from oncozoo.datasets import names
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.stated import Stated

# Patterns for keys. Biotab files write days_to_death as death_days_to.
_DAYS = r"days_(to|last)_.*|.*_days_to"
_DAYS_BEFORE_DIAGNOSIS = r".*(birth|(initial_pathologic|to)_diagnosis|initial_pathologic_dx).*"
_OUTCOMES = (
    r"vital_status|(year|cause)_of_death.*|.*_death_reason|lost_(to_)?follow_?up|followup_.*"
    r"|(person_neoplasm_cancer|tumor|last_known_disease)_status|progression_or_recurrence"
    r"|best_overall_response|new_(tumor|neoplasm)_event.*|.*therapy_outcome.*|treatment_outcome.*"
    r"|additional_(pharmaceutical|radiation|surgery)_.*"
)
_BOOKKEEPING = (
    r"form_completion_.*|(created|updated)_datetime|state|informed_consent_verified|consent_type"
    r"|days_to_(consent|collection|sample_procurement)|index_date|age_is_obfuscated|redaction"
    r"|(tissue_)?(pro|retro)spective_collection(_indicator)?|tissue_source_site(_code)?"
    r"|vial_number|project_code|in_pancanpathways_freeze|.*uuid|.*submitter_id|pathology_report_.*"
    r"|(case|project|demographic|diagnosis|treatment|other_patient|other_sample)_id"
)
_DEATHS = ("dead", "deceased")
_GDC_TABLES = r"cases|demographic|diagnoses|treatments|exposures|samples"


def field_keys(titles: Iterable[str]) -> list[str]:
    """Keys without the GDC's table, which it puts before a field's name, and Xena after."""
    table = re.compile(rf"^({_GDC_TABLES}|project(?=_project))_|_({_GDC_TABLES}|project)$")
    return [table.sub("", key) for key in names.keys(titles)]


def tcga_stated(grid: Grid) -> Stated:
    """What the titles of a clinical table mean in TCGA's and the GDC's dictionaries."""
    header = grid.header or []
    keys = field_keys(header)

    def titled(pattern: str) -> frozenset[str]:
        return frozenset(compress(header, names.matches(keys, pattern)))

    days, bookkeeping = titled(_DAYS), titled(_BOOKKEEPING)
    events = {}
    for title in titled("vital_status"):
        if len(deaths := {value for value in grid.column(title) if value.lower() in _DEATHS}) == 1:
            events[title] = deaths.pop()
    return Stated(
        outcomes=titled(_OUTCOMES) | (days - titled(_DAYS_BEFORE_DIAGNOSIS) - bookkeeping),
        bookkeeping=bookkeeping,
        time_units=dict.fromkeys(days, "days"),
        events=events,
        clinical=True,
    )


def extended(stated: Stated, more: Stated) -> Stated:
    """`stated` with the IDs of `more`, and with the fields of both."""
    ids = {more.sample, more.patient, *more.other_names}
    return replace(
        more,
        outcomes=stated.outcomes | more.outcomes,
        bookkeeping=(stated.bookkeeping | more.bookkeeping) - ids,
        time_units={**stated.time_units, **more.time_units},
        events={**stated.events, **more.events},
        clinical=stated.clinical,
    )
