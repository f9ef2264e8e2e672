"""One modality from one source, on its way into a cohort."""

from dataclasses import dataclass, field, replace

import numpy as np

from oncozoo.datasets.cohort import Cohort
from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.joining.ids import Ids
from oncozoo.datasets.modalities import Images, Table
from oncozoo.datasets.names import strings
from oncozoo.datasets.roles.id_columns import IdColumn
from oncozoo.datasets.roles.sheet import Sheet


@dataclass(eq=False)
class Part:
    """A grid becomes a sheet once its orientation is known. Arrays have one item per row."""

    modality: str  # "" until it is named, and for the labels file
    name: str  # for messages
    data: Grid | Sheet | Table | Images
    ids: Ids = field(default_factory=lambda: Ids.of(strings([])))
    id_columns: list[IdColumn] = field(default_factory=list)  # what the IDs are chosen from
    labels: np.ndarray | None = None  # as text; "" for a row without one
    times: np.ndarray | None = None  # follow-up in years, as text; "" for a row without one
    groups: np.ndarray | None = None  # the values of --group
    sites: np.ndarray | None = None  # the values of --site, or the name of the study
    cohort: Cohort | None = None  # where it came from one
    named_by_user: bool = False  # the user gave the modality's name
    is_image_files: bool = False  # each row is one file, named after it
    folders: list[np.ndarray] = field(default_factory=list)  # of image files, level by level
    is_regions: bool = False  # a table whose rows are tiles
    region_rows: list[np.ndarray] | None = None  # then each sample's rows in the sheet's cells
    label_question: str = ""  # what to ask, if nothing else labels these rows
    notes: list[str] = field(default_factory=list)

    @property
    def has_ids(self) -> bool:
        return not isinstance(self.data, Sheet) or self.data.has_ids

    @property
    def is_per_slide(self) -> bool:
        """Whether each row is a slide's bag, which stays a sample whatever it is joined to."""
        return self.is_regions or (isinstance(self.data, Images) and self.data.per_slide)


def sheets_of(parts: list[Part]) -> list[tuple[Part, Sheet]]:
    return [(part, part.data) for part in parts if isinstance(part.data, Sheet)]


def take_rows(data: Table | Images, rows: np.ndarray) -> Table | Images:
    """These rows of a modality. Row -1 is a sample that lacks it."""
    if isinstance(data, Images):
        return replace(data, pictures=tuple(data.pictures[i] if i >= 0 else () for i in rows))
    table = data.take(rows)
    table.values[rows < 0], table.text[rows < 0] = np.nan, ""
    return table


def first_values(columns: list[np.ndarray | None], rows: list[np.ndarray]) -> np.ndarray:
    """Each sample's value in the first part that gives it one. `rows` are as `join` gives them."""
    values = strings([""] * len(rows[0]))
    for column, part_rows in zip(columns, rows, strict=True):
        if column is not None:
            values = np.where(values == "", np.append(column, "")[part_rows], values)
    return values
