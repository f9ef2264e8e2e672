"""Read a labelled cohort from the user's sources."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from oncozoo.datasets import labelling, names
from oncozoo.datasets import labels as label_text
from oncozoo.datasets import orientation as orientations
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.columns import one_spelling
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.features import Choice, choose
from oncozoo.datasets.formats.grid import Grid, shared_memory_pool
from oncozoo.datasets.ids import Ids, same_sample, strings
from oncozoo.datasets.images import copies, merge_groups
from oncozoo.datasets.join import join, known_keys, patient_groups, settle
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.sheet import Sheet, make_sheet
from oncozoo.datasets.sources import (
    Part,
    catalog_cohort,
    labels_grid,
    name_parts,
    open_parts,
    pairs,
    placed,
)
from oncozoo.datasets.words import counted, left_out, listed


@shared_memory_pool()
def read(
    data: Any,
    *,
    labels: Any = None,
    label: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    orientation: str | None = None,
    time: str | None = None,
    years: float | None = None,
    classes: Sequence[str] = (),
    fold_stages: bool = False,
) -> Cohort:
    """A cohort from catalog names, files, folders or DataFrames, joined by ID.

    Args:
        data: A source, a list of sources or of (modality, source) pairs, or a mapping from
            modality to source.
        labels: A table, study folder or DataFrame with the labels, if `data` lacks them.
        label: The column of classes or, with `time`, of status. "STATUS=VALUE" names the event.
        group: A column whose equal values must share a fold. Known patients always do.
        drop: Columns to leave out.
        keep: Columns to use though they look like identifiers, outcomes or the label.
        orientation: "samples-in-rows" or "features-in-rows", for tables that do not show it.
        time: The column of follow-up time, as "COLUMN", "COLUMN:UNIT" or "FIRST,SECOND".
        years: With `time`, the classes are an event within so many years, or none.
        classes: The classes to use, in order. Samples of others are left out.
        fold_stages: Whether sub-stages such as IIIC count as their stage.

    Raises:
        InputError: The input cannot be used. The message says where, and what to do.
    """
    drop, keep, classes = (
        [x] if isinstance(x, str) else list(x or ()) for x in (drop, keep, classes)
    )
    if (
        (time is None) != (years is None)
        or (time and not label)
        or not (years is None or years > 0)
    ):
        raise InputError(
            "Survival labels need --time COLUMN, --years N above 0, and the status as --label."
        )
    sources, asked = pairs(data), orientations.parse(orientation)
    options = (label, group, drop, classes, fold_stages, labels is not None)
    alone = len(sources) == 1 and not sources[0][0] and not any(options)
    if alone and (cohort := catalog_cohort(sources[0][1])) is not None:
        return cohort

    titles = [
        label,
        (label or "").partition("=")[0],
        *(t for t, _ in labelling.time_columns(time or "")),
    ]
    targets = frozenset(names.keys(filter(None, titles if label else ["label", "class"])))
    named = targets.union(names.keys(filter(None, [group, *drop, *keep])))
    parts = open_parts(sources, named)
    name_parts(parts)
    source = None if labels is None else _labels_part(labels, named, targets, parts)
    try:
        settle(parts, named, targets, source, asked)
    except orientations.UnclearError:
        if source or len(parts) > 1:
            raise
        settle(parts, named, targets, source, "samples")  # the missing label is the real fault
        labelling.apply(parts, None, label, group, time, years)
        raise
    found = labelling.apply(parts, source, label, group, time, years)
    separate = all(part.labels is not None and set(part.labels) != {""} for part in parts)
    separate &= not source or all(isinstance(part.data, Images) for part in parts)
    samples, index = join(parts, separate)

    text = _sample_labels(parts, samples, index)
    links = [_first([p.groups for p in parts], index)] if group else []
    owners = [np.append(p.ids.patients, "")[rows] for p, rows in zip(parts, index, strict=True)]
    if source and source.has_ids:
        owners.append(np.append(source.ids.patients, "")[same_sample(samples, source.ids)])
    links += [own for own in owners if ((own != "") & (own != samples.owners)).any()]
    groups = patient_groups(samples, links) if links else samples.owners
    where = f"Column {found.title!r}" if found.title else listed(part.name for part in parts)
    text, order, counts = _classes(text, groups, classes, fold_stages, years, where)
    given = {part.cohort.classes for part in parts if part.cohort}
    if not (found.title or classes) and (own := [c for c in given if set(c) == set(order)]):
        order = own[0]
    kept = np.flatnonzero(text != "")
    codes = np.array([order.index(name) for name in text[kept]], int)

    _check_named(parts, drop, keep)
    modalities: dict[str, Table | Images] = {}
    notes, groups = [*found.notes, *counts], groups[kept]
    for part, rows in zip(parts, index, strict=True):
        if (rows[kept] < 0).all():
            raise InputError(f"No sample of {part.name} has a label. Check its IDs, or omit it.")
        modalities[part.modality], lines = _modality(part, rows[kept], codes, found, drop, keep)
        notes += lines
        if isinstance(made := modalities[part.modality], Images):
            groups = merge_groups(groups, copies(made))
    credited = [part.cohort for part in parts if part.cohort]
    cohort = Cohort(
        modalities,
        samples.samples[kept],
        groups,
        codes,
        order,
        name=" + ".join(dict.fromkeys(os.path.basename(part.name) for part in parts)),
        citation=" ".join(dict.fromkeys(own.citation for own in credited)),
        terms=" ".join(dict.fromkeys(own.terms for own in credited)),
    )
    if (np.array(index)[:, kept] >= 0).sum(axis=0).max() > 1:
        notes += _absences(cohort)
    return replace(cohort, notes=(*cohort.describe(), *dict.fromkeys(notes)))


def _labels_part(
    source: Any, named: frozenset[str], targets: frozenset[str], parts: list[Part]
) -> Part:
    grid, known = labels_grid(source, named), known_keys(parts)
    for part in parts:
        if isinstance(part.data, Grid):
            known.update(part.data.header_keys[1:])
            if part.data.cells.words(0).any() or part.data.header:
                known.update(part.data.stub_keys)
    across = targets.isdisjoint(grid.header_keys) and not targets.isdisjoint(grid.stub_keys)
    across |= grid.header is None and len(grid.stubs) == 1
    held = grid.rows_hold or ("features" if across else "samples")
    sheet = make_sheet(grid, held, targets, known, repeats=True)
    return Part("", grid.name, sheet, sheet.ids)


def _first(columns: list[np.ndarray | None], index: list[np.ndarray]) -> np.ndarray:
    """Each sample's value in the first part that gives it one."""
    values = strings([""] * len(index[0]))
    for column, rows in zip(columns, index, strict=True):
        if column is not None:
            values = np.where(values == "", np.append(column, "")[rows], values)
    return values


