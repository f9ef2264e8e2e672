"""The files under a folder, and which kind of picture each of them is."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import dicom, slides
from oncozoo.datasets.images.pictures import DicomFile, ImageFile, reading
from oncozoo.datasets.images.slides import Slide
from oncozoo.datasets.words import counted, listed

_NEVER_SLIDES = {".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm"}
_PLAIN = _NEVER_SLIDES | {".tif", ".tiff"}
_DICOM = {".dcm", ".dicom"}
_UNREAD = {".gif", ".webp", ".heic", ".avif", ".jp2", ".czi", ".nii"}
SUFFIXES = _PLAIN | _DICOM | slides.SUFFIXES

PictureFile = ImageFile | DicomFile | Slide


def visible_files(path: Path) -> Iterator[Path]:
    """The file itself, or those under a folder: in a fixed order, through links, each once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Allow access.")

    if not path.is_dir():
        yield from filter(Path.is_file, [path])
        return
    visited = set()
    for folder, children, names in os.walk(path, onerror=refuse, followlinks=True):
        if (target := os.path.realpath(folder)) in visited:
            children.clear()
            continue
        visited.add(target)
        children[:] = sorted(name for name in children if not name.startswith((".", "__MACOSX")))
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def picture_of(file: Path, mpp: float = slides.MPP, tile: int = slides.TILE) -> PictureFile | None:
    """The picture that a file holds, still unread, or None for another kind of file."""
    suffix = file.suffix.lower()
    with reading(file):
        if suffix not in _NEVER_SLIDES and slides.is_slide(file):
            return Slide(file, mpp, tile)
        if suffix in _PLAIN:
            return ImageFile(file)
        if suffix in _DICOM or (file.is_file() and dicom.is_dicom(file)):
            return DicomFile(file)
    return None


def find_pictures(
    files: Sequence[Path], mpp: float, tile: int
) -> tuple[list[PictureFile], list[str]]:
    """The pictures among these files, and notes that count all the other files."""
    pictures = {file: picture_of(file, mpp, tile) for file in files}
    slide_files = [file for file, picture in pictures.items() if isinstance(picture, Slide)]
    parts = slides.companions(slide_files, files)
    others = [file for file, picture in pictures.items() if not picture and file not in parts]
    for file in others:
        if file.suffix.lower() in _UNREAD:
            raise InputError(f"{file} is in a format that is not read. Save it as PNG or TIFF.")
    notes = [f"Read {counted(len(parts), 'file')} as parts of slides."] if parts else []
    if others:
        suffixes = Counter(file.suffix.lower() or "without a suffix" for file in others)
        kinds = listed(f"{count:,} {suffix}" for suffix, count in suffixes.most_common())
        notes.append(f"Passed over {counted(len(others), 'file')} with no image: {kinds}.")
    return [picture for file, picture in pictures.items() if picture and file not in parts], notes
