"""Read a labelled cohort: open, parse, find roles, join, label and audit."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.auditing import audit
from oncozoo.datasets.assembly.options import Options
from oncozoo.datasets.assembly.sources import list_sources, name_parts, open_labels, open_parts
from oncozoo.datasets.audit.features import Requests
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, shared_memory_pool
from oncozoo.datasets.images import is_level
from oncozoo.datasets.joining.identify import identify
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.join import join
from oncozoo.datasets.joining.part import Part, first_values, sheets_of
from oncozoo.datasets.labelling.assign import Labelling, assign_labels, sample_labels
from oncozoo.datasets.labelling.columns import find_column
from oncozoo.datasets.labelling.targets import Targets, make_targets
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles.orientation import UnclearOrientationError
from oncozoo.datasets.words import left_out, listed


@shared_memory_pool()
def read_sources(data: Any, **keywords: Any) -> Cohort:
    """As `datasets.read`, but for catalog names."""
    options = Options(**keywords)
    parts, labels, options = _open(data, options)
    labelling = _identify_and_label(parts, labels, options)
    _check_named_columns(parts, options)
    samples, rows = join(parts, _may_be_separate(parts, labels))
    targets = _targets(parts, samples, rows, labelling, options)
    rows = [index[targets.kept] for index in rows]
    requests = Requests(labelling.used, options.drop, options.keep, labelling.title)
    samples = samples.take(targets.kept)
    modalities, groups, findings = audit(parts, labels, samples, rows, targets, requests)
    credited = [part.cohort for part in parts if part.cohort]
    accounts = [sheet.account() for _, sheet in sheets_of([*parts, *filter(None, [labels])])]
    notes = [*accounts, *(note for part in parts for note in part.notes)]
    cohort = Cohort(
        modalities,
        samples.samples,
        groups,
        targets.labels,
        targets.classes,
        name=" + ".join(dict.fromkeys(os.path.basename(part.name) for part in parts)),
        notes=tuple(dict.fromkeys([*notes, *labelling.notes, *targets.notes, *findings])),
        citation=" ".join(dict.fromkeys(cohort.citation for cohort in credited)),
        terms=" ".join(dict.fromkeys(cohort.terms for cohort in credited)),
        time=targets.time,
        years=options.years,
    )
    return cohort if len(modalities) == len(parts) else _with_data(cohort)


def _with_data(cohort: Cohort) -> Cohort:
    """Less the samples that stood only in a table that gave nothing but labels."""
    has_data = np.any([data.present for data in cohort.modalities.values()], axis=0)
    notes = left_out(int((~has_data).sum()), "with a label but no data")
    return replace(cohort.take(np.flatnonzero(has_data)), notes=(*cohort.notes, *notes))


def _open(data: Any, options: Options) -> tuple[list[Part], Part | None, Options]:
    """The parts, the labels file, and the options less those that named levels of folders."""
    fields = options.hints().fields
    labels = None if options.labels is None else open_labels(options.labels, fields)
    grid = labels.data if labels and isinstance(labels.data, Grid) else None
    label, group = (x if x and is_level(x) else None for x in (options.label, options.group))
    parts = open_parts(list_sources(data), fields, grid, (label, group))
    name_parts(parts)
    if any(part.is_image_files for part in parts):
        options = replace(options, label=None) if label else options
        options = replace(options, group=None) if group else options
    return parts, labels, options


def _identify_and_label(parts: list[Part], labels: Part | None, options: Options) -> Labelling:
    hints = options.hints()
    try:
        identify(parts, labels, hints)
    except UnclearOrientationError:
        if not labels and len(parts) == 1:  # a missing label is then the fault to report
            identify(parts, None, replace(hints, orientation="samples"))
            assign_labels(parts, None, options.label, options.time, options.group)
        raise
    return assign_labels(parts, labels, options.label, options.time, options.group)


def _may_be_separate(parts: list[Part], labels: Part | None) -> bool:
    """Sources that bring their own labels need share no patient."""
    all_labelled = all(part.labels is not None and set(part.labels) != {""} for part in parts)
    return all_labelled and (not labels or all(isinstance(part.data, Images) for part in parts))


def _targets(
    parts: list[Part], samples: Ids, rows: list[np.ndarray], labelling: Labelling, options: Options
) -> Targets:
    # Cohorts keep their own kind of outcome and order of classes, unless a column was chosen.
    cohorts = [] if labelling.title else [part.cohort for part in parts if part.cohort]
    is_survival = bool(options.time) or any(cohort.time is not None for cohort in cohorts)
    if options.years is not None and not is_survival:
        raise InputError("--years needs --time COLUMN, with the column of status as --label.")
    labels = sample_labels(parts, samples, rows)
    outcome, classes = options.outcome, options.classes
    if cohorts and not outcome:
        outcome = cohorts[0].outcome
    if cohorts and not classes and set(cohorts[0].classes) == set(labels) - {""}:
        classes = () if options.fold_stages else cohorts[0].classes
    times = first_values([part.times for part in parts], rows) if is_survival else None
    where = f"Column {labelling.title!r}" if labelling.title else listed(p.name for p in parts)
    return make_targets(samples, labels, times, where, outcome, classes, options.fold_stages)


def _check_named_columns(parts: list[Part], options: Options) -> None:
    ready = [part.data for part in parts if isinstance(part.data, Table)]
    known = set(names.keys(name for t in ready for name in (*t.features, *t.text_features)))
    for flag, titles in (("--drop", options.drop), ("--keep", options.keep)):
        for title in titles:
            if names.key(title) not in known:
                if ready and not sheets_of(parts):
                    raise InputError(f"{flag}: there is no column {title!r}. Check its name.")
                find_column(parts, title, flag)
