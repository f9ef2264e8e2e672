"""GEO series matrices, and what any GEO file says about its samples."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.delimited import read_text
from oncozoo.datasets.formats.frames import read_frame
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.stated import Stated
from oncozoo.datasets.opening.text import Text
from oncozoo.datasets.words import listed

ACCESSION = "geo_accession"
# Free text in which submitters put their own name for a sample. A title is unique in its series.
_NAME_FIELDS = ("title", "source_name", "description")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_PAIR_START = re.compile(r"(?:^|[;,|])\s*([^\W\d][^;,|:=]*)[:=]")


def _pairs(cell: str) -> Iterator[tuple[str, str]]:
    """The (name, value) pairs of a characteristic: "age: 50", or several packed into one cell."""
    # "relapse (0: no, 1: yes): 1" is one pair, so nothing in brackets counts.
    masked = _BRACKETS.sub(lambda match: "_" * len(match[0]), cell)
    starts = list(_PAIR_START.finditer(masked))
    if len(starts) > 1 and starts[0].start() == 0:
        ends = [*(match.start() for match in starts[1:]), len(cell)]
        for match, end in zip(starts, ends, strict=True):
            yield cell[slice(*match.span(1))].strip(), cell[match.end() : end].strip(" ;,")
    elif (colon := masked.find(":")) > 0:
        yield cell[:colon].strip(), cell[colon + 1 :].strip()
    else:
        yield "characteristics", cell


class Descriptions:
    """Each sample's fields. One line may hold different characteristics for different samples,
    so each is filed under its own name."""

    def __init__(self) -> None:
        self._values: dict[str, dict[int, str]] = defaultdict(dict)
        self._spellings: dict[str, str] = {}

    def add(self, sample: int, field: str, value: str) -> None:
        values = self._values[self._spellings.setdefault(field.lower(), field)]
        values[sample] = f"{values[sample]}; {value}" if sample in values else value

    def add_attribute(self, sample: int, attribute: str, cell: str) -> None:
        """File the cell of a line such as !Sample_title. Protocols and contacts are passed over."""
        field = attribute.removeprefix("!Sample_").removesuffix("_ch1")
        if cell and field in (ACCESSION, *_NAME_FIELDS):
            self.add(sample, field, cell)
        elif cell and field.startswith("characteristics"):
            channel = field.removeprefix("characteristics")  # "_ch2", for a second one
            for name, value in _pairs(cell):
                self.add(sample, name + channel, value)

    def fields(self, count: int) -> dict[str, list[str]]:
        return {
            field: [values.get(i, "") for i in range(count)]
            for field, values in self._values.items()
        }

    def __len__(self) -> int:
        return len(self._values.get(ACCESSION, ()))


def _stated(fields: Mapping[str, Sequence[str]]) -> Stated:
    def is_name(values: Sequence[str]) -> bool:
        return len(set(values) - {""}) == len(values) > 0

    return Stated(other_names=tuple(name for name in _NAME_FIELDS if is_name(fields.get(name, ()))))


def description_grid(fields: Mapping[str, Sequence[str]], name: str, named: frozenset[str]) -> Grid:
    """The samples' fields as a table of their own, accession first."""
    grid = read_frame(pd.DataFrame({ACCESSION: fields[ACCESSION], **fields}), name, named)
    grid.rows_hold = "samples"
    grid.stated = replace(_stated(fields), sample=ACCESSION, clinical=True)
    return grid


def stamp_matrix(grid: Grid, fields: Mapping[str, Sequence[str]], kind: str) -> Grid:
    """State what a GEO matrix is, whose first rows are these fields."""
    grid.rows_hold, grid.name_column, grid.aside = "features", 0, range(len(fields))
    grid.stated = replace(_stated(fields), clinical=False)
    grid.notes.append(f"GEO {kind}, whose samples are described by {listed(fields, 20)}")
    return grid


def read_described_table(
    text: Text, fields: dict[str, list[str]], named: frozenset[str], end_line: str, kind: str
) -> Grid:
    """The table of probes by samples at the text's position, under the samples' fields."""
    head = [line for line in text.head() if line.strip() and not line.startswith("!")]
    if len(head) < 2:
        raise no_values(text.name)
    header = [cell.strip() for cell in next(csv.reader(head[:1], delimiter="\t"))]
    place = {accession: i for i, accession in enumerate(fields.pop(ACCESSION, ()))}
    above = [
        [field, *(values[place[title]] if title in place else "" for title in header[1:])]
        for field, values in fields.items()
    ]
    grid = read_text(text, named, "\t", above)
    if end_line not in text.last_chunk.lower():
        raise InputError(f"{text.name} stops before {end_line}. Fetch it again.")
    if grid.stubs[-1].lower() == end_line:  # a spreadsheet pads that line to a whole row
        grid = grid.take_rows(np.arange(len(grid.stubs) - 1))
    if place:
        grid.annotations = [j for j, title in enumerate(header) if j and title not in place]
    return stamp_matrix(grid, fields, kind)


def no_values(name: str) -> InputError:
    return InputError(
        f"{name} holds no values: its table is empty, as is usual for sequencing studies. "
        "Give the series' supplementary table to --data, and this file to --labels."
    )


def is_series_matrix(first_line: str) -> bool:
    return first_line.startswith(("!Series_", "!Sample_"))


def read_series_matrix(text: Text, named: frozenset[str], with_values: bool) -> Grid:
    """A series matrix or, without values, only what it says about its samples."""
    descriptions = Descriptions()
    for line in text:
        if line.strip('" \t\n').lower() == "!series_matrix_table_begin":
            break
        if line.lstrip('"').startswith("!Sample_"):
            attribute, *cells = map(str.strip, next(csv.reader([line], delimiter="\t")))
            for i, cell in enumerate(cells):
                descriptions.add_attribute(i, attribute, cell)
    else:
        raise InputError(
            f"{text.name} has no !series_matrix_table_begin line. Give a whole GEO series matrix "
            "file, separated by tabs as GEO wrote it."
        )
    if not len(descriptions):
        raise InputError(f"{text.name} has no !Sample_geo_accession line. Fetch it again.")
    fields = descriptions.fields(len(descriptions))
    if not with_values:
        return description_grid(fields, text.name, named)
    return read_described_table(text, fields, named, "!series_matrix_table_end", "series matrix")
