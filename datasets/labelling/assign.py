"""Give every part's rows their labels, times and groups."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.identify import adopt_patients
from oncozoo.datasets.joining.ids import Ids, candidates
from oncozoo.datasets.joining.join import look_up, no_shared_ids
from oncozoo.datasets.joining.part import Part, first_values, sheets_of
from oncozoo.datasets.labelling.classes import read_labels
from oncozoo.datasets.labelling.columns import default_label, find_column
from oncozoo.datasets.labelling.survival import read_events, read_years, time_columns
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.values import one_spelling
from oncozoo.datasets.words import listed


@dataclass
class Labelling:
    """Where the labels came from."""

    title: str = ""  # of the label column; "" if the parts brought their own
    used: list[str] = field(default_factory=list)  # the label, time and group columns
    notes: list[str] = field(default_factory=list)


def assign_labels(
    parts: list[Part], labels: Part | None, label: str | None, time: str | None, group: str | None
) -> Labelling:
    """Set each part's `labels`, `times` and `groups`. `labels` is the labels file."""
    tables, labelling = [labels, *parts] if labels else parts, Labelling()
    for table, _ in sheets_of(tables):
        for part in parts:
            if part is not table and part.has_ids and table.has_ids:
                adopt_patients(part, table.ids)
    by_id = all(part.has_ids for part in tables)
    if labels and by_id and not any(any(candidates(part.ids, labels.ids)) for part in parts):
        raise no_shared_ids(parts[0], labels)
    if label := label or default_label(parts, labels):
        labelling = _assign_column(parts, tables, label, time)
    if group:
        holder, sheet, column = find_column(tables, group, "--group")
        labelling.used.append(sheet.titles[column])
        for part in parts:
            part.groups = look_up(part, holder, one_spelling(sheet.text(column)))
    return labelling


def _assign_column(
    parts: list[Part], tables: list[Part], label: str, time: str | None
) -> Labelling:
    event = ""
    if time and all(sheet.find(label) is None for _, sheet in sheets_of(tables)):
        label, _, event = label.partition("=")
    first, sheet, column = find_column(tables, label, "--label")
    used = [sheet.titles[column]]
    used += [sheet.titles[find_column([first], t, "--time")[2]] for t, _ in time_columns(time)]
    # Without a labels file, each table may carry the columns. Its own rows take its own values.
    carriers = [p for p, s in sheets_of(parts) if all(s.find(title) is not None for title in used)]
    holders = carriers if tables is parts else [first]
    outcomes = {holder: _read_outcome(holder, label, event, time) for holder in holders}
    for part in parts:
        sources = sorted(holders, key=lambda holder: holder is not part)
        rows = [np.arange(len(part.ids))] * len(sources)
        part.labels = first_values([look_up(part, h, outcomes[h].labels) for h in sources], rows)
        part.times = first_values([look_up(part, h, outcomes[h].times) for h in sources], rows)
    source = f"{listed(used)} of {listed(h.name for h in holders)}" if sheet.headed else sheet.name
    statuses = dict.fromkeys(outcome.note for outcome in outcomes.values())
    note = " ".join([f"Labels: {source}.", *statuses]).strip()
    # The f0 of a labels file without a header is not the f0 of the data.
    return Labelling(used[0], used if sheet.headed or first in parts else [], [note])


class _Outcome(NamedTuple):
    labels: np.ndarray
    times: np.ndarray  # "" throughout, unless the outcome is survival
    note: str


def _read_outcome(holder: Part, label: str, event: str, time: str | None) -> _Outcome:
    _, sheet, column = find_column([holder], label, "--label")
    times, note = strings([""] * len(sheet.rows)), ""
    if time:
        labels, note = read_events(sheet, column, event)
        columns = [(find_column([holder], t, "--time")[2], unit) for t, unit in time_columns(time)]
        years = read_years(sheet, columns, labels).tolist()
        times = _one_per_id(holder, strings(["" if y != y else repr(y) for y in years]), "times")
    else:
        labels = read_labels(sheet, column)
    labels = _without_copies_on_normals(holder.ids, _one_per_id(holder, labels, "labels"))
    return _Outcome(labels, times, note)


def assign_sites(parts: list[Part], labels: Part | None, site: str) -> str:
    """Set each part's `sites` from every table that has the column, and return its title."""
    tables = [labels, *parts] if labels else parts
    _, sheet, column = find_column(tables, site, "--site")
    for holder, table in sheets_of(tables):
        if (j := table.find(site)) is not None:
            for part in parts:
                sites = look_up(part, holder, one_spelling(table.text(j)))
                part.sites = (
                    sites if part.sites is None else np.where(sites == "", part.sites, sites)
                )
    return sheet.titles[column]


def _without_copies_on_normals(ids: Ids, values: np.ndarray) -> np.ndarray:
    """Downloads copy a patient's stage and survival onto the rows of normal tissue."""
    normal = ids.normal & (ids.specimens != "") & (values != "")
    of_tumours = set(values[~ids.normal])
    are_copies = normal.any() and np.mean([value in of_tumours for value in values[normal]]) > 0.5
    return np.where(normal & are_copies, "", values)


def _one_per_id(holder: Part, values: np.ndarray, what: str) -> np.ndarray:
    """A labels file may repeat an ID, but not with another value."""
    given: dict[str, str] = {}
    for sample, value in zip(holder.ids.samples, values, strict=True):
        if sample and value and given.setdefault(sample, value).casefold() != value.casefold():
            raise InputError(
                f"{holder.name} has the duplicate sample ID {sample} with different {what}, "
                f"{given[sample]!r} and {value!r}. Keep one row for it."
            )
    return strings([given.get(sample, "") for sample in holder.ids.samples])


def sample_labels(parts: list[Part], samples: Ids, rows: list[np.ndarray]) -> np.ndarray:
    """Each joined sample's label. Its own rows outrank its patient's, and must agree."""
    own_rows = [
        np.where(
            np.append(part.ids.whole_patient, False)[index] == samples.whole_patient, index, -1
        )
        for part, index in zip(parts, rows, strict=True)
    ]
    labels = first_values([part.labels for part in parts] * 2, own_rows + rows)
    for part, index in zip(parts, own_rows, strict=True):
        in_part = first_values([part.labels], [index])
        for sample, label, other in zip(samples.samples, labels, in_part, strict=True):
            if other and other.casefold() != label.casefold():
                raise InputError(
                    f"Sample {sample} is {other!r} in {part.name} but {label!r} in another source. "
                    "Give --labels one file of labels, or different IDs to different samples."
                )
    return labels
