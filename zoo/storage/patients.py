"""Fingerprints of a run's training patients, to recognise them in another cohort.

They describe single patients, so they are kept in the run folder but outside its model.
"""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, spatial, stats

from oncozoo.datasets import Cohort, Images, Table
from oncozoo.oracles.storage import write_atomic

FOLDER = "patients"  # one file for the run's cohort, and one for each that it was started from
BY_ID = "IDs"
SKETCH = 128  # numbers that a wider profile is reduced to; distances then stay within a tenth
CLIP = 5.0  # deviations, so that one wild value cannot hide a match
CELLS = 2**22  # in a temporary array
CALIBRATION = 1000  # training samples that show how often a match is a coincidence
FALSE_ALARM = 1e-3  # the chance, by each test, of taking a cohort of new patients for old ones
# Such an ID numbers the rows of a file, and says nothing of who the patient is.
ROW_NUMBER = re.compile(r"(row)?\W*\d{1,4}")


class Profiles(NamedTuple):
    """The samples that have one table."""

    mean: np.ndarray
    deviation: np.ndarray
    sketches: np.ndarray
    patients: np.ndarray  # a number for each sample's


@dataclass(frozen=True)
class Fingerprints:
    """The IDs, images and numeric profiles of one cohort.

    Example:
        >>> from oncozoo.datasets import load
        >>> cohort = load("wdbc")
        >>> Fingerprints.of(cohort.take(np.arange(300))).matches(cohort.take(np.arange(299, 400)))
        ... # doctest: +ELLIPSIS
        ('...', array([0]))
    """

    ids: np.ndarray  # of samples and patients
    pictures: np.ndarray = field(default_factory=lambda: np.array([], str))  # digests
    tables: dict[str, Profiles] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """The fingerprints of all samples of a cohort."""
        patients = np.unique(cohort.groups, return_inverse=True)[1]
        digests, tables = [], {}
        for m, data in cohort.modalities.items():
            if isinstance(data, Images):
                digests += [picture.digest() for bag in data.pictures for picture in bag]
            elif (measured := _measured(data)).any():
                mean, deviation = _moments(data.values)
                sketches = _sketches(data.values, mean, deviation)[measured]
                tables[m] = Profiles(mean, deviation, sketches, patients[measured])
        return cls(np.array([*cohort.samples, *cohort.groups], str), np.array(digests, str), tables)

    def matches(self, cohort: Cohort) -> tuple[str, np.ndarray]:
        """What gave some samples away, and their positions. Its tables must have these columns."""
        ids = {name.casefold() for name in self.ids}
        ids = {name for name in ids if not ROW_NUMBER.fullmatch(name)}
        pairs = zip(cohort.samples, cohort.groups, strict=True)
        by_id = [not ids.isdisjoint(map(str.casefold, pair)) for pair in pairs]
        evidence = {BY_ID: np.flatnonzero(by_id)}
        digests = set(self.pictures)
        for m, data in cohort.modalities.items():
            if isinstance(data, Images):
                known = [any(p.digest() in digests for p in bag) for bag in data.pictures]
                evidence[f"images in {m}"] = np.flatnonzero(known)
            elif m in self.tables:
                evidence[f"values in {m}"] = _same_profiles(self.tables[m], data)
        return max(evidence.items(), key=lambda item: len(item[1]))


def write_fingerprints(folder: Path, cohorts: list[Fingerprints]) -> None:
    """Stores the fingerprints of each cohort that a run's model has learned from."""
    for number, prints in enumerate(cohorts):
        arrays = {"ids": prints.ids, "pictures": prints.pictures}
        arrays["tables"] = np.array(list(prints.tables), str)
        for i, profiles in enumerate(prints.tables.values()):
            arrays |= {f"{name}{i}": array for name, array in profiles._asdict().items()}
        np.savez(buffer := io.BytesIO(), **arrays)  # type: ignore[arg-type]
        write_atomic(folder / FOLDER / f"{number}.npz", buffer.getvalue())


