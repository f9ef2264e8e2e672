"""Cut a cohort's pictures as a model is to learn them, and give them their annotations."""

import os
from dataclasses import replace

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import views
from oncozoo.datasets.images.annotations import annotate
from oncozoo.datasets.modalities import FeatureBags, Images


def with_pictures_cut(
    cohort: Cohort, mpp: float | None, annotations: str | os.PathLike[str] | None
) -> Cohort:
    """The cohort under `read`'s keywords of the same names."""
    views.check_mpp(mpp)
    given = {
        m: data
        for m, data in cohort.modalities.items()
        if isinstance(data, Images) and not isinstance(data, FeatureBags)
    }
    if not given:
        if mpp or annotations:
            flag = "--mpp" if mpp else "--annotations"
            raise InputError(f"{flag} is for images and slides, and there are none. Leave it out.")
        return cohort
    cut = {m: views.for_training(images, mpp) for m, images in given.items()}
    notes: list[str] = []
    if annotations:
        if cohort.outcome != "classes":
            raise InputError("--annotations needs an outcome of classes. Leave it out.")
        annotated, notes = annotate(cut, annotations)
        cut |= annotated
    for m, images in cut.items():
        if (view := views.view_of(images)) and view["cut"] == "tiles":
            scale = f"{view['mpp']:g} microns per pixel" if view["mpp"] else "their own resolution"
            notes.append(f"{m}: cut into tissue tiles of {view['side']} pixels at {scale}.")
    notes = list(dict.fromkeys([*cohort.notes, *notes]))
    return replace(cohort, modalities={**cohort.modalities, **cut}, notes=tuple(notes))
