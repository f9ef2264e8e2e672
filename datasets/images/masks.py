"""Masks that were saved among the images, and are no samples."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from oncozoo.datasets.images.levels import words_in
from oncozoo.datasets.images.summary import Summary

_MASK_WORDS = frozenset(
    {"mask", "masks", "seg", "segmentation", "segmentations", "anno", "annotation", "annotations"}
    | {"gt", "groundtruth"}
)
_MASK_FOLDERS = _MASK_WORDS - {"seg", "gt"}  # these two also abbreviate kinds of cell and tumour
_SEPARATOR = re.compile(r"[-_. ]")


def named_masks(paths: Sequence[Path]) -> set[Path]:
    """Files named as an image is, with a word such as "mask" added or in a folder so called.

    They need not be opened.
    """
    in_folders = {x for x in paths if _MASK_FOLDERS.intersection(map(str.lower, x.parent.parts))}
    stems = {path.stem for path in paths if path not in in_folders}
    return {path for path in in_folders if path.stem in stems} | {
        path
        for path in paths
        if any(stem in stems and _MASK_WORDS & words_in(added) for stem, added in cuts(path.stem))
    }


def drawn_masks(summaries: Mapping[Path, Summary]) -> set[Path]:
    """Files whose pixels are flat regions, where the names also point to masks.

    Flat pixels alone could be a dark or empty sample. So the file must also have a word such as
    "mask" in its path, or be named after an image of its size, in a way that is the rule for flat
    files: in the same parallel folder, or with the same text added.
    """
    photographs = {(path.stem, x.size) for path, x in summaries.items() if not x.mask_like}
    if not photographs:
        return set()
    stems = {path.stem for path in summaries}
    masks = set()
    by_pattern = defaultdict(list)
    for path, summary in summaries.items():
        if summary.mask_like and _MASK_WORDS & words_in(str(path)):
            masks.add(path)
        namesakes = [(stem, added) for stem, added in cuts(path.stem) if stem in stems]
        for stem, added in namesakes or [(path.stem, "")]:
            is_mask = summary.mask_like and (stem, summary.size) in photographs
            by_pattern[path.parent, path.suffix, re.sub(r"\d+", "0", added)].append((path, is_mask))
    for files in by_pattern.values():
        if 2 * sum(is_mask for _, is_mask in files) > len(files):
            masks.update(path for path, is_mask in files if is_mask)
    return masks


def cuts(stem: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a shorter one, and text added before or after it."""
    for separator in _SEPARATOR.finditer(stem):
        before, after = stem[: separator.start()], stem[separator.end() :]
        yield from ((before, after), (after, before))