def read_fingerprints(folder: Path) -> list[Fingerprints]:
    """What `write_fingerprints` stored in a run folder, if anything."""
    cohorts = []
    for path in sorted((folder / FOLDER).glob("*.npz")):
        with np.load(path) as arrays:
            tables = {
                str(m): Profiles(*(arrays[f"{name}{i}"] for name in Profiles._fields))
                for i, m in enumerate(arrays["tables"])
            }
            cohorts.append(Fingerprints(arrays["ids"], arrays["pictures"], tables))
    return cohorts


def _measured(table: Table) -> np.ndarray:
    return np.isfinite(table.values).any(axis=1)


def _chunks(count: int, cells_each: int) -> list[slice]:
    size = max(1, CELLS // cells_each)
    return [slice(start, start + size) for start in range(0, count, size)]


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean, deviation = np.zeros((2, values.shape[1]), np.float32)
    for part in _chunks(values.shape[1], len(values)):
        columns = np.ma.masked_invalid(values[:, part].astype(float))
        mean[part], deviation[part] = columns.mean(0).filled(0), columns.std(0).filled(0)
    return mean, np.where(deviation > 0, deviation, np.inf)


def _sketches(values: np.ndarray, mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Z-scores, summed with random signs into at most `SKETCH` columns."""
    columns = np.arange(len(mean))
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), len(columns))
    projection = sparse.csr_array((signs, (columns, columns % SKETCH)))
    sketches = []
    for part in _chunks(len(values), len(columns)):
        with np.errstate(invalid="ignore", over="ignore"):
            z = np.nan_to_num(np.clip((values[part] - mean) / deviation, -CLIP, CLIP))
        sketches.append(z @ projection)
    return np.concatenate(sketches)


def _nearness(known: Profiles, sketches: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """The distance to the nearest known patient over that to the second, other than `patients`."""
    ratios = []
    for part in _chunks(len(sketches), len(known.sketches)):
        distance = spatial.distance.cdist(sketches[part], known.sketches)
        distance[patients[part, None] == known.patients] = np.inf
        first, nearest = distance.min(axis=1), known.patients[distance.argmin(axis=1)]
        second = distance.min(axis=1, where=nearest[:, None] != known.patients, initial=np.inf)
        usable = np.isfinite(second) & (second > 0)
        ratios.append(np.divide(first, second, out=np.ones(len(first)), where=usable))
    return np.concatenate(ratios)


def _same_profiles(known: Profiles, table: Table) -> np.ndarray:
    """The samples that lie too near one known patient for chance.

    For a new patient, nearness to the power of the data's intrinsic dimension is uniform from 0 to
    1 (Facco, d'Errico, Rodriguez and Laio, "Estimating the intrinsic dimension of datasets by a
    minimal neighborhood information"). A few coded columns do give equal rows by chance, so there
    must also be more matches than the known patients have among themselves.
    """
    rows = np.flatnonzero(_measured(table))
    some = slice(None, None, 1 + len(known.sketches) // CALIBRATION)
    among_known = _nearness(known, known.sketches[some], known.patients[some])
    informative = among_known[(among_known > 0) & (among_known < 1)]
    if not rows.size or not informative.size:
        return rows[:0]
    # Half the estimate, because real cohorts have denser and thinner regions.
    dimension = -0.5 / np.log(informative).mean()
    limit = (FALSE_ALARM / len(rows)) ** (1 / dimension)
    sketches = _sketches(table.values, known.mean, known.deviation)[rows]
    matched = rows[_nearness(known, sketches, np.full(len(rows), -1)) < limit]
    # Where values repeat, a coincidence is possible even if the known patients show none.
    repeats = all(len(np.unique(column)) < len(column) / 2 for column in known.sketches.T)
    coincidences = np.sum(among_known < limit) + repeats
    expected = stats.betabinom(len(rows), coincidences, len(among_known)) if coincidences else None
    return matched if expected is None or len(matched) > expected.isf(FALSE_ALARM) else rows[:0]