def _sample_labels(parts: list[Part], samples: Ids, index: list[np.ndarray]) -> np.ndarray:
    """A sample's own rows outrank its patient's, and must agree with each other."""
    own = [
        np.where(np.append(part.ids.whole_patient, False)[rows] == samples.whole_patient, rows, -1)
        for part, rows in zip(parts, index, strict=True)
    ]
    columns = [part.labels for part in parts]
    text = _first(columns * 2, own + index)
    for part, rows in zip(parts, own, strict=True):
        for sample, label, other in zip(
            samples.samples, text, _first([part.labels], [rows]), strict=True
        ):
            if other and other.casefold() != label.casefold():
                raise InputError(
                    f"Sample {sample} is {other!r} in {part.name} but {label!r} in another source. "
                    "Give --labels one file of labels, or different IDs to different samples."
                )
    return text


def _classes(
    text: np.ndarray,
    groups: np.ndarray,
    chosen: Sequence[str],
    fold_stages: bool,
    years: float | None,
    where: str,
) -> tuple[np.ndarray, tuple[str, ...], list[str]]:
    """The labels with "" for samples to leave out, the classes in order, and the counts."""
    counts = Counter(text)
    notes = [
        *left_out(counts[""], "without a label"),
        *left_out(counts[labelling.CENSORED], f"censored before {years or 0:g} years"),
        *left_out(
            counts[labelling.NORMAL], "of normal tissue, which a tumour's label does not fit"
        ),
    ]
    text = np.where(np.isin(text, [labelling.CENSORED, labelling.NORMAL]), "", text)
    text = one_spelling(label_text.fold_stages(text) if fold_stages else text)
    found = {name.casefold(): name for name in sorted(set(text) - {""})}
    if chosen:
        if unknown := [name for name in chosen if name.casefold() not in found]:
            raise InputError(
                f"{where} has no class {listed(unknown)}. Its classes: {listed(found.values())}."
            )
        order = tuple(dict.fromkeys(found[name.casefold()] for name in chosen))
        why = "of other classes"
    else:
        label_text.check_classes(text, where)
        # A class of one patient cannot be both learned and tested.
        usable = [name for name in found.values() if len(set(groups[text == name])) > 1]
        order = label_text.ordered(usable if len(usable) > 1 else list(found.values()))
        why = "of classes with a single patient"
    if others := [name for name in found.values() if name not in order]:
        outside = np.isin(text, others)
        notes += left_out(int(outside.sum()), f"{why}: {listed(others)}")
        text = np.where(outside, "", text)
    if len(order) < 2:
        has = f"only one class, {order[0]!r}" if order else "no label for any sample"
        raise InputError(" ".join([f"{where} has {has}.", *notes, "At least two are needed."]))
    return text, order, notes


