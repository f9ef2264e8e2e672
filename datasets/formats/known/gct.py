"""The Broad Institute's GCT matrices, and their CLS files of labels."""

import re

import pandas as pd

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.frames import read_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.stated import Stated
from oncozoo.datasets.opening.text import Text


def is_gct(first_line: str) -> bool:
    return bool(re.fullmatch(r'#1\.[23]["\s,;]*', first_line))


def read_gct(text: Text, named: frozenset[str]) -> Grid:
    """GCT 1.2 (Name, Description, samples) or 1.3 (any number of fields on both axes)."""
    filled_lines = (line for line in text if line.strip())
    next(filled_lines)
    sizes = re.sub('[",;]', " ", next(filled_lines, "")).split()
    if len(sizes) not in (2, 4) or not all(map(str.isdigit, sizes)):
        raise InputError(
            f"{text.name}, line 2: a GCT file gives its numbers of rows and samples here. Add them."
        )
    # Version 1.2 has one field for each row, its description, and none for the samples.
    rows, samples, row_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    grid = read_text(text, named)
    height = len(grid.cells.numbers) - sample_fields
    width = sum(map(bool, (grid.header or [])[1 + row_fields :]))
    if (height, width) != (rows, samples):
        raise InputError(
            f"{text.name}, line 2: it promises {rows} rows of {samples} samples, but the table has "
            f"{height} of {width}. Fetch the file again, or correct that line."
        )
    grid.rows_hold, grid.aside = "features", range(sample_fields)
    grid.name_column, grid.annotations = 0, range(1, 1 + row_fields)
    grid.stated = Stated(clinical=False)
    grid.notes.append("GCT")
    return grid


def read_cls(text: Text) -> Grid:
    """Class labels in the order of a GCT file's samples."""
    lines = [line.strip() for line in text if line.strip()]
    counts = lines[0].split() if lines else []
    if (
        len(lines) < 3
        or len(counts) != 3
        or not all(map(str.isdigit, counts))
        or lines[1][0] != "#"
    ):
        raise InputError(
            f"{text.name} is not a categorical CLS file. It needs three lines: "
            "'SAMPLES CLASSES 1', '# NAME NAME ...' and one label per sample."
        )
    classes, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    seen = list(dict.fromkeys(labels))
    if len(labels) != int(counts[0]) or not len(seen) == len(classes) == int(counts[1]):
        raise InputError(
            f"{text.name}, line 1: it promises {counts[0]} samples of {counts[1]} classes, but "
            f"there are {len(labels)} labels of {len(seen)} kinds, and {len(classes)} names. "
            "Make them agree."
        )
    if set(seen) != set(classes):
        numbers = [str(i) for i in range(len(seen))]
        if set(seen) == set(numbers) and seen != numbers:
            # GenePattern counts the names from 0; GSEA gives them out in order of appearance.
            raise InputError(
                f"{text.name}, line 3: the labels start with {seen[0]}, so tools disagree on which "
                f"is {classes[0]!r}. Write the class names in place of the numbers."
            )
        labels = [classes[seen.index(label)] for label in labels]
    grid = read_frame(pd.DataFrame({"class": labels}), text.name, frozenset({"class"}))
    grid.rows_hold, grid.by_position = "samples", True
    return grid
