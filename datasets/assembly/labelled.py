"""Read a labelled cohort: open, parse, find roles, join, label and audit."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.auditing import Joined, audit
from oncozoo.datasets.assembly.bags import mark_bags
from oncozoo.datasets.assembly.options import Options
from oncozoo.datasets.assembly.pooling import (
    Pools,
    name_studies,
    separate_ids,
    study_names,
    unnamed_studies,
)
from oncozoo.datasets.assembly.sources import list_sources, name_parts, open_labels, open_parts
from oncozoo.datasets.audit.features import Requests
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, shared_memory_pool
from oncozoo.datasets.genes.platforms import read_platforms
from oncozoo.datasets.images import is_level
from oncozoo.datasets.joining.identify import identify
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.join import join
from oncozoo.datasets.joining.part import Part, first_values, sheets_of
from oncozoo.datasets.joining.regions import check_one_value
from oncozoo.datasets.labelling.assign import Labelling, assign_labels, assign_sites, sample_labels
from oncozoo.datasets.labelling.columns import find_column
from oncozoo.datasets.labelling.targets import Targets, make_targets
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles.orientation import UnclearOrientationError
from oncozoo.datasets.roles.values import one_spelling
from oncozoo.datasets.words import left_out, listed

STUDY = "study"  # as --site, it makes each pooled source a site


@shared_memory_pool()
def read_sources(data: Any, **keywords: Any) -> Cohort:
    """As `datasets.read`, but for catalog names."""
    options = Options(**keywords)
    parts, labels, pools, options = _open(data, options)
    _identify(parts, labels, options)
    if options.site and not pools:
        pools = unnamed_studies(parts)
    separate_ids(pools, parts, has_labels_file=labels is not None)
    labelling = assign_labels(parts, labels, options.label, options.time, options.group)
    labelling.used += _assign_sites(parts, labels, pools, options.site)
    _check_named_columns(parts, options)
    for part in parts:
        if part.is_regions:
            check_one_value(part, labelling.used)
    samples, rows = join(parts, bool(pools) or _may_be_separate(parts, labels))
    targets = _targets(parts, samples, rows, labelling, options)
    samples, rows = samples.take(targets.kept), [index[targets.kept] for index in rows]
    requests = Requests(labelling.used, options.drop, options.keep, labelling.title)
    joined = Joined(parts, labels, samples, rows, targets, pools)
    audited = audit(joined, requests, read_platforms(options.platform))
    sites, site_notes = _sites(joined, options.site)
    credited = [part.cohort for part in parts if part.cohort]
    accounts = [sheet.account() for _, sheet in sheets_of([*parts, *filter(None, [labels])])]
    notes = [*accounts, *(note for part in parts for note in part.notes)]
    findings = [*audited.notes, *(site_notes or audited.site_notes)]
    cohort = Cohort(
        audited.modalities,
        samples.samples,
        audited.groups,
        targets.labels,
        targets.classes,
        name=" + ".join(dict.fromkeys(os.path.basename(part.name) for part in parts)),
        notes=tuple(dict.fromkeys([*notes, *labelling.notes, *targets.notes, *findings])),
        citation=" ".join(dict.fromkeys(cohort.citation for cohort in credited)),
        terms=" ".join(dict.fromkeys(cohort.terms for cohort in credited)),
        time=targets.time,
        years=options.years,
        sites=audited.sites if sites is None else sites,
        hold_out_sites=bool(options.site),
    )
    if cohort.hold_out_sites and len(set(cohort.fold_units)) < 2:
        raise InputError(
            f"--site {options.site}: all samples are of one site, or of sites that share patients, "
            "so none can be held out. Leave --site out."
        )
    return cohort if len(cohort.modalities) == len(parts) else _with_data(cohort)


def _assign_sites(
    parts: list[Part], labels: Part | None, pools: Pools, site: str | None
) -> list[str]:
    """Set the parts' sites, from a column or else from their studies, and return that column."""
    sheets = [sheet for _, sheet in sheets_of([*parts, *filter(None, [labels])])]
    has_column = bool(site) and any(sheet.find(site or "") is not None for sheet in sheets)
    if pools and not has_column and (site or STUDY).casefold() == STUDY:
        studies = next(iter(pools.values()))
        for part in parts:
            part.sites = None
        for part, name in zip(studies, study_names(studies), strict=True):
            part.sites = names.strings([name] * len(part.ids))
    elif site and (has_column or not all(part.sites is not None for part in parts)):
        return [assign_sites(parts, labels, site)]
    return []


def _sites(joined: Joined, site: str | None) -> tuple[np.ndarray | None, list[str]]:
    """The sites that --site, the studies or a cohort gave, and a note on them."""
    sites = first_values([part.sites for part in joined.parts], joined.rows)
    if (sites == "").all() and not site:
        return None, []
    sites = one_spelling(np.where(sites == "", "unknown", sites))
    held_out = " Each lies in one fold." if site else ""
    return sites, [f"Sites: {len(set(sites))} ({listed(dict.fromkeys(sites))}).{held_out}"]


def _with_data(cohort: Cohort) -> Cohort:
    """Less the samples that stood only in a table that gave nothing but labels."""
    has_data = np.any([data.present for data in cohort.modalities.values()], axis=0)
    notes = left_out(int((~has_data).sum()), "with a label but no data")
    return replace(cohort.take(np.flatnonzero(has_data)), notes=(*cohort.notes, *notes))


def _open(data: Any, options: Options) -> tuple[list[Part], Part | None, Pools, Options]:
    """The parts, the labels file, the studies to pool, and the options that name no folders."""
    fields = options.hints().fields
    labels = None if options.labels is None else open_labels(options.labels, fields)
    grid = labels.data if labels and isinstance(labels.data, Grid) else None
    label, group = (x if x and is_level(x) else None for x in (options.label, options.group))
    parts = open_parts(list_sources(data), fields, grid, (label, group))
    pools = name_studies(parts)
    name_parts(parts)
    mark_bags(parts, pools, options.bags, grid)
    if any(part.is_image_files for part in parts):
        options = replace(options, label=None) if label else options
        options = replace(options, group=None) if group else options
    return parts, labels, pools, options


def _identify(parts: list[Part], labels: Part | None, options: Options) -> None:
    hints = options.hints()
    try:
        identify(parts, labels, hints)
    except UnclearOrientationError:
        if not labels and len(parts) == 1:  # a missing label is then the fault to report
            identify(parts, None, replace(hints, orientation="samples"))
            assign_labels(parts, None, options.label, options.time, options.group)
        raise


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
    return make_targets(
        samples, labels, times, where, outcome, classes, options.fold_stages, options.one_class
    )


def _check_named_columns(parts: list[Part], options: Options) -> None:
    ready = [part.data for part in parts if isinstance(part.data, Table)]
    known = set(names.keys(name for t in ready for name in (*t.features, *t.text_features)))
    for flag, titles in (("--drop", options.drop), ("--keep", options.keep)):
        for title in titles:
            if names.key(title) not in known:
                if ready and not sheets_of(parts):
                    raise InputError(f"{flag}: there is no column {title!r}. Check its name.")
                find_column(parts, title, flag)
