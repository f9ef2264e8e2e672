"""Run the audit on the joined parts: screen their columns, and find their patients."""

from collections.abc import Iterator

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.audit.features import IDENTIFIERS, Requests, Screening
from oncozoo.datasets.audit.patients import Clues, Column, find_patients
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.ids import Ids, match
from oncozoo.datasets.joining.part import Part, first_values, take_rows
from oncozoo.datasets.labelling.targets import Targets
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import counted, listed

Modalities = dict[str, Table | Images]


def audit(
    parts: list[Part],
    labels: Part | None,
    samples: Ids,
    rows: list[np.ndarray],
    targets: Targets,
    requests: Requests,
) -> tuple[Modalities, np.ndarray, list[str]]:
    """The modalities without the columns that must not be features, the groups, and notes."""
    modalities: Modalities = {}
    screenings: dict[str, Screening] = {}
    notes = []
    for part, index in zip(parts, rows, strict=True):
        if (index < 0).all():
            raise InputError(f"No sample of {part.name} has a label. Check its IDs, or omit it.")
        if isinstance(part.data, Sheet):
            screening = Screening(part.data, index, targets, requests)
            others_remain = bool(modalities) or part is not parts[-1]
            if others_remain and not screening.has_features and screening.positions(requests.used):
                lines = [*screening.notes(), "no feature is left, so it gives only the labels."]
                notes += [f"{part.modality}: {line}" for line in lines]
            else:
                screenings[part.modality], modalities[part.modality] = screening, screening.table()
        elif isinstance(part.data, Table | Images):
            modalities[part.modality], dropped = _drop(take_rows(part.data, index), requests)
            notes += [f"{part.modality}: left out {dropped} (by --drop)."] if dropped else []

    sources = list(zip(parts, rows, strict=True))
    if labels:
        # Rows without IDs were paired by order.
        sources.append((labels, match(samples, labels.ids) if labels.has_ids else targets.kept))
    outcomes = np.column_stack([x for x in (targets.labels, targets.time) if x is not None])
    patients = find_patients(samples, modalities, outcomes, _clues(sources, samples, requests))
    for name, screening in screenings.items():
        codes = [c.title for c in patients.code_columns if c.source == screening.sheet.name]
        codes = [title for title in codes if not vocabulary.names_measurement(title)]
        if screening.leave(screening.positions(codes), IDENTIFIERS):
            modalities[name] = screening.table()
        notes += [f"{name}: {note}" for note in screening.notes()]
    present = np.array([data.present for data in modalities.values()])
    if present.sum(axis=0).max() > 1 and targets.classes:
        notes += _absences(modalities, targets)
    return modalities, patients.groups.names(), notes + patients.notes


def _drop(data: Table | Images, requests: Requests) -> tuple[Table | Images, str]:
    """A cohort's modality less the columns of --drop, and how many those were."""
    if isinstance(data, Images) or not requests.drop:
        return data, ""
    titles, unwanted = [*data.features, *data.text_features], set(names.keys(requests.drop))
    dropped = {t for t, key in zip(titles, names.keys(titles), strict=True) if key in unwanted}
    return data.without(dropped), counted(len(dropped), "column") if dropped else ""


def _clues(sources: list[tuple[Part, np.ndarray]], samples: Ids, requests: Requests) -> Clues:
    stated = [first_values([part.ids.patients], [rows]) for part, rows in sources]
    stated = [values for values in stated if ((values != "") & (values != samples.owners)).any()]
    stated.append(first_values([part.groups for part, _ in sources], [r for _, r in sources]))
    other_names: list[Column] = []
    columns: list[Column] = []
    for part, rows in sources:
        for title, values, is_name in _code_columns(part, requests):
            column = Column(title, part.name, first_values([values], [rows]))
            (other_names if is_name else columns).append(column)
    return Clues(stated, other_names, columns)


def _code_columns(part: Part, requests: Requests) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each column that may say something about patients, and whether it names the samples."""
    for number, level in enumerate(part.folders, 1):
        yield f"folder{number}", level, False
    if not isinstance(sheet := part.data, Sheet):
        return
    stated = sheet.grid.stated
    columns = sorted(sheet.aside) if stated.clinical is False else sheet.code_columns
    titles = [sheet.titles[j] for j in columns]
    outcomes = {
        titles[i] for i in vocabulary.outcomes(names.phrases(titles), np.zeros(len(titles), bool))
    }
    skipped = {*requests.used, *stated.outcomes, *stated.bookkeeping, *outcomes}
    name_columns = {c.title for c in part.id_columns if c.is_titled and c.is_distinct}
    for j, title in zip(columns, titles, strict=True):
        if title in skipped:
            continue
        values = sheet.text(j)
        if np.array_equal(values, part.ids.samples):
            continue
        if title in (*stated.other_names, *name_columns):
            yield title, values, True
        numbers = sheet.numbers(j)
        if sheet.word_counts[j] or not ((numbers % 1 > 0) | (numbers < 0)).any():
            yield title, values, False


def _absences(modalities: Modalities, targets: Targets) -> list[str]:
    """Refuse a modality whose mere presence gives the label away; name one that a class lacks."""
    notes = []
    sizes = np.bincount(targets.labels)
    for name, data in modalities.items():
        shares = (np.bincount(targets.labels, data.present) / np.maximum(sizes, 1))[sizes > 0]
        if lacking := [targets.classes[i] for i in np.flatnonzero(sizes)[shares == 0]]:
            if set(shares) == {0, 1}:
                raise InputError(
                    f"No sample of class {listed(lacking)} has {name}, and all others do, so its "
                    f"absence gives the label away. Leave {name} out, or add it for those samples."
                )
            notes.append(f"{name}: absent for every sample of class {listed(lacking)}.")
    return notes
