"""Pool several studies of one modality, on the features that they share."""

import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.genes import match_features
from oncozoo.datasets.genes.matching import combine
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.names import strings, unique
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import counted, listed

Pools = dict[str, list[Part]]  # the parts that make each pooled modality
SHARED_FEATURES = 0.1  # of the narrower table, for unnamed tables to be taken for one modality


def name_studies(parts: list[Part]) -> Pools:
    """Give the parts that have one modality's name their own, until they are pooled."""
    by_name: Pools = defaultdict(list)
    for part in parts:
        by_name[part.modality].append(part)
    pools = {name: studies for name, studies in by_name.items() if name and len(studies) > 1}
    for name, studies in pools.items():
        for number, part in enumerate(studies, 1):
            part.modality = f"{name} {number}"
    return pools


def unnamed_studies(parts: list[Part]) -> Pools:
    """The sources, if all are unnamed tables of their own samples and the same features."""
    sheets = [p.data for p in parts if isinstance(p.data, Sheet) and not p.named_by_user]
    if len(sheets) < max(2, len(parts)):
        return {}
    for part, sheet in zip(parts[1:], sheets[1:], strict=True):
        shared = sum(map(bool, match_features(sheets[0].titles, sheet.titles)))
        overlap = len(set(part.ids.patient_keys).intersection(parts[0].ids.patient_keys))
        are_same_patients = sheet.has_ids and overlap > len(part.ids) / 2
        if are_same_patients or shared < SHARED_FEATURES * min(len(s.titles) for s in sheets):
            return {}
    return {"table": parts}


def study_names(studies: list[Part]) -> list[str]:
    """Short names that tell the studies apart: their files' stems, or else their folders'."""
    paths = [Path(part.name) for part in studies]
    for short in ([p.name.partition(".")[0] for p in paths], [p.parent.name for p in paths]):
        if len(set(short)) == len(short) and all(os.path.exists(p) for p in paths):
            return short
    return unique(part.name for part in studies)


def separate_ids(pools: Pools, parts: list[Part], has_labels_file: bool) -> None:
    """Where two studies use one ID, or have none, put each study's name before its IDs."""
    for studies in pools.values():
        samples = [sample for part in studies for sample in part.ids.samples]
        if len(set(samples)) == len(samples) and all(part.has_ids for part in studies):
            continue
        if has_labels_file or len(studies) < len(parts):
            raise InputError(
                f"{listed(part.name for part in studies)} lack sample IDs or use the same ones, so "
                "their rows cannot be joined to another table. Give each sample its own ID."
            )
        for part, study in zip(studies, study_names(studies), strict=True):
            ids = part.ids
            patients = [patient and f"{study}/{patient}" for patient in ids.patients]
            part.ids = Ids.of(strings([f"{study}/{s}" for s in ids.samples]), strings(patients))
            if isinstance(part.data, Sheet):
                part.data.has_ids = True


def pooled(name: str, studies: list[Table | Images]) -> tuple[Table | Images, str]:
    """One modality from several that have a row for every sample, and a note on it."""
    if all(isinstance(study, Images) for study in studies):
        folders = [study for study in studies if isinstance(study, Images)]
        if len({getattr(study, "features", None) for study in folders}) > 1:
            raise InputError(
                f"The sources of {name} differ in their tiles' features. Use one encoder."
            )
        by_sample = zip(*(study.pictures for study in folders), strict=True)
        bags = replace(folders[0], pictures=tuple(sum(row, ()) for row in by_sample))
        return bags, f"pooled {len(studies)} folders."
    tables = [study for study in studies if isinstance(study, Table)]
    if len(tables) < len(studies):
        raise InputError(f"{name} is given both as a table and as images. Name them differently.")
    first = tables[0]
    numbers = [match_features(first.features, table.features) for table in tables]
    texts = [match_features(first.text_features, table.text_features) for table in tables]
    shared = [
        [i for i, matches in enumerate(zip(*kind, strict=True)) if all(matches)]
        for kind in (numbers, texts)
    ]
    if not any(shared):
        raise InputError(
            f"The sources of {name} share no feature, so they cannot be pooled. If they are "
            "different kinds of data, name each, as in --data rna=FILE. For probes, give "
            "--platform."
        )
    values, text = first.values.take(shared[0], axis=1), first.text[:, shared[1]]
    for table, columns, text_columns in zip(tables[1:], numbers[1:], texts[1:], strict=True):
        rows = np.flatnonzero(table.present)
        values[rows] = combine(table.values[rows], [columns[i] for i in shared[0]])
        text[rows] = table.text[rows][:, [text_columns[i][0] for i in shared[1]]]
    features = tuple(first.features[i] for i in shared[0])
    text_features = tuple(first.text_features[i] for i in shared[1])
    count = counted(len(features) + len(text_features), "feature")
    table = replace(first, values=values, features=features, text=text, text_features=text_features)
    return table, f"pooled {len(tables)} studies, on the {count} that they share."
