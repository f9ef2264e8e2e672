"""cBioPortal's files: clinical tables, the web page's clinical download, and matrices."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.formats.cells import text_cells
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known.tcga_fields import extended, tcga_stated
from oncozoo.datasets.formats.stated import Stated

PATIENT, SAMPLE = "PATIENT_ID", "SAMPLE_ID"
_DOWNLOAD_TITLES = {"Study ID", "Patient ID", "Sample ID"}
_FEATURE_NAMES = ("hugo_symbol", "entrez_gene_id", "composite_element_ref", "entity_stable_id")
_ANNOTATIONS = (*_FEATURE_NAMES, "name", "description", "url", "cytoband", "locus_id")
# Columns of the files that list one event to a row, and also start with a gene.
_LIST_COLUMNS = {"tumor_sample_barcode", "sample_id", "variant_classification"}
_ENDPOINTS = ("OS", "DFS", "PFS", "DSS", "RFS", "EFS")
_OLDER_EVENTS = ("DECEASED", "Recurred/Progressed")  # from before statuses began with 0: or 1:
_NO_EVENT = re.compile(r"living|alive|censor|free", re.IGNORECASE)
# Keys of the names that the web page shows.
_SHOWN_OUTCOMES = (
    r".*(survival|(disease|progress(ion)?|relapse|event)_free|vital_status).*"
    r"|last_(communication|alive)_.*|new_neoplasm_event.*|person_neoplasm.*_status"
)
_SHOWN_ONLY_THERE = r"number_of_samples_per_patient|oncotree_code|overall_survival_months"
_SHOWN_BOOKKEEPING = r"study_id|number_of_samples_per_patient|in_pancan_pathway_analysis"


def _event(statuses: np.ndarray) -> str:
    """The one status that starts with "1:", unless its words contradict that."""
    events = {value for value in statuses if value.startswith("1:") or value in _OLDER_EVENTS}
    return events.pop() if len(events) == 1 and not _NO_EVENT.search(*events) else ""


def is_clinical(grid: Grid, file_name: str) -> bool:
    header = set(grid.header or ())
    if not {PATIENT, SAMPLE} & header:
        return False
    return file_name.startswith("data_clinical") or {"OS_MONTHS", "OS_STATUS"} <= header


def state_clinical(grid: Grid) -> Grid:
    """An endpoint is a pair of columns, X_STATUS and X_MONTHS, and "1:" marks its event."""
    header = grid.header or []
    outcomes: set[str] = set()
    events: dict[str, str] = {}
    for status in (title for title in header if title.endswith("_STATUS")):
        endpoint, event = status.removesuffix("_STATUS"), _event(grid.column(status))
        if endpoint in _ENDPOINTS or (event and f"{endpoint}_MONTHS" in header):
            outcomes |= {status, f"{endpoint}_MONTHS"}.intersection(header)
            events |= {status: event} if event else {}
    stated = Stated(
        sample=SAMPLE if SAMPLE in header else PATIENT,
        patient=PATIENT if PATIENT in header else "",
        outcomes=frozenset(outcomes),
        time_units={title: "months" for title in header if title.endswith("_MONTHS")},
        events=events,
    )
    grid.rows_hold, grid.stated = "samples", extended(tcga_stated(grid), stated)
    return grid


def is_download(grid: Grid) -> bool:
    """Trials have those three columns too, so one of the page's own fields must be there."""
    if not _DOWNLOAD_TITLES.issubset(grid.header or ()):
        return False
    return bool(names.matches(grid.header_keys, _SHOWN_ONLY_THERE).any())


def state_download(grid: Grid) -> Grid:
    """The same fields as in the clinical files, under the names that the web page shows."""
    header = grid.header or []

    def titled(pattern: str) -> frozenset[str]:
        return frozenset(compress(header, names.matches(grid.header_keys, pattern)))

    outcomes = titled(_SHOWN_OUTCOMES)
    stated = Stated(
        sample="Sample ID",
        patient="Patient ID",
        outcomes=outcomes,
        bookkeeping=titled(_SHOWN_BOOKKEEPING),
        time_units=dict.fromkeys(titled("(.*_)?months(_.*)?"), "months")
        | dict.fromkeys(titled("last_(communication|alive)_.*"), "days"),
        events={title: event for title in outcomes if (event := _event(grid.column(title)))},
    )
    grid.rows_hold, grid.stated = "samples", extended(tcga_stated(grid), stated)
    grid.notes.append("cBioPortal's clinical download")
    return grid


def is_matrix(header_keys: list[str]) -> bool:
    return (
        bool(header_keys)
        and header_keys[0] in _FEATURE_NAMES
        and (_LIST_COLUMNS.isdisjoint(header_keys))
    )


def state_matrix(grid: Grid, listing: Grid | None) -> Grid:
    """Genes or other entities by samples. `listing` is the study's table of samples."""
    header, height = grid.header or [], len(grid.cells.numbers)
    known_samples = set(listing.column(listing.stated.sample)) if listing else set()
    has_words = grid.cells.word_counts(np.arange(height)) > height / 2
    # A generic assay may put columns of any name before its samples.
    first = 1
    while first < len(header) and header[first] not in known_samples:
        if grid.header_keys[first] not in _ANNOTATIONS and has_words[first] <= has_words[-1]:
            break
        first += 1
    cells = grid.cells
    if grid.header_keys[:2] == ["hugo_symbol", "entrez_gene_id"]:
        # Either may be left out, so a gene without a symbol goes by its number.
        unnamed = np.flatnonzero(cells.text(0) == "")
        if len(unnamed):
            numbers = text_cells([[number] for number in cells.text(1)[unnamed]])
            cells = cells.with_texts(unnamed, np.array([0]), numbers)
    return replace(
        grid,
        cells=cells,
        rows_hold="features",
        name_column=0,
        annotations=range(1, first),
        samples=listing,
        stated=Stated(clinical=False),
    )
