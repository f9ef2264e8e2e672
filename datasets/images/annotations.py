"""Reading outlines of lesions: masks, QuPath's GeoJSON and MIAS's circles."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.images import masks, mias
from oncozoo.datasets.images.files import picture_of, visible_files
from oncozoo.datasets.images.films import Windows
from oncozoo.datasets.images.lesions import Lesions, Polygon
from oncozoo.datasets.images.pictures import Measured, Still, reading
from oncozoo.datasets.images.tiling import Tiled
from oncozoo.datasets.images.views import each_picture
from oncozoo.datasets.modalities import Images, Picture
from oncozoo.datasets.words import counted, listed

_GEOJSON = (".geojson", ".json")
_MIAS_LISTING = "info.txt"
_LESION = re.compile(r"(?!no[nt]?\b)(tumou?r|lesion|.*cancer|.*carcinoma|malignant|metasta|mass)")


def annotate(
    modalities: Mapping[str, Images], path: str | os.PathLike[str]
) -> tuple[dict[str, Images], list[str]]:
    """The modalities that these annotations are of, with their lesions, and notes on them.

    Plain images of such a modality are searched with a sliding window from then on.
    """
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"--annotations {path} does not exist. Check the path.")
    pictures = [p for images in modalities.values() for bag in images.pictures for p in bag]
    stems = Counter(map(_stem, pictures))
    samples = {file.resolve() for file in map(_file, pictures) if file}
    files = [file for file in visible_files(path) if file.resolve() not in samples]
    lesions, notes = _read(files, set(stems))
    if not any(lesions.values()):
        raise InputError(
            f"--annotations {path} outlines no lesion in these images. Give a folder of masks or "
            "GeoJSON files, each named as its image is, or MIAS's Info.txt."
        )
    if repeated := [stem for stem in lesions if stems[stem] > 1]:
        raise InputError(
            f"Several images are named {repeated[0]}, so its annotation could be of any of them. "
            "Give each image a name of its own."
        )

    def with_lesions(picture: Picture) -> Picture:
        picture = Windows(picture) if isinstance(picture, Still) else picture
        if not isinstance(picture, Tiled):
            raise InputError(f"{picture.name} is no image or slide, so it cannot be annotated.")
        return replace(picture, lesions=lesions.get(_stem(picture)), may_be_empty=True)

    annotated = {
        m: each_picture(images, with_lesions)
        for m, images in modalities.items()
        if any(_stem(picture) in lesions for bag in images.pictures for picture in bag)
    }
    outlined = counted(sum(map(bool, lesions.values())), "image")
    return annotated, [f"Annotations outline lesions in {outlined}, for training only.", *notes]


def _read(files: list[Path], stems: set[str]) -> tuple[dict[str, Lesions], list[str]]:
    """The lesions of each of these pictures that has an annotation."""
    circles: dict[str, tuple] = {}
    drawn: dict[str, list[Still]] = defaultdict(list)
    outlines: dict[str, list[tuple[str, Polygon]]] = defaultdict(list)
    unmatched = []
    for file in files:
        is_geojson = file.suffix.lower() in _GEOJSON
        if file.name.lower() == _MIAS_LISTING:
            circles |= mias.read_circles(file)
        elif is_geojson or isinstance(mask := picture_of(file), Still):
            if (stem := _owner(file.stem, stems)) is None:
                unmatched.append(file.name)
            elif is_geojson:
                with reading(file):
                    outlines[stem] += _polygons(json.loads(file.read_bytes()))
            elif isinstance(mask, Still):
                # A mask of one shade marks nothing, as a normal image's does.
                drawn[stem] += [] if mask.summary().blank else [mask]
    kinds, notes = _lesion_kinds({kind for pairs in outlines.values() for kind, _ in pairs})
    if unmatched:
        notes.append(f"No image is named as {counted(len(unmatched), 'annotation')} is: ")
        notes[-1] += f"{listed(unmatched, 3)}."
    return {
        stem: Lesions(
            tuple(polygon for kind, polygon in outlines.get(stem, ()) if kind in kinds),
            circles.get(stem, ()),
            tuple(drawn.get(stem, ())),
        )
        for stem in sorted(stems & {*circles, *drawn, *outlines})
    }, notes


def _polygons(node: Any, kind: str = "") -> Iterator[tuple[str, Polygon]]:
    """Each polygon in GeoJSON, with its class. QuPath also writes a bare list of features."""
    if isinstance(node, list):
        for item in node:
            yield from _polygons(item, kind)
    elif node["type"] == "Feature":
        properties = node.get("properties") or {}
        given = properties.get("classification") or {}
        name = given.get("name", ": ".join(given.get("names", ()))) if given else ""
        if node["geometry"] and properties.get("objectType", "annotation") == "annotation":
            yield from _polygons(node["geometry"], name)
    elif node["type"].endswith("Collection"):
        yield from _polygons(node.get("features", node.get("geometries", [])), kind)
    elif node["type"].endswith("Polygon"):
        for rings in [node["coordinates"]] if node["type"] == "Polygon" else node["coordinates"]:
            yield kind, tuple(tuple((float(x), float(y)) for x, y, *_ in ring) for ring in rings)


def _lesion_kinds(kinds: set[str]) -> tuple[set[str], list[str]]:
    """Which classes of outlines are lesions: the only one, or those whose names say so."""
    if len(kinds) < 2:
        return kinds, []
    lesions = {kind for kind in kinds if _LESION.match(kind.casefold())}
    if not lesions:
        raise InputError(
            f"The annotations have the classes {listed(sorted(kinds))}, and none is named as a "
            "lesion. Name those Tumor or Lesion, or export only them."
        )
    others = sorted(kind or "no class" for kind in kinds - lesions)
    return lesions, [f"Outlines of {listed(others)} are not taken for lesions."] if others else []


def _owner(name: str, stems: set[str]) -> str | None:
    """The picture that has this name, or the longest one that it has with words added."""
    shorter = [stem for stem, _ in masks.cuts(name) if stem in stems]
    return name if name in stems else max(shorter, key=len, default=None)


def _stem(picture: Picture) -> str:
    return Path(picture.name).stem


def _file(picture: Any) -> Path | None:
    is_derived = isinstance(picture, Measured | Tiled) and hasattr(picture, "source")
    return _file(picture.source) if is_derived else getattr(picture, "path", None)
