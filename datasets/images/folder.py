"""A folder of images: its pictures, and the classes and patients that its layout gives."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import dicom, slides
from oncozoo.datasets.images.patients import BREAKHIS, patient_in
from oncozoo.datasets.images.pictures import DicomFile, ImageFile, reading
from oncozoo.datasets.images.slides import Slide
from oncozoo.datasets.modalities import Picture

_PLAIN = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}
_DICOM = {".dcm", ".dicom"}
_UNREAD = {".gif", ".webp", ".heic", ".avif", ".jp2", ".czi", ".nii"}
# Folders that say neither class nor patient: someone's split, or a magnification.
_NEUTRAL = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)([-_ ]?set)?|\d+x", re.IGNORECASE)
_NAMED_ERRORS = 5


@dataclass(frozen=True)
class ImageFolder:
    """One item per picture in each field but `notes`."""

    pictures: tuple[Picture, ...]
    ids: tuple[str, ...]  # the stem, or the path inside the folder where stems repeat
    names: tuple[str, ...]
    labels: tuple[str, ...] | None  # "" for an image outside the class folders
    patients: tuple[str, ...]
    notes: tuple[str, ...]


def is_image_source(path: str | os.PathLike[str]) -> bool:
    """Whether this is an image, a DICOM file or a slide, or a folder that holds one."""
    path = Path(path)
    return any(map(_is_picture, _walk(path) if path.is_dir() else filter(Path.is_file, [path])))


def read_images(
    path: str | os.PathLike[str], *, mpp: float = slides.MPP, tile: int = slides.TILE
) -> ImageFolder:
    """Reads and checks each picture. Slides give tiles of `tile` pixels, `mpp` microns each."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a folder of images, or one image.")
    root = path if path.is_dir() else path.parent
    files, notes = _samples(list(_walk(path)) if path.is_dir() else [path])
    if not files:
        raise InputError(
            f"{path} holds no image. Give PNG, JPEG, BMP, TIFF, PGM, DICOM or whole-slide files."
        )
    pictures = [_picture(file, mpp, tile) for file in files]
    check(pictures)
    inside = [file.relative_to(root) for file in files]
    ids = _ids(inside)
    labels, folders = _layout(inside)
    stated = [
        patient_in(str(place)) or _header_patient(picture) or folder
        for place, picture, folder in zip(inside, pictures, folders, strict=True)
    ]
    if any(stated):
        notes.append(f"File names, folders or headers give {len(set(stated) - {''})} patients.")
    return ImageFolder(
        tuple(pictures),
        ids,
        tuple(file.name for file in files),
        labels,
        tuple(patient or own for patient, own in zip(stated, ids, strict=True)),
        (f"{path.name}: {len(files)} images.", *notes, *_slide_notes(pictures)),
    )


def check(pictures: Sequence[Picture]) -> None:
    """Decodes every picture once, in parallel, and names those that cannot be read."""

    def fault(picture: Picture) -> str:
        try:
            picture.digest()
        except InputError as error:
            return str(error)
        return ""

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        faults = list(filter(None, pool.map(fault, pictures)))
    if faults:
        more = len(faults) - _NAMED_ERRORS
        rest = [f"{more} more images cannot be read."] if more > 0 else []
        raise InputError("\n".join(faults[:_NAMED_ERRORS] + rest))


def _walk(root: Path) -> Iterator[Path]:
    """Visible files in a fixed order, through links too, each folder once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Allow access.")

    seen = set()
    for folder, children, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            children.clear()
            continue
        seen.add(real)
        children[:] = sorted(name for name in children if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def _is_picture(path: Path) -> bool:
    if path.suffix.lower() in _PLAIN | _DICOM | slides.SUFFIXES:
        return True
    with reading(path):
        return path.is_file() and dicom.is_dicom(path)


def _samples(files: list[Path]) -> tuple[list[Path], list[str]]:
    """The files that are samples, and notes on the images that are not."""
    for file in files:
        if file.suffix.lower() in _UNREAD:
            raise InputError(f"{file} is in a format that is not read. Save it as PNG or TIFF.")
    pictures = list(filter(_is_picture, files))
    stems = {file.stem for file in pictures}
    kept = [f for f in pictures if not (f.stem.endswith("_anno") and f.stem[:-5] in stems)]
    masks = len(pictures) - len(kept)
    return kept, [f"Left out {masks} annotation masks (*_anno)."] if masks else []


def _picture(file: Path, mpp: float, tile: int) -> Picture:
    if slides.is_slide(file):
        return Slide(file, mpp, tile)
    return ImageFile(file) if file.suffix.lower() in _PLAIN else DicomFile(file)


def _header_patient(picture: Picture) -> str:
    if not isinstance(picture, DicomFile):
        return ""
    stated = dicom.patient_id(picture.path)
    return patient_in(stated) or stated


def _ids(inside: list[Path]) -> tuple[str, ...]:
    known = _PLAIN | _DICOM | slides.SUFFIXES
    bare = [place.with_suffix("") if place.suffix.lower() in known else place for place in inside]
    stems, paths = Counter(place.name for place in bare), Counter(bare)
    return tuple(
        short.name if stems[short.name] == 1 else (short if paths[short] == 1 else full).as_posix()
        for short, full in zip(bare, inside, strict=True)
    )


def _layout(inside: list[Path]) -> tuple[tuple[str, ...] | None, list[str]]:
    """Each file's class and patient folder, for class/file, class/patient/file and the reverse."""
    nobody = [""] * len(inside)
    chains = [
        [part for part in place.parts[:-1] if not _NEUTRAL.fullmatch(part)] for place in inside
    ]
    depth = max(map(len, chains))
    levels = list(zip(*(chain + [""] * (depth - len(chain)) for chain in chains), strict=True))
    levels = [level for level in levels if len(set(level) - {""}) > 1]
    matches = [match for place in inside if (match := BREAKHIS.search(place.name))]
    if len(matches) == len(inside) and len(levels) != 1:
        return tuple("benign" if m[1].upper() == "B" else "malignant" for m in matches), nobody
    if not levels:
        return None, nobody
    if len(levels) == 1:
        return levels[0], nobody
    classes, patients = levels[:2]
    if all(patients) and len(set(patients)) < len(set(classes)):
        classes, patients = patients, classes
    return classes, list(patients)


def _slide_notes(pictures: Sequence[Picture]) -> Iterator[str]:
    whole = [picture for picture in pictures if isinstance(picture, Slide)]
    if whole:
        yield (
            f"{len(whole)} slides are cut into tissue tiles of {whole[0].tile} pixels "
            f"at {whole[0].mpp:g} microns per pixel."
        )
    if unstated := [slide.name for slide in whole if slide.scanned_mpp is None]:
        yield f"{len(unstated)} slides state no resolution ({unstated[0]}): their own is kept."
