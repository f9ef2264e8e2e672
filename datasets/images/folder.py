"""A folder of images: its pictures, and the classes and patients that its layout gives."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import dicom, masks, slides
from oncozoo.datasets.images.files import (
    SUFFIXES,
    PictureFile,
    find_pictures,
    picture_of,
    visible_files,
)
from oncozoo.datasets.images.levels import Level, assign_roles, find_levels
from oncozoo.datasets.images.patients import breakhis_class, merge_groups, patient_in
from oncozoo.datasets.images.pictures import DicomFile, Still
from oncozoo.datasets.images.slides import Slide
from oncozoo.datasets.images.tiling import on_every_core
from oncozoo.datasets.modalities import Picture
from oncozoo.datasets.words import counted, listed

_NAMED_ERRORS = 5  # enough to show a pattern, and few enough to read


@dataclass(frozen=True)
class ImageFolder:
    """What `read_images` found. The fields up to `patients` have one item per picture."""

    pictures: tuple[Picture, ...]
    ids: tuple[str, ...]  # the stem, or the path inside the folder where stems repeat
    names: tuple[str, ...]
    labels: tuple[str, ...] | None  # "" for an image outside the class folders
    patients: tuple[str, ...]  # the picture's ID where nothing names its patient
    notes: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...] = ()  # for folder1, folder2, ...: each picture's folder
    question: str = ""  # what to ask for labels, where the folders do not show the classes


def is_image_source(path: str | os.PathLike[str]) -> bool:
    """Whether this is an image, a DICOM file or a slide, or a folder that holds one.

    Example:
        >>> is_image_source(__file__)
        False
    """
    return any(map(picture_of, visible_files(Path(path))))


def read_images(
    path: str | os.PathLike[str],
    label: str | None = None,
    group: str | None = None,
    *,
    mpp: float = slides.MPP,
    tile: int = slides.TILE,
) -> ImageFolder:
    """Find and check the pictures in a folder, with the classes and patients that it shows.

    Args:
        path: A folder, or one image, DICOM file or slide.
        label: The level of folders that holds the classes: "folder1" for the top, and so on.
        group: The level that holds the patients.
        mpp: Microns per pixel of the tiles that slides give.
        tile: The side of those tiles, in pixels.

    Returns:
        The pictures, less any masks. Where the folders do not show which of them are the classes,
        `labels` is None and `question` says how to name them.

    Raises:
        InputError: There is no image, or one cannot be read.

    Example:
        >>> import tempfile
        >>> from PIL import Image
        >>> with tempfile.TemporaryDirectory() as root:
        ...     for name in ("benign/case1", "malignant/case2"):
        ...         Path(root, name).mkdir(parents=True)
        ...         Image.new("RGB", (8, 8), "pink").save(Path(root, name, "field.png"))
        ...     folder = read_images(root)
        >>> folder.labels, folder.patients
        (('benign', 'malignant'), ('case1', 'case2'))
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder of images, or one image.")
    root = path if path.is_dir() else path.parent
    candidates, notes = find_pictures(list(visible_files(path)), mpp, tile)
    if not candidates:
        raise InputError(
            f"{path} holds no image. Give PNG, JPEG, BMP, TIFF, PGM, DICOM or whole-slide files."
        )
    samples, mask_notes = _without_masks({x.path.relative_to(root): x for x in candidates})
    paths, pictures = list(samples), tuple(samples.values())
    ids, levels = _ids(paths), find_levels(paths)
    stated = [patient_in(str(file)) or _header_patient(x) for file, x in samples.items()]
    roles = assign_roles(levels, stated, label, group)
    patients = _patients(stated, roles.patients, roles.patients is not None and bool(group))
    labels = roles.classes.names if roles.classes else None
    if not label and len(levels) != 1 and all(by_name := [breakhis_class(x.name) for x in paths]):
        labels = tuple(by_name)
    elif roles.classes and len(levels) > 1:
        notes.append(f"The classes are {roles.classes}.")
    if any(patients):
        origin = (
            f"Names, headers or {roles.patients.flag}" if roles.patients else "Names or headers"
        )
        notes.append(f"{origin} give {counted(len(set(patients) - {''}), 'patient')}.")
    return ImageFolder(
        pictures,
        ids,
        tuple(file.name for file in paths),
        labels,
        tuple(patient or sample for patient, sample in zip(patients, ids, strict=True)),
        (
            f"{path.name}: {counted(len(paths), 'image')}.",
            *mask_notes,
            *notes,
            *_slide_notes(pictures),
        ),
        tuple(level.names for level in levels),
        f"{path}: {roles.question}" if roles.question and labels is None else "",
    )


