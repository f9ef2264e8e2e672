"""The GDC's tables: clinical.tsv in its present and older forms, biotab files and sample sheets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.frames import read_frame, string_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.known.tcga_fields import extended, field_keys, tcga_stated
from oncozoo.datasets.formats.selection import Row, Selection
from oncozoo.datasets.formats.stated import Stated
from oncozoo.datasets.words import counted

_CASE_TITLES = ("cases.submitter_id", "case_submitter_id", "submitter_id")  # newest first
# Older titles do not name their table.
_TREATMENT_KEYS = (
    r"treatments?_.*|days_to_treatment.*|therapeutic_agents|initial_disease_status"
    r"|regimen_or_line_of_therapy|number_of_cycles|chemo_concurrent_to_radiation"
    r"|reason_treatment_ended|route_of_administration"
)
_LATER_TUMOURS = ("recurrence", "progression")  # values of classification_of_tumor
_BIOTAB_CODES = "CDE_ID:"
_BIOTAB_PATIENT, _BIOTAB_SAMPLE = "bcr_patient_barcode", "bcr_sample_barcode"

FILE_NAME, DATA_TYPE, CASE, SAMPLE = "File Name", "Data Type", "Case ID", "Sample ID"
FILE_FIELDS = ("File ID", FILE_NAME, "Data Category", DATA_TYPE)
_TISSUE_TITLES = ("Tissue Type", "Sample Type")  # the first has replaced the second


def is_clinical(grid: Grid) -> bool:
    """Whether it is clinical.tsv, and not a table of samples that was merged with it."""
    if not any(map(grid.title, _CASE_TITLES)):
        return False
    keys = field_keys(grid.header or ())
    has_samples = names.matches(keys, f"{names.SAMPLE}|(sample|aliquot)_submitter_id").any()
    return {"case_id", "vital_status"}.issubset(keys) and not has_samples


def _diagnosis_ranks(rows: pd.DataFrame) -> np.ndarray:
    """0 for a case's primary disease, 1 for a primary tumour, 2 if unstated, and 3 for others."""
    by_key = dict(zip(field_keys(rows.columns), rows.columns, strict=True))

    def lowered(key: str) -> pd.Series:
        return rows[by_key[key]].str.lower() if key in by_key else pd.Series("", rows.index)

    is_primary, kind = lowered("diagnosis_is_primary_disease"), lowered("classification_of_tumor")
    is_other = kind.isin(_LATER_TUMOURS) | (is_primary == "false")
    return np.select([is_primary == "true", kind == "primary", ~is_other], [0, 1, 2], 3)


def read_clinical(grid: Grid, named: frozenset[str]) -> Grid:
    """One row for each case, from its primary diagnosis.

    The file has a row for each treatment of each diagnosis, and a recurrence is a diagnosis.
    """
    rows = string_frame(grid)
    rows = rows.loc[:, ~rows.columns.duplicated()]
    case = next(filter(None, map(grid.title, _CASE_TITLES)))
    caseless, rows = int((rows[case] == "").sum()), rows[rows[case] != ""]
    ranks = pd.Series(_diagnosis_ranks(rows), rows.index)
    primary = rows[(ranks == ranks.groupby(rows[case]).transform("min")) & (ranks < 3)]
    if primary.empty:
        raise InputError(f"{grid.name} holds no primary diagnosis. Fetch the whole clinical.tsv.")
    cases = primary.drop_duplicates(case).set_index(case)
    treatments = rows.columns[names.matches(names.keys(rows.columns), _TREATMENT_KEYS)]
    for title in treatments:
        given = primary.loc[primary[title] != "", [case, title]].drop_duplicates()
        joined = given.sort_values(title).groupby(case)[title].agg(" | ".join)
        cases[title] = joined.reindex(cases.index, fill_value="")
    merged = read_frame(cases, grid.name, named)
    stated = Stated(sample=case, patient=case, outcomes=frozenset(treatments))
    merged.rows_hold, merged.stated = "samples", extended(tcga_stated(merged), stated)
    merged.notes = [
        *grid.notes,
        f"GDC clinical table of {counted(len(rows), 'row')}, as one for each case from its primary "
        "diagnosis",
    ]
    if caseless:
        merged.notes.append(f"skipped {counted(caseless, 'row')} without a case")
    if without := rows[case].nunique() - len(cases):
        merged.notes.append(f"skipped {counted(without, 'case')} without a primary diagnosis")
    return merged


def select_biotab(header: Row, first_rows: list[Row]) -> Selection | None:
    """Under a biotab file's header stand, in most, the fields' older names, and then codes."""
    for i, row in enumerate(first_rows[:2]):
        if row[0].startswith(_BIOTAB_CODES):
            return Selection(range(len(header)), header, i + 1, note="GDC biotab file")
    return None


def is_biotab(grid: Grid) -> bool:
    header = grid.header or []
    return header[:1] == ["bcr_patient_uuid"] and _BIOTAB_PATIENT in header


def state_biotab(grid: Grid) -> Grid:
    """The rows are patients, samples or, as in the drug and follow-up files, a patient's events."""
    sample = _BIOTAB_SAMPLE if _BIOTAB_SAMPLE in (grid.header or ()) else _BIOTAB_PATIENT
    is_unique = len(set(grid.column(sample))) == len(grid.cells.numbers)
    stated = Stated(
        sample if is_unique else "", _BIOTAB_PATIENT, bookkeeping=frozenset(["patient_id"])
    )
    grid.rows_hold, grid.stated = "samples", extended(tcga_stated(grid), stated)
    return grid


def is_sample_sheet(grid: Grid) -> bool:
    return all(map(grid.title, ("File ID", FILE_NAME, CASE, SAMPLE)))


def read_sample_sheet(grid: Grid, named: frozenset[str]) -> Grid:
    """One row for each file. A file from a tumour and its matched normal belongs to the tumour."""
    titles = (*FILE_FIELDS, CASE, SAMPLE, *_TISSUE_TITLES)
    rows = string_frame(grid).rename(columns={grid.title(t): t for t in titles if grid.title(t)})
    rows = rows.loc[:, ~rows.columns.duplicated()]
    tissue = next((title for title in _TISSUE_TITLES if title in rows), SAMPLE)
    of_samples = [title for title in rows.columns if title not in FILE_FIELDS]
    for i in np.flatnonzero(rows[SAMPLE].str.contains(",")).tolist():
        count = rows.at[i, SAMPLE].count(",") + 1
        tumour = np.argmin(["normal" in kind.lower() for kind in rows.at[i, tissue].split(",")])
        for title in of_samples:
            if len(values := rows.at[i, title].split(",")) == count:
                rows.at[i, title] = values[tumour].strip()
    sheet = read_frame(rows, grid.name, named)
    bookkeeping = frozenset(FILE_FIELDS) - {FILE_NAME}
    stated = Stated(SAMPLE, CASE, (FILE_NAME,), bookkeeping=bookkeeping, clinical=True)
    return replace(sheet, rows_hold="samples", stated=stated, notes=["GDC sample sheet"])
