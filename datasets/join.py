"""Line up the parts' rows as samples, by ID."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.ids import Ids, candidates, match, same_sample, strings
from oncozoo.datasets.modalities import Images
from oncozoo.datasets.orientation import UnclearError, rows_hold
from oncozoo.datasets.sheet import Sheet, make_sheet
from oncozoo.datasets.sources import Part
from oncozoo.datasets.words import listed


def known_keys(parts: Collection[Part]) -> set[str]:
    """Every name under which these parts know a sample or a patient."""
    known: set[str] = set()
    for part in parts:
        if part.has_ids:
            known.update(part.ids.sample_keys, part.ids.patient_keys)
            known.update(names.keys(() if part.files is None else part.files))
    return known


def settle(
    parts: list[Part],
    columns: frozenset[str],
    not_ids: frozenset[str],
    labels: Part | None,
    asked: RowsHold | None,
) -> None:
    """Turn each grid into a sheet. Tables that are clear go first, and lend their IDs."""
    waiting = [part for part in parts if isinstance(part.data, Grid)]
    others = [*parts, labels] if labels else parts
    count = len(labels.ids) if labels and not labels.has_ids else None
    for last in (False, True):
        for part in waiting:
            if not isinstance(grid := part.data, Grid):
                continue
            known = known_keys(others)
            try:
                held = rows_hold(grid, columns, known, count, asked)
            except UnclearError:
                if last:
                    raise
                continue
            sheet = part.data = make_sheet(grid, held, not_ids, known)
            part.ids = sheet.ids


def unshared(first: Part, second: Part) -> InputError:
    return InputError(
        f"{first.name} and {second.name} share no sample or patient ID. The first has "
        f"{listed(first.ids.samples, 3)}; the second has {listed(second.ids.samples, 3)}. "
        "Use the same IDs in both."
    )


def by_order(first: Part, second: Part) -> np.ndarray:
    """Row for row, which is allowed only where neither has IDs, or the format says so."""
    positional = isinstance(second.data, Sheet) and second.data.grid.by_position
    if first.has_ids != second.has_ids and not positional:
        named, bare = (first, second) if first.has_ids else (second, first)
        raise InputError(
            f"{bare.name} has no sample IDs, but {named.name} has, and row order is not trusted. "
            "Add a column named sample."
        )
    if len(first.ids) != len(second.ids):
        raise InputError(
            f"{first.name} has {len(first.ids)} samples and {second.name} has {len(second.ids)}, "
            "with no IDs to join them by. Add a column named sample to each."
        )
    return np.arange(len(first.ids))


def name_pictures(part: Part, other: Ids) -> None:
    """Where `other` knows pictures by file name, or by the start of it, tell them their IDs."""
    if part.files is None:
        return
    known = dict(zip(other.patient_keys, other.owners, strict=True))
    known |= dict(zip(other.sample_keys, other.owners, strict=True))
    patients = part.ids.patients.copy()
    for i, key in enumerate(part.ids.sample_keys):
        if not patients[i] and key not in known:
            starts = [key[: found.start()] for found in re.finditer("_", key)]
            patients[i] = next((known[s] for s in reversed(starts) if s in known), "")
    part.ids = replace(part.ids, patients=patients)


def without_suffixes(ids: Ids, parts: Collection[Part]) -> Ids:
    """IDs that are pictures' file names or paths, rewritten as those pictures' own IDs."""
    own: dict[str, str] = {}
    for part in parts:
        for sample in () if part.files is None else part.ids.samples:
            own[sample.casefold()] = sample
    if not own:
        return ids

    def picture(name: str) -> str:
        steps = name.casefold().replace("\\", "/").split("/")
        tails = ["/".join(steps[i:]) for i in range(len(steps))]
        forms = (form for tail in tails for form in (tail, re.sub(r"\.[a-z]\w{1,4}$", "", tail)))
        return next((own[form] for form in forms if form in own), name)

    return replace(ids, samples=strings([picture(name) for name in ids.samples]))


def look_up(part: Part, source: Part, values: np.ndarray) -> np.ndarray:
    """The value that `source` gives each of the part's rows; "" if none, or several."""
    if part is source:
        return values
    if not (part.has_ids and source.has_ids):
        return values[by_order(part, source)]
    found = [set(values[rows]) - {""} for rows in candidates(part.ids, source.ids)]
    return strings([own.pop() if len(own) == 1 else "" for own in found])


