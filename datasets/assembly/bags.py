"""Which sources are the tiles of slides, in a cohort and for a trained model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.assembly.pooling import Pools
from oncozoo.datasets.assembly.sources import identifier
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.joining.regions import region_bags
from oncozoo.datasets.joining.tile_folders import gather_tiles, lists_folders_as_slides
from oncozoo.datasets.modalities import FeatureBags, HeldVectors
from oncozoo.datasets.roles.layout import numbered_titles
from oncozoo.datasets.roles.sheet import Sheet
from oncozoo.datasets.words import listed


def mark_bags(parts: list[Part], pools: Pools, bags: Sequence[str], labels: Grid | None) -> None:
    """Follows --bags, and a labels file whose slides are folders of images."""
    modality_of = {part: part.modality for part in parts}
    modality_of |= {part: name for name, studies in pools.items() for part in studies}
    named = set(map(identifier, bags))
    if unknown := named - set(modality_of.values()):
        raise InputError(
            f"--bags: no source is called {min(unknown)!r}. They are: "
            f"{listed(dict.fromkeys(modality_of.values()))}. Name one as in --data NAME=FILE."
        )
    for part, modality in modality_of.items():
        if isinstance(part.data, Grid):
            part.is_regions = modality in named
        is_files = part.is_image_files and not part.is_per_slide
        if is_files and (modality in named or (labels and lists_folders_as_slides(labels, part))):
            gather_tiles(part)


def claim_bags(parts: list[Part], features: Mapping[str, list[str]], bags: Sequence[str]) -> None:
    """Marks the tables that hold a model's tile features: by their name, or else their header."""
    for part in parts:
        if isinstance(part.data, Grid) and not features.keys().isdisjoint(bags):
            header = set(part.data.header_keys)
            # A header that holds more of a table's features than of the tiles' is that table's.
            fits = {
                m: (len(header.intersection(names.keys(titles))) / len(titles), len(titles))
                for m, titles in features.items()
            }
            best = part.modality if part.modality in fits else max(fits, key=fits.__getitem__)
            part.is_regions = best in bags and (
                best == part.modality or fits[best][0] > 0 or len(fits) == 1
            )


def with_features(part: Part, wanted: list[str]) -> FeatureBags:
    """The part's bags with a model's features. Those of .h5 files have no names, only an order."""
    data = part.data
    assert isinstance(data, Sheet | FeatureBags)
    titles = data.titles if isinstance(data, Sheet) else list(data.features)
    if isinstance(data, FeatureBags) and titles in (wanted, numbered_titles(len(wanted))):
        return replace(data, features=tuple(wanted))
    if isinstance(data, FeatureBags) and titles == numbered_titles(len(titles)):
        raise InputError(
            f"{part.name} has {len(titles):,} features for each tile, and the model takes "
            f"{len(wanted):,}. Extract them with the encoder that it was trained on."
        )
    place = {key: j for j, key in enumerate(names.keys(titles))}
    place |= {title: j for j, title in enumerate(titles)}
    keys = [
        title if title in place else key
        for title, key in zip(wanted, names.keys(wanted), strict=True)
    ]
    if lacking := [title for title, key in zip(wanted, keys, strict=True) if key not in place]:
        raise InputError(
            f"{part.name} is missing {len(lacking):,} of the model's {len(wanted):,} tile "
            f"features: {listed(lacking)}. Give those of the encoder that it was trained on."
        )
    columns = [place[key] for key in keys]
    if isinstance(data, Sheet):
        return replace(region_bags(part, columns), features=tuple(wanted))
    pictures = tuple(
        tuple(
            HeldVectors(
                slide.name, slide.read(np.arange(len(slide)))[:, columns], slide.positions()
            )
            for slide in slides
        )
        for slides in data.slides
    )
    return FeatureBags(pictures, tuple(wanted))
