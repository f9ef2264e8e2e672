"""From what the user gave as data to named parts: grids, image folders and catalog modalities."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from oncozoo.datasets.catalog import CATALOG, load
from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.files import (
    holds_tables,
    is_in_memory,
    read_labels_table,
    read_tables,
)
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.ids import Ids, strings
from oncozoo.datasets.images import is_image_source, read_images
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.sheet import Sheet
from oncozoo.datasets.words import listed


@dataclass(eq=False)
class Part:
    """One modality from one source. A grid becomes a sheet once its orientation is known."""

    modality: str  # "" until it is named
    name: str  # for messages
    data: Grid | Sheet | Table | Images
    ids: Ids = field(default_factory=lambda: Ids.of(strings([])))
    labels: np.ndarray | None = None  # each row's own, or ""
    groups: np.ndarray | None = None  # each row's --group
    files: np.ndarray | None = None  # each picture's file name
    cohort: Cohort | None = None  # where it came from one
    chosen: bool = False  # the user named the modality
    notes: list[str] = field(default_factory=list)

    @property
    def has_ids(self) -> bool:
        return not isinstance(self.data, Sheet) or self.data.has_ids


def identifier(text: str) -> str:
    """A name that TensorFlow accepts for an input."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")
    return plain if plain[:1].isalpha() else f"data_{plain}".strip("_")


def pairs(data: Any) -> list[tuple[str | None, Any]]:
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


def catalog_cohort(source: Any) -> Cohort | None:
    """The cohort that NAME or NAME:MODALITY stands for. A file of that name comes first."""
    if isinstance(source, Cohort):
        return source
    name, _, modality = source.partition(":") if isinstance(source, str) else ("", "", "")
    if name not in CATALOG or os.path.isfile(source):
        return None
    cohort = load(name)
    if not modality:
        return cohort
    if modality not in cohort.modalities:
        raise InputError(
            f"{name} has no modality {modality!r}. Choose from: {listed(cohort.modalities)}."
        )
    return cohort.only(modality)


def _path(source: Any) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a catalog name, a path or a DataFrame."
        )
    path = Path(source).expanduser()
    if not os.path.exists(path) and not os.path.isfile(str(path).rpartition(":")[0]):
        raise InputError(
            f"{source} is neither a file, a folder nor a catalog name. Check the path, or choose "
            f"from: {', '.join(CATALOG)}."
        )
    return path


def labels_grid(source: Any, named: frozenset[str]) -> Grid:
    in_memory = is_in_memory(source) or isinstance(source, Mapping | list)
    return read_labels_table(source if in_memory else _path(source), named)


def _parts(source: Any, modality: str | None, named: frozenset[str]) -> Iterator[Part]:
    if is_in_memory(source):
        name = f"The {modality} DataFrame" if modality else "The DataFrame"
        yield Part("", name, read_tables(source, named, name=name)[""])
    elif (cohort := catalog_cohort(source)) is not None:
        labels = strings([*cohort.classes, ""])[cohort.labels] if cohort.classes else None
        for own, data in cohort.modalities.items():
            rows = np.flatnonzero(data.present)
            ids = Ids.of(cohort.samples, cohort.groups).take(rows)
            own_labels = None if labels is None else labels[rows]
            yield Part(own, cohort.name or own, data.take(rows), ids, own_labels, cohort=cohort)
    elif holds_tables(path := _path(source)):
        for own, grid in read_tables(path, named).items():
            yield Part(own and identifier(own), grid.name, grid)
    elif is_image_source(path):
        folder = read_images(path)
        samples, patients = strings(folder.ids), strings(folder.patients)
        yield Part(
            "",
            str(path),
            Images(tuple((picture,) for picture in folder.pictures)),
            Ids.of(samples, np.where(patients == samples, "", patients)),
            None if folder.labels is None else strings(folder.labels),
            files=strings(folder.names),
            notes=list(folder.notes),
        )
    elif path.is_dir():
        raise InputError(
            f"{path} holds neither images nor a cBioPortal study (data_clinical_patient.txt). "
            "Give a table by its own path."
        )
    else:
        yield Part("", str(path), read_tables(path, named)[""])


def open_parts(sources: list[tuple[str | None, Any]], named: frozenset[str]) -> list[Part]:
    """Every source's parts. A name given to a source of several modalities is their prefix."""
    parts = []
    for modality, source in sources:
        own = list(_parts(source, modality, named))
        if modality and len(own) > 1:
            own = [part for part in own if part.modality == modality] or own
        for part in own:
            if modality:
                part.modality = modality if len(own) == 1 else f"{modality}_{part.modality}"
                part.chosen = True
        parts += own
    return parts


def name_parts(parts: list[Part]) -> None:
    """One unnamed source is "table" or "image"; several take their files' names."""
    unnamed = [part for part in parts if not part.modality]
    for part in unnamed:
        part.modality = "image" if isinstance(part.data, Images) else "table"
        if len(unnamed) > 1 and os.path.exists(part.name):
            part.modality = identifier(Path(part.name).resolve().name.partition(".")[0])
    inputs = [name for part in parts for name in (part.modality, f"{part.modality}_text")]
    if clash := next((name for name in inputs if inputs.count(name) > 1), None):
        raise InputError(
            f"Two sources would both be the input {clash!r}. Name each, as in --data rna=FILE."
        )


def placed(data: Table | Images, rows: np.ndarray) -> Table | Images:
    """These rows of a modality. Row -1 is a sample that lacks it."""
    if isinstance(data, Images):
        return Images(tuple(data.pictures[i] if i >= 0 else () for i in rows))
    table = data.take(rows)
    table.values[rows < 0], table.text[rows < 0] = np.nan, ""
    return table
