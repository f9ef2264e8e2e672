"""Join image files to tables: by file name or path, and by gathering a patient's files."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.joining.ids import Ids, same_sample
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.modalities import Images
from oncozoo.datasets.names import strings

_SUFFIX = re.compile(r"\.[a-z]\w{1,4}$")


def without_suffix(name: str) -> str:
    return _SUFFIX.sub("", name)


def as_picture_ids(values: np.ndarray, parts: Sequence[Part]) -> np.ndarray:
    """The values, with each file name or path of a picture replaced by that picture's ID."""
    picture_ids = {
        sample.casefold(): sample
        for part in parts
        if part.is_image_files
        for sample in part.ids.samples
    }
    if not picture_ids:
        return values

    def picture_id(value: str) -> str:
        steps = value.casefold().replace("\\", "/").split("/")
        tails = ["/".join(steps[i:]) for i in range(len(steps))]
        forms = (form for tail in tails for form in (tail, without_suffix(tail)))
        return next((picture_ids[form] for form in forms if form in picture_ids), value)

    return strings([picture_id(value) for value in values])


def gather_pictures(part: Part, others: list[Part]) -> None:
    """Make one row of the pictures that belong to one specimen or patient of another part."""
    assert isinstance(part.data, Images)
    ids = part.ids
    if {key for other in others for key in other.ids.patient_keys}.isdisjoint(ids.patient_keys):
        return
    has_own_row = np.any([same_sample(ids, other.ids) >= 0 for other in others], axis=0)
    specimens = {specimen for other in others for specimen in other.ids.specimens}
    labels = strings([""] * len(ids)) if part.labels is None else part.labels
    rows_by_sample: dict[tuple[str, str], list[int]] = {}
    for i, specimen in enumerate(ids.specimens):
        if has_own_row[i] or not ids.patients[i] or (ids.normal[i] and not specimen):
            sample = ids.samples[i]
        elif specimen and (ids.normal[i] or specimen in specimens):
            sample = specimen
        else:
            sample = ids.patients[i]
        rows_by_sample.setdefault((sample, labels[i]), []).append(i)
    samples = [sample for sample, _ in rows_by_sample]
    if mixed := [sample for sample, count in Counter(samples).items() if count > 1]:
        raise InputError(
            f"{part.name}: the images of {mixed[0]} have different labels, so they cannot join one "
            "sample of the other data. Give each sample its own ID in both."
        )
    pictures = part.data.pictures
    part.data = Images(
        tuple(tuple(p for i in rows for p in pictures[i]) for rows in rows_by_sample.values())
    )
    firsts = np.array([rows[0] for rows in rows_by_sample.values()])
    part.ids, part.is_image_files = Ids.of(strings(samples), ids.patients[firsts]), False
    part.folders = [level[firsts] for level in part.folders]
    part.labels, part.times, part.groups, part.sites = (
        None if column is None else column[firsts]
        for column in (part.labels, part.times, part.groups, part.sites)
    )