def _bundle(part: Part, others: list[Part]) -> None:
    """Gather pictures that belong to one specimen or patient of another part into one row."""
    assert isinstance(part.data, Images)
    ids = part.ids
    alone = np.zeros(len(ids), bool)
    for other in others:
        alone |= same_sample(ids, other.ids) >= 0
    specimens = {s for other in others for s in other.ids.specimens}
    patients = {key for other in others for key in other.ids.patient_keys}
    if patients.isdisjoint(ids.patient_keys):
        return
    labels = strings([""] * len(ids)) if part.labels is None else part.labels
    bundles: dict[tuple[str, str], list[int]] = {}
    for i, specimen in enumerate(ids.specimens):
        if alone[i] or not ids.patients[i] or (ids.normal[i] and not specimen):
            name = ids.samples[i]
        elif specimen and (ids.normal[i] or specimen in specimens):
            name = specimen
        else:
            name = ids.patients[i]
        bundles.setdefault((name, labels[i]), []).append(i)
    firsts = np.array([rows[0] for rows in bundles.values()])
    samples = [name for name, _ in bundles]
    if len(set(samples)) < len(samples):
        mixed = next(name for name in samples if samples.count(name) > 1)
        raise InputError(
            f"{part.name}: the images of {mixed} have different labels, so they cannot join one "
            "sample of the other data. Give each sample its own ID in both."
        )
    pictures = part.data.pictures
    part.data = Images(
        tuple(tuple(p for i in rows for p in pictures[i]) for rows in bundles.values())
    )
    part.ids, part.files = Ids.of(strings(samples), ids.patients[firsts]), None
    part.labels = None if part.labels is None else part.labels[firsts]
    part.groups = None if part.groups is None else part.groups[firsts]


def join(parts: list[Part], separate: bool) -> tuple[Ids, list[np.ndarray]]:
    """The samples, and each part's row for each of them, or -1.

    Samples come from the most finely named source; a patient's row serves all of that patient's
    tumour samples. With `separate`, sources may have no patient in common.
    """
    if (cohort := parts[0].cohort) is not None and all(part.cohort is cohort for part in parts):
        # They are in line already, and two samples of one patient must stay two.
        whole = Ids.of(cohort.samples, cohort.groups)
        place = {sample: i for i, sample in enumerate(cohort.samples)}
        index = [np.full(len(cohort), -1) for _ in parts]
        for part, places in zip(parts, index, strict=True):
            places[[place[sample] for sample in part.ids.samples]] = np.arange(len(part.ids))
        return whole, index
    if not all(part.has_ids for part in parts):
        return parts[0].ids, [
            by_order(parts[0], part) if i else np.arange(len(part.ids))
            for i, part in enumerate(parts)
        ]
    for part in parts:
        others = [other for other in parts if other is not part]
        for other in others:
            name_pictures(part, other.ids)
            part.ids = part.ids.informed_by(other.ids, same_sample(part.ids, other.ids))
    for part in parts:
        if isinstance(part.data, Images) and len(parts) > 1:
            _bundle(part, [other for other in parts if other is not part])
    order = sorted(parts, key=lambda part: part.ids.whole_patient.mean() > 0.5)
    samples, rows = order[0].ids, {order[0]: np.arange(len(order[0].ids))}
    for part in order[1:]:
        found = match(samples, part.ids)
        new = np.setdiff1d(np.arange(len(part.ids)), found)
        # A second aliquot of a specimen that is already a sample adds nothing.
        twins = set(part.ids.specimens[found[found >= 0]]) - {""}
        new = new[[specimen not in twins for specimen in part.ids.specimens[new]]] if twins else new
        samples, rows[part] = samples.plus(part.ids.take(new)), np.concatenate([found, new])
    index = [np.pad(rows[p], (0, len(samples) - len(rows[p])), constant_values=-1) for p in parts]
    present = np.array(index) >= 0
    for part, own in zip(parts, present, strict=True):
        if len(parts) > 1 and not separate and (present[:, own].sum(axis=0) == 1).all():
            raise unshared(part, next(other for other in parts if other is not part))
    return samples, index


def patient_groups(samples: Ids, links: list[np.ndarray]) -> np.ndarray:
    """Each sample's group: samples that share a patient, or a value in any of `links`, share one.

    A group takes its name from the first link that names it, else from its patient.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    columns = [*links, samples.owners]
    nodes: dict[tuple[int, str], int] = {}
    edges = [
        (i, len(samples) + nodes.setdefault((kind, value), len(nodes)))
        for kind, column in enumerate(columns)
        for i, value in enumerate(column)
        if value
    ]
    size = len(samples) + len(nodes)
    graph = coo_array((np.ones(len(edges)), tuple(np.array(edges).T)), shape=(size, size))
    component = connected_components(graph, directed=False)[1]
    titles: dict[int, str] = {}
    for (_, value), node in nodes.items():
        titles.setdefault(component[len(samples) + node], value)
    titles = dict(zip(titles, names.unique(titles.values()), strict=True))
    return strings([titles[own] for own in component[: len(samples)]])
