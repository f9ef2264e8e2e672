"""From what the user gave as data to named parts: grids, image folders and cohorts' modalities."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.files import (
    holds_tables,
    is_in_memory,
    read_labels_table,
    read_tables,
)
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.tile_features import SUFFIXES, has_features, read_feature_files
from oncozoo.datasets.images import is_image_source, read_images
from oncozoo.datasets.images.files import visible_files
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.modalities import FeatureBags, Images
from oncozoo.datasets.names import strings
from oncozoo.datasets.opening.archives import is_archive, unpacked
from oncozoo.datasets.roles.layout import numbered_titles

Sources = list[tuple[str | None, Any]]  # each with its modality, if the user named one
Levels = tuple[str | None, str | None]  # of image folders, for the label and for the group


def identifier(text: str) -> str:
    """A name that TensorFlow accepts for an input."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")
    return plain if plain[:1].isalpha() else f"data_{plain}".strip("_")


def list_sources(data: Any) -> Sources:
    """(modality or None, source) for each source."""
    if isinstance(data, Mapping):
        items = list(data.items())
    elif isinstance(data, tuple) and len(data) == 2 and data[0] is None:
        items = [data]
    else:
        given = data if isinstance(data, list | tuple) else [data]
        items = [
            (x[0], x[1]) if isinstance(x, tuple | list) and len(x) == 2 else (None, x)
            for x in given
        ]
    if not items:
        raise InputError("No data was given. Give --data a catalog name, a table or a folder.")
    return [(identifier(name) if name else None, source) for name, source in items]


def exists(source: str | os.PathLike[str]) -> bool:
    """Whether this is a file, a folder, or a workbook with a sheet's name after a colon."""
    path = os.path.expanduser(source)
    return os.path.exists(path) or os.path.isfile(path.rpartition(":")[0])


def _path(source: Any) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a catalog name, a path or a DataFrame."
        )
    if not exists(source):
        raise InputError(f"{source} is neither a file nor a folder. Check the path.")
    return Path(source).expanduser()


def open_labels(source: Any, named: frozenset[str]) -> Part:
    in_memory = is_in_memory(source) or isinstance(source, Mapping | list)
    grid = read_labels_table(source if in_memory else _path(source), named)
    return Part("", grid.name, grid)


def open_parts(
    sources: Sources,
    named: frozenset[str],
    labels: Grid | None = None,
    levels: Levels = (None, None),
) -> list[Part]:
    """Every source's parts. A name given to a source of several modalities is their prefix."""
    parts = []
    for modality, source in sources:
        opened = list(_open(source, modality, named, labels, levels))
        if modality:
            opened = [part for part in opened if part.modality == modality] or opened
            for part in opened:
                part.modality = modality if len(opened) == 1 else f"{modality}_{part.modality}"
                part.named_by_user = True
        parts += opened
    return parts


def _open(
    source: Any, modality: str | None, named: frozenset[str], labels: Grid | None, levels: Levels
) -> Iterator[Part]:
    if isinstance(source, Cohort):
        yield from _cohort_parts(source)
        return
    if not is_in_memory(source):
        source = _path(source)
        if not holds_tables(source):
            folder = unpacked(source) if is_archive(source) else source
            if feature_files := _feature_files(folder):
                yield _feature_part(feature_files, str(source))
                return
            if is_image_source(folder):
                yield _image_part(folder, str(source), levels)
                return
            if folder.is_dir():
                raise InputError(
                    f"{source} holds neither images, .h5 features, a cBioPortal study nor a GDC "
                    "download. Give a table by its own path."
                )
    name = f"The {modality} DataFrame" if modality else "The DataFrame"
    for table, grid in read_tables(source, named, labels, name).items():
        yield Part(table and identifier(table), grid.name, grid)


def _cohort_parts(cohort: Cohort) -> Iterator[Part]:
    labels = times = None
    if cohort.outcome == "quantity":
        labels = strings(list(map(repr, cohort.labels.tolist())))
    elif cohort.classes:
        labels = strings([*cohort.classes, ""])[cohort.labels]
    if cohort.time is not None:
        times = strings(list(map(repr, cohort.time.tolist())))
    ids = Ids.of(cohort.samples, cohort.groups)
    for modality, data in cohort.modalities.items():
        rows = np.flatnonzero(data.present)
        yield Part(
            modality,
            cohort.name or modality,
            data.take(rows),
            ids.take(rows),
            labels=None if labels is None else labels[rows],
            times=None if times is None else times[rows],
            sites=None if cohort.sites is None else cohort.sites[rows],
            cohort=cohort,
            notes=list(cohort.notes),
        )


def _feature_files(path: Path) -> list[Path]:
    """The .h5 files. They outrank images, as extractors save a thumbnail beside each."""
    files = [file for file in visible_files(path) if file.suffix.lower() in SUFFIXES]
    # One without features is left to the readers of tables, or is a stray among images.
    is_stray = (
        files and not any(map(has_features, files)) and (path.is_file() or is_image_source(path))
    )
    return [] if is_stray else files


def _feature_part(files: list[Path], name: str) -> Part:
    slides, notes = read_feature_files(files, name)
    titles = tuple(numbered_titles(slides[0].shape[1]))
    return Part(
        "",
        name,
        FeatureBags(tuple((slide,) for slide in slides), titles),
        Ids.of(strings([slide.path.stem for slide in slides])),
        is_image_files=True,
        notes=notes,
    )


def _image_part(path: Path, name: str, levels: Levels) -> Part:
    folder = read_images(path, *levels)
    samples, patients = strings(folder.ids), strings(folder.patients)
    return Part(
        "",
        name,
        Images(tuple((picture,) for picture in folder.pictures)),
        Ids.of(samples, np.where(patients == samples, "", patients)),
        labels=None if folder.labels is None else strings(folder.labels),
        is_image_files=True,
        folders=[strings(level) for level in folder.levels],
        label_question=folder.question,
        notes=list(folder.notes),
    )


def name_parts(parts: list[Part]) -> None:
    """One unnamed source is "table", "image" or "slide"; several take their files' names."""
    unnamed = [part for part in parts if not part.modality]
    for part in unnamed:
        part.modality = "image" if isinstance(part.data, Images) else "table"
        part.modality = "slide" if isinstance(part.data, FeatureBags) else part.modality
        if len(unnamed) > 1 and os.path.exists(part.name):
            part.modality = identifier(Path(part.name).resolve().name.partition(".")[0])
    inputs = [name for part in parts for name in (part.modality, f"{part.modality}_text")]
    if clash := next((name for name in inputs if inputs.count(name) > 1), None):
        raise InputError(
            f"Two sources would both be the input {clash!r}. Name each, as in --data rna=FILE."
        )
