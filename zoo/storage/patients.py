"""Fingerprints of a run's training patients, to recognise them in another cohort.

They hold IDs and values of single patients, so they are kept in the run folder but outside its
model.
"""

import io
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from oncozoo.datasets import Cohort, Images, Table, names
from oncozoo.datasets.genes.matching import combine, match_features
from oncozoo.oracles.storage import write_atomic
from oncozoo.storage import resemblance

FOLDER = "patients"  # one file for the run's cohort, and one for each that it was started from
BY_ID = "IDs"
MOST_COLUMNS = 512  # kept of a table; they fix a correlation to about 0.01
# IDs such as 7, S7, 7T or "Patient 007" number one laboratory's samples, as they do any other's.
_WORD = (
    r"([a-z]|row|id|no|sample|samp|specimen|patient|pat|pt|case|subject|subj|donor|participant|rep"
    r"|tumou?r|normal|control|ctrl|cancer|biopsy|lib|library|array|slide|image|img)"
)
SERIAL = rf"({_WORD}_){{0,2}}\d{{1,4}}(_({_WORD}|\d{{1,2}})){{0,2}}"


class Profiles(NamedTuple):
    """Some columns of one table, for the samples that have it."""

    features: np.ndarray
    values: np.ndarray
    rows: np.ndarray  # positions in the cohort


@dataclass(frozen=True)
class Fingerprints:
    """The IDs, images and numeric profiles of one cohort.

    Example:
        >>> from oncozoo.datasets import load
        >>> cohort = load("wdbc")
        >>> Fingerprints.of(cohort.take(np.arange(300))).matches(cohort.take(np.arange(299, 400)))
        ('values in table', array([0]))
    """

    ids: np.ndarray  # for each sample: its own, and its patient's
    pictures: np.ndarray = field(default_factory=lambda: np.array([], str))  # digests
    tables: tuple[Profiles, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort, preferred: Collection[str] = ()) -> Self:
        """The fingerprints of all samples. Of a wide table, the `preferred` features come first."""
        digests, tables = [], []
        for data in cohort.modalities.values():
            if isinstance(data, Images):
                digests += [picture.digest() for bag in data.pictures for picture in bag]
            elif (profiles := _profiles(data, set(preferred))).rows.size:
                tables.append(profiles)
        return cls(_ids(cohort), np.array(digests, str), tuple(tables))

    def matches(self, cohort: Cohort) -> tuple[str, np.ndarray]:
        """What gave the most samples away, and their positions. Genes match by any name."""
        known_keys, keys = (
            np.reshape(names.id_keys(ids.ravel().tolist()), (-1, 2))
            for ids in (self.ids, _ids(cohort))
        )
        row_of = {key: row for row, pair in enumerate(known_keys.tolist()) for key in pair}
        namesakes = np.array([[row_of.get(key, -1) for key in pair] for pair in keys.tolist()])
        is_serial = names.matches(keys.ravel().tolist(), SERIAL).reshape(-1, 2)
        evidence = {BY_ID: ((namesakes >= 0) & ~is_serial).any(axis=1)}
        namesake = np.where(namesakes[:, 0] >= 0, *namesakes.T)
        patients, digests = np.unique(known_keys[:, 1], return_inverse=True)[1], set(self.pictures)
        for m, data in cohort.modalities.items():
            if isinstance(data, Images):
                known = [any(p.digest() in digests for p in bag) for bag in data.pictures]
                evidence[f"images in {m}"] = np.array(known)
                continue
            evidence[f"values in {m}"] = by_values = np.zeros(len(cohort), bool)
            for profiles in self.tables:
                old, new = _shared_columns(profiles, data)
                if (has := np.isfinite(new).any(axis=1)).any():
                    by_values[has] |= resemblance.same_patients(
                        old, patients[profiles.rows], new[has]
                    )
                # Serial IDs count if their samples resemble their namesakes.
                if (named := has & np.isin(namesake, profiles.rows)).any():
                    rows = np.searchsorted(profiles.rows, namesake[named])
                    evidence[BY_ID] |= named & resemblance.are_alike(old, new[named], rows)
        cause = max(reversed(evidence), key=lambda name: evidence[name].sum())
        return cause, np.flatnonzero(np.any(list(evidence.values()), axis=0))

    def can_compare(self, cohort: Cohort) -> bool:
        """Whether the cohort has images, or any feature, to set beside the known patients'."""
        return any(
            bool(self.pictures.size)
            if isinstance(data, Images)
            else any(_shared_columns(profiles, data)[1].size for profiles in self.tables)
            for data in cohort.modalities.values()
        )


def write_fingerprints(folder: Path, cohorts: list[Fingerprints]) -> None:
    """Stores the fingerprints of each cohort that a run's model has learned from."""
    for number, prints in enumerate(cohorts):
        arrays = {"ids": prints.ids, "pictures": prints.pictures, "tables": len(prints.tables)}
        for i, profiles in enumerate(prints.tables):
            arrays |= {f"{name}{i}": array for name, array in profiles._asdict().items()}
        np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        write_atomic(folder / FOLDER / f"{number}.npz", buffer.getvalue())


def read_fingerprints(folder: Path) -> list[Fingerprints]:
    """What `write_fingerprints` stored in a run folder, if anything."""
    cohorts = []
    for path in sorted((folder / FOLDER).glob("*.npz")):
        with np.load(path) as arrays:
            tables = tuple(
                Profiles(*(arrays[f"{name}{i}"] for name in Profiles._fields))
                for i in range(arrays["tables"])
            )
            cohorts.append(Fingerprints(arrays["ids"], arrays["pictures"], tables))
    return cohorts


def _ids(cohort: Cohort) -> np.ndarray:
    return np.column_stack([cohort.samples, cohort.groups]).astype(str)


def _profiles(table: Table, preferred: set[str]) -> Profiles:
    """Columns that vary, drawn at random, so that a table with other genes still shares some."""
    varying = np.flatnonzero(np.fmax.reduce(table.values) > np.fmin.reduce(table.values))
    shuffled = np.random.default_rng(0).permutation(varying).tolist()
    columns = sorted(shuffled, key=lambda j: table.features[j] not in preferred)[:MOST_COLUMNS]
    values = table.values[:, columns]
    rows = np.flatnonzero(np.isfinite(values).any(axis=1))
    return Profiles(np.array([table.features[j] for j in columns], str), values[rows], rows)


def _shared_columns(profiles: Profiles, table: Table) -> tuple[np.ndarray, np.ndarray]:
    """The known values and the table's, in the features that both have."""
    new = combine(table.values, match_features(profiles.features.tolist(), table.features))
    is_shared = np.isfinite(new).any(axis=0)
    return profiles.values[:, is_shared], new[:, is_shared]
