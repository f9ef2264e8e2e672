"""Sample IDs, what they say about patients, and how rows of two sources pair up."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from oncozoo.datasets import names

# Project, site, participant and, if present, the sample type: 01 to 09 are tumours.
_TCGA = re.compile(
    r"(?:^|[^A-Z])TCGA[-._](\w\w)[-._]([A-Z0-9]{4})(?![A-Z0-9])(?:[-._](\d\d)(?:[A-Z]\b|[A-Z]_|\b))?"
)
_MSK = re.compile(r"(P[-.]\d{7})[-.]([TN])\d\d[-.]\w+", re.IGNORECASE)
_PAIRED = re.compile(r"(.*\d)[-._ ]?([abtn]|tumou?r|normal)", re.IGNORECASE)


def strings(items: object) -> np.ndarray:
    return np.array(items, object)


@dataclass(frozen=True, eq=False)
class Ids:
    """Who each row of a source is. All fields have one item per row."""

    samples: np.ndarray
    patients: np.ndarray  # "" where nothing says
    specimens: np.ndarray  # a TCGA barcode up to its sample type, or ""
    normal: np.ndarray  # known to be normal tissue

    @classmethod
    def of(cls, samples: np.ndarray, patients: np.ndarray | None = None) -> Self:
        """Read barcodes and paired names such as 12T and 12N, then add the stated patients."""
        known = strings([""] * len(samples)) if patients is None else patients.copy()
        specimens, normal = strings([""] * len(samples)), np.zeros(len(samples), bool)
        for i, sample in enumerate(samples):
            if found := _TCGA.search(sample.upper()) or _TCGA.search(known[i].upper()):
                known[i] = f"TCGA-{found[1]}-{found[2]}"
                if found[3]:
                    specimens[i], normal[i] = f"{known[i]}-{found[3]}", 10 <= int(found[3]) < 30
            elif found := _MSK.fullmatch(sample):
                known[i] = known[i] or found[1].upper().replace(".", "-")
                normal[i] = found[2] in "nN"
        own = np.where(known == "", samples, known)
        if len(set(own)) == len(own):
            pairs = {i: found for i, name in enumerate(own) if (found := _PAIRED.fullmatch(name))}
            if len(pairs) > len(own) / 2 and len({m[1] for m in pairs.values()}) < len(pairs):
                for i, found in pairs.items():
                    if not known[i].startswith("TCGA-"):
                        known[i], normal[i] = found[1], found[2][0] in "nN"
        return cls(samples, known, specimens, normal)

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
        return names.keys(self.samples)

    @cached_property
    def patient_keys(self) -> list[str]:
        """A row with no known patient may itself be one."""
        return names.keys(self.owners)

    @property
    def owners(self) -> np.ndarray:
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

    First the same ID, then the same TCGA specimen, then the same patient. Normal tissue never
    pairs through its patient, and two named samples do only if the sources share no sample ID.
    """
    same = same_sample(query, target)
    specimens: dict[str, list[int]] = defaultdict(list)
    patients: dict[str, list[int]] = defaultdict(list)
    for j in np.argsort(target.samples, kind="stable"):
        specimens[target.specimens[j]].append(j)
        if not target.normal[j]:
            patients[target.patient_keys[j]].append(j)
    unrelated, found = (same < 0).all(), []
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
            elif not unrelated or (specimen and rows and target.specimens[rows[0]]):
                rows = [r for r in rows if target.whole_patient[r]]
        found.append(rows)
    return found


def match(query: Ids, target: Ids) -> np.ndarray:
    """For each query row, the one target row that stands for it, or -1."""
    return np.array(
        [
            rows[0] if len(rows) == 1 or (rows and target.specimens[rows[0]]) else -1
            for rows in candidates(query, target)
        ],
        int,
    )
