"""Find patients in the names of samples, such as P1a and P1b, or patient07_img2."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from oncozoo.datasets.audit.resemblance import Resemblance
from oncozoo.datasets.names import strings

SMALL_GROUP = 6  # a patient's samples on average, unless there is further evidence
FEWEST_LARGE_GROUPS = 6  # with fewer, large groups are batches or classes
MOST_FIELDS = 6  # that are looked at in one name
_FIELD_END = re.compile(r"(?<=[^\W_])(?=[\W_]+[^\W_])")
_FIELD = re.compile(r"[^\W_]+")
_GLUED_SUFFIX = re.compile(r"(.*\d)[^\W\d_]{1,8}\d{0,3}|(.*\d)")
_TISSUE_PREFIX = re.compile(r"[^\W\d_]+[\W_]*(.*\d.*)")
_NUMBERED_PATIENT = re.compile(
    r"(?<![^\W\d_])(?:patient|subject|subj|donor|participant|individual|pat|pt)[\W_]*(?:no|nr|id)?"
    r"[\W_]*\d+",
    re.IGNORECASE,
)


def patient_stems(
    sample_names: np.ndarray, resemblance: Resemblance, are_images: bool
) -> Iterator[np.ndarray]:
    """Each way of cutting the names that gives patients: a stem for each sample, or ""."""
    named = np.flatnonzero(sample_names != "")
    names = sample_names[named]
    seen: list[np.ndarray] = []

    def cut(stem_of: Callable[[str], str]) -> tuple[np.ndarray, np.ndarray] | None:
        stems = strings([stem_of(name) or name for name in names])
        folded = [stem.casefold() for stem in stems]
        if not 3 <= len(set(folded)) < len(folded):
            return None
        codes = pd.factorize(strings(folded), sort=True)[0]
        is_new = not any(np.array_equal(codes, other) for other in seen)
        seen.append(codes)
        return (stems, codes) if is_new else None

    def spread(stems: np.ndarray) -> np.ndarray:
        values = strings([""] * len(sample_names))
        values[named] = stems
        return values

    if cutting := cut(lambda name: ((match := _NUMBERED_PATIENT.search(name)) and match[0]) or ""):
        yield spread(cutting[0])
    fields = min(MOST_FIELDS, max((len(_FIELD.findall(name)) for name in names), default=0))
    starts = [*map(_first_fields, range(1, fields)), *[_all_but_last] * (fields > 2), _unglued]
    for cutting in filter(None, map(cut, starts)):
        if _starts_are_patients(names, *cutting, named, resemblance, are_images):
            yield spread(cutting[0])
    # Tumour_7 and Normal_7 may be one patient or two, so only their profiles can join them.
    middles = [_without_prefix, *map(_field, range(1, fields))]
    for stems, codes in filter(None, map(cut, middles)):
        if len(set(codes)) >= FEWEST_LARGE_GROUPS and resemblance.is_shown_by(
            named, codes, by_labels=False
        ):
            yield spread(stems)


def _first_fields(count: int) -> Callable[[str], str]:
    def stem_of(name: str) -> str:
        ends = [end.start() for end in _FIELD_END.finditer(name)]
        return name[: ends[count - 1]] if len(ends) >= count else ""

    return stem_of


def _all_but_last(name: str) -> str:
    return name[: max((end.start() for end in _FIELD_END.finditer(name)), default=0)]


def _unglued(name: str) -> str:
    match = _GLUED_SUFFIX.fullmatch(name)
    return (match[1] or match[2]) if match else ""


def _without_prefix(name: str) -> str:
    return match[1] if (match := _TISSUE_PREFIX.fullmatch(name)) else ""


def _field(position: int) -> Callable[[str], str]:
    return lambda name: next(iter(_FIELD.findall(name)[position:]), "")


def _starts_are_patients(
    names: np.ndarray,
    stems: np.ndarray,
    codes: np.ndarray,
    samples: np.ndarray,
    resemblance: Resemblance,
    are_images: bool,
) -> bool:
    sizes = np.bincount(codes)
    grouped = np.flatnonzero(sizes[codes] > 1)
    if sizes.max() > len(names) / 3:
        return False
    has_numbers = np.mean([any(map(str.isdigit, stems[i])) for i in grouped]) > 0.8
    is_small = len(grouped) / (sizes > 1).sum() <= SMALL_GROUP
    if not (has_numbers or (is_small and (sizes > 1).sum() >= 2 * FEWEST_LARGE_GROUPS)):
        return False  # words such as "train" or a class
    # Patients share their endings, as a, b and c. Under a year or a site, each sample has its own.
    endings = {names[i][len(stems[i]) :].casefold() for i in grouped}
    if is_small and len(endings) <= max(min(sizes.max(), 3), 0.6 * len(grouped)):
        return True
    if len(sizes) < FEWEST_LARGE_GROUPS:
        return False
    return (
        are_images
        or (len(grouped) > len(names) / 2 and resemblance.keeps_one_label(samples, codes))
        or resemblance.is_shown_by(samples, codes)
    )
