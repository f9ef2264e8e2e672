"""Image files that are tiles, with a folder for each slide."""

from collections import Counter
from pathlib import Path

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.images.slides import Slide
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.joining.part import Part
from oncozoo.datasets.joining.pictures import without_suffix
from oncozoo.datasets.modalities import Images
from oncozoo.datasets.names import strings
from oncozoo.datasets.words import counted

_SLIDE = r"slide(_?(id|name))?"


def lists_folders_as_slides(labels: Grid, part: Part) -> bool:
    """Whether the labels have a row for each slide, as CLAM's do, and those name the folders."""
    if not (labels.header and part.folders):
        return False
    if not len(columns := np.flatnonzero(names.matches(labels.header_keys, _SLIDE))):
        return False
    slides = labels.cells.verbatim(columns[0])
    slides = slides[slides != ""]
    listed = set(names.id_keys([*slides, *map(without_suffix, slides)]))
    folders = set(names.id_keys(chain[-1] for chain in _folder_chains(part)))
    return len(set(slides)) == len(slides) and not listed.isdisjoint(folders)


def gather_tiles(part: Part) -> None:
    """Makes one row of the image files in each innermost folder. A whole slide stays a row."""
    assert isinstance(part.data, Images)
    rows_by_chain: dict[tuple[str, ...], list[int]] = {}
    for row, chain in enumerate(_folder_chains(part)):
        rows_by_chain.setdefault(chain, []).append(row)
    counts = Counter(chain[-1] for chain in rows_by_chain)
    samples = strings([c[-1] if counts[c[-1]] == 1 else "/".join(c) for c in rows_by_chain])
    firsts = np.array([rows[0] for rows in rows_by_chain.values()])
    pictures, patients = part.data.pictures, part.ids.patients[firsts]
    bags = tuple(tuple(p for i in rows for p in pictures[i]) for rows in rows_by_chain.values())
    part.data = Images(bags, per_slide=True)
    # The slides' own folders are neither patients nor classes, as they may have been taken to be.
    part.ids = Ids.of(samples, np.where(patients == samples, "", patients))
    part.folders = [level[firsts] for level in part.folders]
    if part.labels is not None:
        part.labels = None if (part.labels[firsts] == samples).all() else part.labels[firsts]
    if (patients == samples).all():
        part.notes = [note for note in part.notes if not note.endswith(" patients.")]
    part.notes.append(f"Each folder of tiles is a sample: {counted(len(samples), 'slide')}.")


def _folder_chains(part: Part) -> list[tuple[str, ...]]:
    """For each file, the folders that lead to its slide."""
    assert isinstance(part.data, Images)
    chains = []
    for row, (picture,) in enumerate(part.data.pictures):
        chain = tuple(level[row] for level in part.folders if level[row])
        if isinstance(picture, Slide):
            chain = (*chain, part.ids.samples[row])
        chains.append(chain or (Path(getattr(picture, "path", part.name)).resolve().parent.name,))
    return chains