def _check_named(parts: list[Part], drop: Sequence[str], keep: Sequence[str]) -> None:
    ready = [part.data for part in parts if isinstance(part.data, Table)]
    known = set(names.keys(name for t in ready for name in (*t.features, *t.text_features)))
    for option, titles in (("--drop", drop), ("--keep", keep)):
        for title in titles:
            if names.key(title) not in known:
                if ready and not labelling.sheets_of(parts):
                    raise InputError(f"{option}: there is no column {title!r}. Check its name.")
                labelling.find_column(parts, title, option)


def _modality(
    part: Part,
    rows: np.ndarray,
    codes: np.ndarray,
    found: labelling.Labelling,
    drop: Sequence[str],
    keep: Sequence[str],
) -> tuple[Table | Images, list[str]]:
    data = part.data
    if isinstance(data, Sheet):

        def columns(titles: Sequence[str]) -> list[int]:
            return [j for title in titles if (j := data.find(title)) is not None]

        choice = Choice(columns(found.used), columns(drop), columns(keep), found.title)
        table, lines = choose(data, rows, codes, choice)
        return table, [data.account(), *(f"{part.modality}: {line}" for line in lines)]
    assert not isinstance(data, Grid)
    made, notes = placed(data, rows), list(part.notes)
    if part.cohort:
        notes += [note for note in part.cohort.notes if note not in part.cohort.describe()]
    if isinstance(made, Table) and drop:
        gone = set(names.keys(drop))
        numeric, textual = (
            np.array([key not in gone for key in names.keys(own)], bool)
            for own in (made.features, made.text_features)
        )
        made = Table(
            made.values[:, numeric],
            tuple(strings(made.features)[numeric]),
            made.text[:, textual],
            tuple(strings(made.text_features)[textual]),
        )
        if count := int((~numeric).sum() + (~textual).sum()):
            notes.append(f"{part.modality}: left out {counted(count, 'column')} (by --drop).")
    return made, notes


def _absences(cohort: Cohort) -> list[str]:
    """Refuse a modality whose mere presence gives the label away; name one that a class lacks."""
    notes = []
    for name, data in cohort.modalities.items():
        share = np.bincount(cohort.labels, data.present) / np.bincount(cohort.labels)
        if lacking := [c for c, own in zip(cohort.classes, share, strict=True) if own == 0]:
            if set(share) == {0, 1}:
                raise InputError(
                    f"No sample of class {listed(lacking)} has {name}, and all others do, so its "
                    f"absence gives the label away. Leave {name} out, or add it for those samples."
                )
            notes.append(f"{name}: absent for every sample of class {listed(lacking)}.")
    return notes
