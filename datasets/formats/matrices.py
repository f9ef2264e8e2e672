"""Formats with a preamble of their own: GEO series matrices, GCT and CLS."""

import csv
from collections import defaultdict

import pandas as pd

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import Text, read_text
from oncozoo.datasets.formats.frames import read_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.words import listed


def _characteristics(text: Text) -> dict[str, list[str]]:
    """Read up to the table, and return each sample's ID, title, source and characteristics.

    A characteristic is written "name: value". One line may hold different names for different
    samples, so each cell is filed under its own.
    """
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for line in text:
        field, *cells = map(str.strip, next(csv.reader([line], delimiter="\t")) or [""])
        if field.lower() == "!series_matrix_table_begin":
            size = len(found["geo_accession"])
            return {name: [own.get(i, "") for i in range(size)] for name, own in found.items()}
        field = field.removeprefix("!Sample_").removesuffix("_ch1")
        for i, cell in enumerate(cells):
            if field in ("geo_accession", "title", "source_name") and cell:
                found[field][i] = cell
            elif field.startswith("characteristics") and cell:
                name, colon, value = cell.partition(":")
                name, value = (name.strip(), value.strip()) if colon else ("characteristics", cell)
                name += field.removeprefix("characteristics")  # "_ch2", for a second channel
                name = next((seen for seen in found if seen.lower() == name.lower()), name)
                found[name][i] = f"{found[name][i]}; {value}" if i in found[name] else value
    raise InputError(
        f"{text.name} has no !series_matrix_table_begin line. Give a whole GEO series matrix file."
    )


def read_geo(text: Text, named: frozenset[str], values: bool) -> Grid:
    """A series matrix or, without `values`, only what it says about its samples."""
    described = _characteristics(text)
    accessions = described.pop("geo_accession")
    if not values:
        frame = pd.DataFrame({"geo_accession": accessions} | described)
        return read_frame(frame, text.name, named)
    head = [line for line in text.head() if line.strip() and not line.startswith("!")]
    if len(head) < 2:
        raise InputError(
            f"{text.name} holds no values: its table is empty, as is usual for sequencing studies. "
            "Give the series' supplementary table to --data, and this file to --labels."
        )
    columns = [cell.strip() for cell in next(csv.reader(head[:1], delimiter="\t"))[1:]]
    place = {accession: i for i, accession in enumerate(accessions)}
    above = [
        [name, *(own[place[c]] if c in place else "" for c in columns)]
        for name, own in described.items()
    ]
    grid = read_text(text, named, "\t", above)
    if "!series_matrix_table_end" not in text.tail.lower():
        raise InputError(f"{text.name} stops before !series_matrix_table_end. Fetch it again.")
    grid.rows_hold, grid.aside = "features", range(len(above))
    grid.notes.append(f"GEO series matrix, whose samples are described by {listed(described, 20)}")
    return grid


def read_gct(text: Text, named: frozenset[str]) -> Grid:
    """GCT 1.2 (Name, Description, samples) or 1.3 (any number of fields on both axes)."""
    next(text)
    sizes = next(text, "").replace('"', " ").replace(",", " ").split()
    if len(sizes) not in (2, 4) or not all(map(str.isdigit, sizes)):
        raise InputError(
            f"{text.name}, line 2: a GCT file gives its numbers of rows and samples here. Add them."
        )
    rows, samples, row_fields, sample_fields = [*map(int, sizes), 1, 0][:4]
    grid = read_text(text, named, "\t")
    height = len(grid.cells.numbers) - sample_fields
    width = sum(map(bool, (grid.header or [])[1 + row_fields :]))
    if (height, width) != (rows, samples):
        raise InputError(
            f"{text.name}, line 2: it promises {rows} rows of {samples} samples, but the table has "
            f"{height} of {width}. Fetch the file again, or correct that line."
        )
    grid.rows_hold, grid.aside = "features", range(sample_fields)
    grid.annotations = range(1, 1 + row_fields)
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
