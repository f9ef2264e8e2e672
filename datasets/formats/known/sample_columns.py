"""Matrices with several columns for each sample, of which one holds the measurement.

Firehose names the columns in a second header row. Affymetrix, Illumina and counting pipelines
name them in the titles, as in "S1.AVG_Signal, S1.Detection Pval", or "S1, call, S2, call".
"""

import re
from collections import defaultdict

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.numbers import is_missing, is_number
from oncozoo.datasets.formats.selection import Row, Selection
from oncozoo.datasets.words import listed

# Keys of measurements. Those that can be compared between samples come first.
_MEASUREMENTS = (
    *("avg_beta", "beta_value", "avg_signal", "signal", "value", "tpm", "fpkm", "rpkm"),
    *("scaled_estimate", "reads_per_million_mirna_mapped", "normalized_count"),
    *("raw_counts", "raw_count", "read_count", "counts", "count"),
)
_QUALITY = (
    r"(abs_)?call|detection(_?p(_?val(ue)?)?|_call)?|bead_std(err|ev)|(avg_)?nbeads|narrays"
    r"|array_stdev|m(in|ax)_signal|signal_[ab]"
)
_FIELD = "|".join([_QUALITY, *_MEASUREMENTS]).replace("_", "[ ._-]")
# pandas and R number repeated titles: call, call.1, call.2.
_FIELD_LAST = re.compile(
    rf"(?:(?P<sample>.+?)[ ._:-]+)??(?P<field>{_FIELD})(\.\d+)?", re.IGNORECASE
)
_FIELD_FIRST = re.compile(rf"(?P<field>{_FIELD})[ ._:-]+(?P<sample>.+)", re.IGNORECASE)
_FEATURE_ID = r"(.*_)?(id|ref|accession)(_.*)?|probe.*"
FEWEST_SAMPLES = 2  # fewer cannot show a pattern


def select_measurement(
    header: Row, first_rows: list[Row], name: str, named: frozenset[str], field: str
) -> Selection | None:
    """One column for each sample: that of `field`, if the user named one."""
    samples = _from_second_row(header, first_rows)
    header_rows = 1 if samples else 0
    if not (samples := samples or _from_titles(header)):
        return None
    taken = {j for columns in samples.values() for j in columns}
    annotations = [j for j in range(len(header)) if j not in taken]
    if not annotations or not named.isdisjoint(names.keys(header)):  # then samples are in rows
        return None
    chosen = _choose(samples, first_rows[header_rows:], name, field)
    titles = first_rows[0] if header_rows else header
    is_id = names.matches(names.keys(titles[j] for j in annotations), _FEATURE_ID)
    stub = annotations[is_id.argmax()]  # the first annotation, if none is an ID
    note = f"each sample's {chosen} column" if chosen else "each sample's first column"
    if others := [other for other in samples if other != chosen]:
        note += f", and not {listed(others)}"
    columns = samples[chosen]
    return Selection([stub, *columns], [titles[stub], *columns.values()], header_rows, True, note)


def _choose(samples: dict[str, dict[int, str]], rows: list[Row], name: str, field: str) -> str:
    """The field that the user names, else a known measurement, else the only one with numbers."""
    by_key = dict(zip(names.keys(samples), samples, strict=True))
    for key in [names.key(field)] if field else ["", *_MEASUREMENTS]:
        if key in by_key:
            return by_key[key]
    numeric = [
        title
        for title, columns in samples.items()
        if all(is_number(row[j]) or is_missing(row[j]) for row in rows for j in columns)
    ]
    if len(numeric) == 1 and not field:
        return numeric[0]
    raise InputError(
        f"{name} has several columns for each sample. Say which holds the values, as FILE:COLUMN, "
        f"with one of: {listed(filter(None, samples))}."
    )


def _from_second_row(header: Row, first_rows: list[Row]) -> dict[str, dict[int, str]]:
    """Each field's columns and their samples, where a second row names the fields."""
    if not first_rows or any(map(is_number, second := first_rows[0])):
        return {}
    fields: dict[str, dict[int, str]] = defaultdict(dict)
    for j, (sample, field) in enumerate(zip(header, second, strict=True)):
        if sample and not is_missing(field):
            fields[field][j] = sample
    fields = {field: columns for field, columns in fields.items() if len(columns) >= FEWEST_SAMPLES}
    samples = {sample for columns in fields.values() for sample in columns.values()}
    is_complete = all(sorted(columns.values()) == sorted(samples) for columns in fields.values())
    if not is_complete or len(samples) * len(fields) <= len(header) / 2:
        return {}
    # With one column each, the row could as well hold units or a feature, but for its first cell.
    is_header = len(fields) > 1 or names.matches(names.keys(second[:1]), names.FEATURE_AXIS)[0]
    return fields if is_header else {}


def _from_titles(header: Row) -> dict[str, dict[int, str]]:
    """The same, where the titles name the fields. A column with a bare sample name has field ""."""
    corner = names.keys(header[:1])
    if names.matches(corner, f"{names.SAMPLE}|{names.PATIENT}")[0]:
        return {}
    for pattern in (_FIELD_LAST, _FIELD_FIRST):
        # The middle of a header is past the annotations, so a large one is not searched in vain.
        middle = len(header) // 2
        if not any(map(pattern.fullmatch, header[max(middle - 10, 0) : middle + 10])):
            continue
        fields: dict[str, dict[int, str]] = defaultdict(dict)
        for j, title in enumerate(header):
            if match := pattern.fullmatch(title):
                fields[match["field"]][j] = match["sample"] or ""
        fields = {field: cells for field, cells in fields.items() if len(cells) >= FEWEST_SAMPLES}
        if fields and names.matches(names.keys(fields), _QUALITY).all():
            taken = {j for columns in fields.values() for j in columns}
            before = [j - 1 for j in sorted(taken) if j and j - 1 not in taken]
            fields[""] = {j: header[j] for j in before}
        samples = {frozenset(columns.values()) for columns in fields.values()} - {frozenset([""])}
        sizes = {len(columns) for columns in fields.values()}
        if len(fields) > 1 and len(samples) == len(sizes) == 1:
            return fields
    return {}