def _without_masks(pictures: dict[Path, PictureFile]) -> tuple[dict[Path, PictureFile], list[str]]:
    """The pictures that are samples, each checked, and a note on the others."""
    left_out = masks.named_masks(list(pictures))
    unnamed = {path: picture for path, picture in pictures.items() if path not in left_out}
    _check(list(unnamed.values()))
    stills = {path: x.summary() for path, x in unnamed.items() if isinstance(x, Still)}
    left_out |= masks.drawn_masks(stills)
    note = f"Left out {counted(len(left_out), 'mask')}: {listed(sorted(left_out), 3)}."
    samples = {path: picture for path, picture in pictures.items() if path not in left_out}
    return samples, [note] if left_out else []


def _check(pictures: Sequence[Picture]) -> None:
    """Decode every picture once, in parallel, and name those that cannot be read."""

    def fault(picture: Picture) -> str:
        try:
            picture.digest()
        except InputError as error:
            return str(error)
        return ""

    faults = list(filter(None, on_every_core(fault, pictures)))
    if faults:
        more = len(faults) - _NAMED_ERRORS
        rest = [f"{counted(more, 'more image')} cannot be read."] if more > 0 else []
        raise InputError("\n".join(faults[:_NAMED_ERRORS] + rest))


def _header_patient(picture: Picture) -> str:
    patient = ""
    if isinstance(picture, DicomFile):
        patient = dicom.patient_id(picture.path)
    elif isinstance(picture, Slide):
        patient = picture.patient_id()
    return patient_in(patient) or patient


def _patients(stated: list[str], level: Level | None, chosen: bool) -> list[str]:
    """Each picture's patient, or "". Names and headers outrank folders that the user did not name.

    One patient for all is a header that was anonymised, and then the folders know better.
    """
    if level is None:
        return stated
    if len(set(stated)) == 1:
        stated = [""] * len(stated)
    patients = [name or folder for name, folder in zip(stated, level.names, strict=True)]
    if not chosen:
        return patients
    first_in: dict[str, int] = {}
    pairs = [(first_in.setdefault(folder, i), i) for i, folder in enumerate(level.names) if folder]
    return merge_groups(patients, np.array(pairs)).tolist()


def _ids(paths: list[Path]) -> tuple[str, ...]:
    """The shortest of the stem, the path without its suffix and the path that is unique."""
    bare_paths = [x.with_suffix("") if x.suffix.lower() in SUFFIXES else x for x in paths]
    stem_counts, bare_counts = Counter(bare.name for bare in bare_paths), Counter(bare_paths)
    ids = []
    for bare, path in zip(bare_paths, paths, strict=True):
        if stem_counts[bare.name] == 1:
            ids.append(bare.name)
        else:
            ids.append((bare if bare_counts[bare] == 1 else path).as_posix())
    return tuple(ids)


def _slide_notes(pictures: Sequence[Picture]) -> Iterator[str]:
    whole = [picture for picture in pictures if isinstance(picture, Slide)]
    if unstated := [slide.name for slide in whole if slide.scanned_mpp is None]:
        yield f"{len(unstated)} slides state no resolution ({unstated[0]}); --mpp supplies it."
