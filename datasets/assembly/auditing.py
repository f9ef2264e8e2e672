"""Run the audit on the joined parts: screen their columns, and find their patients."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.clues import gather_clues
from oncozoo.datasets.assembly.pooling import Pools, pooled
from oncozoo.datasets.audit.features import IDENTIFIERS, Requests, Screening
from oncozoo.datasets.audit.patients import find_patients
from oncozoo.datasets.audit.sites import known_sites
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.genes.matching import by_gene
from oncozoo.datasets.genes.platforms import Platform, platform_of
from oncozoo.datasets.joining.ids import Ids, match
from oncozoo.datasets.joining.part import Part, take_rows
from oncozoo.datasets.joining.regions import region_bags
from oncozoo.datasets.labelling.targets import Targets
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import counted, listed

Modalities = dict[str, Table | Images]


@dataclass(frozen=True)
class Joined:
    """The labelled samples, with each part's row for each of them or -1."""

    parts: list[Part]
    labels: Part | None
    samples: Ids
    rows: list[np.ndarray]
    targets: Targets
    pools: Pools


@dataclass
class Audited:
    """The modalities without the columns that must not be features, and who the samples are."""

    modalities: Modalities
    groups: np.ndarray
    sites: np.ndarray | None
    notes: list[str]
    site_notes: list[str]


def audit(joined: Joined, requests: Requests, platforms: list[Platform]) -> Audited:
    """Screen each part's columns, make the modalities, and find the patients and their sites."""
    samples, targets = joined.samples, joined.targets
    screenings, notes = _screen(joined, requests)
    modalities, table_notes = _modalities(joined, screenings, requests, platforms)
    sources = list(zip(joined.parts, joined.rows, strict=True))
    if labels := joined.labels:  # rows without IDs were paired by order
        sources.append((labels, match(samples, labels.ids) if labels.has_ids else targets.kept))
    clues = gather_clues(sources, samples, requests)
    patients = find_patients(samples, modalities, targets, clues)
    codes = [c for c in patients.code_columns if not vocabulary.names_measurement(c.title)]
    left_codes = [
        screening.leave(
            screening.positions(c.title for c in codes if c.source == screening.sheet.name),
            IDENTIFIERS,
        )
        for screening in screenings.values()
    ]
    if any(left_codes):
        modalities, table_notes = _modalities(joined, screenings, requests, platforms)
    notes += [f"{part.modality}: {note}" for part, s in screenings.items() for note in s.notes()]
    present = np.array([data.present for data in modalities.values()])
    if present.sum(axis=0).max() > 1 and targets.classes:
        notes += _absences(modalities, targets)
    sites, site_notes = known_sites(samples.owners, clues.columns)
    notes += [*table_notes, *patients.notes]
    return Audited(modalities, patients.groups.names(), sites, notes, site_notes)


def _screen(joined: Joined, requests: Requests) -> tuple[dict[Part, Screening], list[str]]:
    """The screening of each sheet that gives features, and notes on those that give only labels."""
    screenings = {}
    for part, rows in zip(joined.parts, joined.rows, strict=True):
        if (rows < 0).all():
            raise InputError(f"No sample of {part.name} has a label. Check its IDs, or omit it.")
        if isinstance(part.data, Sheet):
            screenings[part] = Screening(part.data, rows, joined.targets, requests)
    bare = [p for p, s in screenings.items() if not s.has_features and s.positions(requests.used)]
    notes = []
    for part in bare if len(bare) < len(joined.parts) else ():
        lines = [*screenings.pop(part).notes(), "no feature is left, so it gives only the labels."]
        notes += [f"{part.modality}: {line}" for line in lines]
    return screenings, notes


def _modalities(
    joined: Joined, screenings: dict[Part, Screening], requests: Requests, platforms: list[Platform]
) -> tuple[Modalities, list[str]]:
    """Each part's features, with probes as genes and with studies pooled, and notes on that."""
    pool_of = {part: name for name, studies in joined.pools.items() for part in studies}
    studies: dict[str, list[Table | Images]] = defaultdict(list)
    notes, used_platforms = [], set()
    for part, rows in zip(joined.parts, joined.rows, strict=True):
        data: Table | Images
        if part in screenings and part.is_regions:
            screening = screenings[part]
            screening.leave(screening.remaining(text=True), "text, which bags do not hold")
            data = take_rows(region_bags(part, screening.remaining(text=False).tolist()), rows)
        elif part in screenings:
            data = screenings[part].table()
        elif isinstance(part.data, Table | Images):
            data, dropped = _drop(take_rows(part.data, rows), requests)
            notes += [f"{part.modality}: left out {dropped} (by --drop)."] if dropped else []
        else:
            continue
        if isinstance(data, Table) and (platform := platform_of(data.features, platforms)):
            data, note = by_gene(data, platform)
            notes.append(f"{part.modality}: {note}")
            used_platforms.add(platform.name)
        studies[pool_of.get(part, part.modality)].append(data)
    if platforms and not used_platforms:
        raise InputError(
            f"No table's features are probes of {listed(platform.name for platform in platforms)}. "
            "Give --platform the file of the data's own platform, or leave it out."
        )
    modalities = {name: each[0] for name, each in studies.items()}
    for name, each in studies.items():
        if len(each) > 1:
            modalities[name], note = pooled(name, each)
            notes.append(f"{name}: {note}")
    return modalities, notes


def _drop(data: Table | Images, requests: Requests) -> tuple[Table | Images, str]:
    """A cohort's modality less the columns of --drop, and how many those were."""
    if isinstance(data, Images) or not requests.drop:
        return data, ""
    titles, unwanted = [*data.features, *data.text_features], set(names.keys(requests.drop))
    dropped = {t for t, key in zip(titles, names.keys(titles), strict=True) if key in unwanted}
    return data.without(dropped), counted(len(dropped), "column") if dropped else ""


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
