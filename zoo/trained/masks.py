"""Writing each slide's tissue mask. It needs no model, and does not load TensorFlow."""

import re
from collections import Counter
from pathlib import Path

from oncozoo.datasets import Cohort, Images, InputError
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.vision import maps

_UNSAFE = re.compile(r"[^\w.\- ]|^\.")  # in a file's name


def _check_folder(folder: Path, cohort: Cohort) -> None:
    """Refuses, before any work, a folder that holds files or a cohort with nothing to map."""
    if not any(
        isinstance(data, Images) and data.present.any() for data in cohort.modalities.values()
    ):
        raise InputError("--maps needs images or slides, and there are none. Leave it out.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"--maps {folder} already holds files. Give a new folder.")


def write_masks(cohort: Cohort, folder: Path) -> None:
    """Writes NAME.tissue.png for each picture that is cut into tiles."""
    _check_folder(folder, cohort)
    folder.mkdir(parents=True, exist_ok=True)
    for (m, sample, place), name in file_stems(cohort).items():
        images = cohort.modalities[m]
        assert isinstance(images, Images)
        if isinstance(picture := images.pictures[sample][place], Tiled):
            (folder / f"{name}.tissue.png").write_bytes(maps.tissue_mask(picture))


def file_stems(cohort: Cohort) -> dict[tuple[str, int, int], str]:
    """A unique name for each picture's files, by modality, sample and place in the bag."""
    names, uses = {}, Counter[str]()
    given = {
        m: x for m, x in cohort.modalities.items() if isinstance(x, Images) and x.present.any()
    }
    for m, images in given.items():
        for sample, bag in enumerate(images.pictures):
            for place, picture in enumerate(bag):
                parts = [m] * (len(given) > 1) + [cohort.samples[sample]]
                parts += [Path(picture.name).stem] * (len(bag) > 1)
                name = _UNSAFE.sub("_", ".".join(parts))
                uses[name.casefold()] += 1
                count = uses[name.casefold()]
                names[m, sample, place] = name if count == 1 else f"{name} ({count})"
    return names
