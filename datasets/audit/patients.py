"""Which samples must share a fold: all the evidence that two samples are one patient's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from oncozoo.datasets import names
from oncozoo.datasets.audit import codes
from oncozoo.datasets.audit.groups import Groups
from oncozoo.datasets.audit.profiles import profiles_of, replicates
from oncozoo.datasets.audit.resemblance import Resemblance
from oncozoo.datasets.audit.stems import patient_stems
from oncozoo.datasets.formats.barcodes import read_barcode
from oncozoo.datasets.images import copies
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.labelling.targets import Targets
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.roles import vocabulary
from oncozoo.datasets.roles.id_columns import whole_numbers
from oncozoo.datasets.roles.sheet import FEWEST_CODES
from oncozoo.datasets.words import counted, listed

# Evidence that would put more than this share of the samples in one group is not about patients.
LARGEST_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Column:
    """A column of any source, with a value or "" for each sample of the cohort."""

    title: str
    source: str
    values: np.ndarray


@dataclass(frozen=True)
class Clues:
    """What the sources say about patients, beside the samples' IDs and data."""

    stated: Sequence[np.ndarray]  # patients that a source or --group names; the last names groups
    other_names: Sequence[Column]  # of the samples, such as GEO's titles
    columns: Sequence[Column]  # text and whole numbers, of no known use


@dataclass
class Patients:
    """The groups that were found, the columns that name them, and what to tell the user."""

    groups: Groups
    samples: np.ndarray
    classes: np.ndarray | None  # each sample's, if the outcome has classes
    code_columns: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def accept(self, groups: Groups, evidence: str) -> bool:
        """Take these larger groups, unless one is too large for a patient or is a class."""
        if groups.largest > max(self.groups.largest, LARGEST_SHARE * len(self.samples), 2):
            return False
        if merged := len(self.groups) - len(groups):
            if self.classes is not None and _are_classes(groups.codes, self.classes):
                return False
            firsts = self.groups.firsts
            sizes = np.bincount(groups.codes[firsts])
            joined = [firsts[groups.codes[firsts] == c] for c in np.flatnonzero(sizes > 1)[:3]]
            examples = "; ".join(listed(self.samples[group], 3) for group in joined)
            self.notes.append(
                f"Patients: {evidence} join {merged + (sizes > 1).sum():,} samples or patients "
                f"into {counted(int((sizes > 1).sum()), 'group')}, such as {examples}."
            )
            self.groups = groups
        return True


def _are_classes(groups: np.ndarray, classes: np.ndarray) -> bool:
    """Whether most classes would have a single group, as if each class were one patient."""
    groups_per_class = np.bincount(np.unique(np.column_stack([classes, groups]), axis=0)[:, 0])
    return bool(np.median(groups_per_class[groups_per_class > 0]) < 2)


def find_patients(
    samples: Ids, modalities: Mapping[str, Table | Images], targets: Targets, clues: Clues
) -> Patients:
    """Group the samples by stated patients, then by replicates, names and repeating codes."""
    groups = Groups.of(samples.owners)
    for values in clues.stated:
        groups = groups.sharing(values)
    patients = Patients(groups, samples.samples, None if targets.is_quantity else targets.labels)
    profiles = {m: profiles_of(data) for m, data in modalities.items() if isinstance(data, Table)}
    for name, data in modalities.items():
        pairs = copies(data) if isinstance(data, Images) else replicates(profiles[name])
        kind = "copies of an image" if isinstance(data, Images) else "nearly identical profiles"
        if not patients.accept(patients.groups.joined(pairs), f"{kind} in {name}"):
            patients.notes.append(f"{name}: over a third of the samples are {kind}. Check them.")
    labels = np.column_stack([x for x in (targets.labels, targets.time) if x is not None])
    resemblance = Resemblance(labels, list(profiles.values()))
    has_barcode = np.array([read_barcode(owner) is not None for owner in samples.owners])
    are_images = not profiles
    # An image reader's patients are final; a table's may be names such as 39A and 39B.
    is_final = has_barcode | (are_images & (samples.patients != ""))
    for column in (Column("sample IDs", "", samples.owners), *clues.other_names):
        for stems in patient_stems(np.where(is_final, "", column.values), resemblance, are_images):
            patients.accept(patients.groups.sharing(stems), f"the stems of the {column.title}")
    # The finest code goes first. Otherwise a patient's age would seem to join their samples.
    for column in sorted(clues.columns, key=lambda column: -len(set(column.values))):
        if has_barcode.all() and not vocabulary.names_patient(column.title):
            continue  # a code that spans barcodes is a hospital or a batch
        if _names_patients(column, groups, patients.groups, resemblance):
            evidence = f"equal values of {column.title} in {column.source}"
            if patients.accept(patients.groups.sharing(column.values), evidence):
                patients.code_columns.append(column)
    return patients


def _names_patients(
    column: Column, stated: Groups, known: Groups, resemblance: Resemblance
) -> bool:
    """Whether the column is a code of patients, given the `stated` groups and all `known` ones."""
    keys = names.strings(names.id_keys(column.values))
    if vocabulary.names_patient(column.title):
        return 3 <= len(set(keys) - {""}) < (keys != "").sum()
    if not codes.repeats_in_groups(keys[stated.firsts]):
        return False
    samples = stated.firsts[keys[stated.firsts] != ""]
    numbers = whole_numbers(column.values[samples])
    if codes.looks_like_patients(column.title, column.values[samples], numbers):
        return True
    order = pd.factorize(keys[samples] if numbers is None else numbers, sort=True)[0]
    if len(set(order)) == len(set(known.codes[samples])) == len(known.sharing(column.values)):
        return True  # it agrees with the groups that other evidence gave
    separate = np.isin(samples, known.firsts)
    is_large = separate.sum() > codes.SMALL_GROUP * len(set(order))
    if is_large and len(set(order)) < 2 * FEWEST_CODES:
        return False  # a few hospitals or tumour types also have samples that are alike
    if (
        is_large
        and numbers is None
        and not all(any(map(str.isdigit, key)) for key in keys[samples])
    ):
        return False
    by_labels = not vocabulary.names_measurement(column.title)
    return resemblance.is_shown_by(samples[separate], order[separate], column.title, by_labels)
