"""Which level of folders holds the classes, and which the patients."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.limits import MAX_CLASSES
from oncozoo.datasets.words import listed

_FLAG = re.compile(r"folder\d+", re.IGNORECASE)
# Folders that say neither class nor patient: someone's split, or a magnification.
_NEUTRAL = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)([-_ ]?set)?|\d+x", re.IGNORECASE)
_PATIENT_WORDS = frozenset(
    {"patient", "pat", "pt", "p", "case", "subject", "subj", "sub", "donor", "sample", "slide"}
)
_CLASS_WORDS = frozenset(
    {"class", "label", "grade", "stage", "type", "subtype", "score", "gleason"}
)
_SOURCE_WORDS = frozenset(
    {"site", "hospital", "centre", "center", "lab", "scanner", "batch", "cohort", "fold", "part"}
)
_MOST_NUMBERED_CLASSES = 12  # grading scales stop at about 10, so longer series are patients
_FOLDS = 5  # the default number of folds, each of which needs a group of every class


@dataclass(frozen=True)
class Level:
    """The folders at one depth."""

    flag: str  # "folder1" for the top level
    names: tuple[str, ...]  # for each picture; "" for one that lies higher up

    @cached_property
    def folders(self) -> list[str]:
        return sorted(set(self.names) - {""})

    def __str__(self) -> str:
        return f"{self.flag} ({listed(self.folders, 4)})"

    def all_named(self, words: frozenset[str]) -> bool:
        """Whether every folder has one of these words in its name."""
        return all(not words.isdisjoint(words_in(folder)) for folder in self.folders)

    def contents(self, values: Sequence[str]) -> list[set[str]]:
        """For each folder, the values that its pictures have."""
        held = defaultdict(set)
        for folder, value in zip(self.names, values, strict=True):
            held[folder].add(value)
        return [held[folder] - {""} for folder in self.folders]


@dataclass(frozen=True)
class Roles:
    """What the levels stand for."""

    classes: Level | None
    patients: Level | None
    question: str = ""  # set where there are folders, but nothing shows which are the classes


def is_level(text: str | None) -> bool:
    """Whether a --label or --group names a level of folders.

    Example:
        >>> is_level("folder2"), is_level("grade")
        (True, False)
    """
    return bool(text and _FLAG.fullmatch(text))


def words_in(name: str) -> set[str]:
    """The words of a name in lower case, split at capitals, digits and punctuation."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def find_levels(paths: Sequence[Path]) -> list[Level]:
    """The levels from the top, less splits, magnifications and those with a single name."""
    chains = ([part for part in path.parts[:-1] if not _NEUTRAL.fullmatch(part)] for path in paths)
    varied = [names for names in zip_longest(*chains, fillvalue="") if len(set(names) - {""}) > 1]
    return [Level(f"folder{depth}", names) for depth, names in enumerate(varied, 1)]


def assign_roles(
    levels: Sequence[Level], stated: Sequence[str], label: str | None, group: str | None
) -> Roles:
    """The user's levels or, failing those, the ones that the evidence leaves.

    Args:
        levels: From `find_levels`.
        stated: The patient in each picture's name or header, or "".
        label: The flag of the level of classes, if the user gave it.
        group: The flag of the level of patients, if the user gave it.
    """
    classes, patients = _chosen(levels, label, "--label"), _chosen(levels, group, "--group")
    if classes and classes is patients:
        raise InputError(f"{classes} cannot be both --label and --group. Give two levels.")
    unassigned = [level for level in levels if level is not classes and level is not patients]
    of_patients = [level for level in unassigned if _holds_patients(level, levels, stated)]
    undecided = [level for level in unassigned if level not in of_patients]
    if not classes:
        candidates = [level for level in undecided if not level.all_named(_SOURCE_WORDS)]
        if len(candidates) > 1:
            candidates = [x for x in candidates if x.all_named(_CLASS_WORDS)] or candidates
        if len(candidates or undecided) == 1:
            (classes,) = candidates or undecided
    if classes:
        # Folders under plain names may be patients too, and grouping too much costs little.
        of_patients += [x for x in undecided if x is not classes and _fills_folds(x, classes)]
    patients = patients or min(of_patients, key=levels.index, default=None)
    return Roles(classes, patients, _question(levels) if levels and not classes else "")


def _chosen(levels: Sequence[Level], flag: str | None, option: str) -> Level | None:
    if not flag:
        return None
    for level in levels:
        if level.flag == flag.lower():
            return level
    choices = f"Choose from: {'; '.join(map(str, levels))}." if levels else "The images have none."
    raise InputError(f"{option} {flag} is not a level of folders. {choices}")


def _holds_patients(level: Level, levels: Sequence[Level], stated: Sequence[str]) -> bool:
    """Whether the folders are too many for classes, or are numbered as only patients are."""
    folders = level.folders
    if len(folders) > MAX_CLASSES:
        return True
    if level.all_named(_CLASS_WORDS) or level.all_named(_SOURCE_WORDS):
        return False
    patients_held = [len(patients) for patients in level.contents(stated)]
    if max(patients_held) > 1 and len(set(stated)) > len(folders):
        return False
    numbers = {tuple(re.findall(r"\d+", folder)) for folder in folders}
    if () in numbers or len(numbers) == 1:  # one number for all is part of a name, as in p53
        return False
    if min(patients_held) == 1 or any(_PATIENT_WORDS & words_in(folder) for folder in folders):
        return True
    if all(re.search(r"\d{3}", folder) for folder in folders):  # no class needs such a number
        return True
    wordings = {frozenset(words_in(folder)) for folder in folders}
    if len(folders) > _MOST_NUMBERED_CLASSES:
        return 2 * len(wordings) <= len(folders)  # a series, such as biopsy1 to biopsy20
    # A short series must be bare codes, such as b1, b2 and m1, each under a single folder.
    above = levels[: levels.index(level)]
    if not above or any(len(word) > 2 for words in wordings for word in words):
        return False
    return all(len(parents) == 1 for parents in level.contents(above[-1].names))


def _fills_folds(level: Level, classes: Level) -> bool:
    """Whether every class spreads over enough of this level's folders to fold by them."""
    spread = map(len, classes.contents(level.names))
    return not level.all_named(_SOURCE_WORDS) and min(spread) >= _FOLDS


def _question(levels: Sequence[Level]) -> str:
    choices = " or ".join(f"--label {level}" for level in levels)
    return (
        f"The folders do not show which of them are the classes. Give {choices}, or give "
        "--labels FILE. If a level holds the patients, name it with --group."
    )
