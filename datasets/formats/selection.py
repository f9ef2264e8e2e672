"""The part of a table that a format wants, chosen from its first rows before the rest is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from oncozoo.datasets.formats.grid import Grid
from oncozoo.datasets.formats.stated import Stated

Row = list[str]


@dataclass(frozen=True)
class Selection:
    columns: Sequence[int]
    header: Row  # one title for each of them
    header_rows: int = 0  # further rows of the header, under its first
    is_matrix: bool = False  # the first column names features, and the others are samples
    note: str = ""

    def stamped(self, grid: Grid) -> Grid:
        """A grid of the selected cells, with what the selection knows about it."""
        grid = replace(grid, header=self.header, notes=[*grid.notes, *filter(None, [self.note])])
        if self.is_matrix:
            grid.rows_hold, grid.name_column, grid.stated = "features", 0, Stated(clinical=False)
        return grid


# From a header and the first few rows under it. None takes the whole table.
Selector = Callable[[Row, list[Row]], Selection | None]
