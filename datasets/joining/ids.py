"""Who each row of a source is, and how the rows of two sources pair up."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.formats.barcodes import read_barcode
from oncozoo.datasets.names import strings


@dataclass(frozen=True, eq=False)
class Ids:
    """Who each row of a source is. All fields have one item per row."""

    samples: np.ndarray
    patients: np.ndarray  # "" where nothing says
    specimens: np.ndarray  # a barcode up to its sample type, or ""
    normal: np.ndarray  # known to be normal tissue

    @classmethod
    def of(cls, samples: np.ndarray, patients: np.ndarray | None = None) -> Self:
        """These samples with their stated patients, and with what their barcodes say."""
        patients = strings([""] * len(samples)) if patients is None else patients.copy()
        specimens, normal = strings([""] * len(samples)), np.zeros(len(samples), bool)
        for i, sample in enumerate(samples):
            if barcode := read_barcode(sample) or (patients[i] and read_barcode(patients[i])):
                patients[i], specimens[i], normal[i] = barcode
        return cls(samples, patients, specimens, normal)

    def __len__(self) -> int:
        return len(self.samples)

    def take(self, index: np.ndarray) -> Self:
        fields = (self.samples, self.patients, self.specimens, self.normal)
        return type(self)(*(field[index] for field in fields))

    def plus(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.samples, other.samples]),
            np.concatenate([self.patients, other.patients]),
            np.concatenate([self.specimens, other.specimens]),
            np.concatenate([self.normal, other.normal]),
        )

    @cached_property
    def sample_keys(self) -> list[str]:
        return names.id_keys(self.samples)

    @cached_property
    def patient_keys(self) -> list[str]:
        """A row with no known patient may itself be one."""
        return names.id_keys(self.owners)

    @property
    def owners(self) -> np.ndarray:
        """Each row's patient or, where none is known, its own ID."""
        return np.where(self.patients == "", self.samples, self.patients)

    @cached_property
    def whole_patient(self) -> np.ndarray:
        """Which rows stand for a patient, not for one of a patient's samples."""
        return strings(self.sample_keys) == strings(self.patient_keys)

    def informed_by(self, other: Self, index: np.ndarray) -> Self:
        """With the patients of the matching rows of `other`, which outrank a row's own name."""
        stated = np.append(other.patients, "")[index]
        same = strings([*other.sample_keys, None])[index] == strings(self.sample_keys)
        normal = self.normal | (np.append(other.normal, False)[index] & same)
        adopt = (stated != "") & (self.patients == "")
        return replace(self, patients=np.where(adopt, stated, self.patients), normal=normal)


def same_sample(query: Ids, target: Ids) -> np.ndarray:
    """For each query row, the target row with its ID, or -1.

    Letter case and punctuation may differ, unless they are all that tells two IDs apart.
    """
    exact = {sample: i for i, sample in reversed(list(enumerate(target.samples)))}
    if all(sample in exact for sample in query.samples):
        return np.array([exact[sample] for sample in query.samples], int)
    spellings: dict[str, set[str]] = defaultdict(set)
    for sample, key in zip(target.samples, target.sample_keys, strict=True):
        spellings[key].add(sample)
    asked = Counter(query.sample_keys)
    index = np.full(len(query), -1)
    for i, (sample, key) in enumerate(zip(query.samples, query.sample_keys, strict=True)):
        if sample in exact:
            index[i] = exact[sample]
        elif asked[key] == 1 and len(spellings.get(key, ())) == 1:
            index[i] = exact[next(iter(spellings[key]))]
    return index


def candidates(query: Ids, target: Ids) -> list[list[int]]:
    """For each query row, the target rows that may stand for it.

    First the same ID, then the same specimen, then the same patient. Normal tissue never
    pairs through its patient, and two named samples do only if the sources share no sample ID.
    """
    same = same_sample(query, target)
    if (same >= 0).all():
        return same[:, None].tolist()
    specimens: dict[str, list[int]] = defaultdict(list)
    patients: dict[str, list[int]] = defaultdict(list)
    for j in np.argsort(target.samples, kind="stable"):
        specimens[target.specimens[j]].append(j)
        if not target.normal[j]:
            patients[target.patient_keys[j]].append(j)
    share_no_sample, rows_by_query = (same < 0).all(), []
    for i, j in enumerate(same):
        specimen = query.specimens[i]
        if j >= 0:
            rows = [j]
        elif specimen and specimen in specimens:
            rows = specimens[specimen]
        elif query.normal[i]:
            rows = []
        else:
            rows = patients.get(query.patient_keys[i], [])
            if query.whole_patient[i]:  # a primary tumour comes before a recurrence or metastasis
                rows = [r for r in rows if target.specimens[r] == target.specimens[rows[0]]]
            # Another sample of the patient cannot stand for this one, if samples are matched by
            # name or both have a sample type. Only a row for the whole patient can.
            elif not share_no_sample or (specimen and rows and target.specimens[rows[0]]):
                rows = [r for r in rows if target.whole_patient[r]]
        rows_by_query.append(rows)
    return rows_by_query


def match(query: Ids, target: Ids) -> np.ndarray:
    """For each query row, the one target row that stands for it, or -1."""
    return np.array(
        [
            rows[0] if len(rows) == 1 or (rows and target.specimens[rows[0]]) else -1
            for rows in candidates(query, target)
        ],
        int,
    )
