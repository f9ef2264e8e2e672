"""Working through a table in parts, so that temporary arrays stay small."""

from collections.abc import Iterator

CELLS = 2**22  # per part: 16 MB of float32, and enough that Python's share of the time is slight


def chunks(count: int, cells_each: int, cells: int = CELLS) -> Iterator[slice]:
    """Slices that cover `count` rows or columns of `cells_each` cells, about `cells` at a time."""
    step = max(1, cells // max(1, cells_each))
    return (slice(start, start + step) for start in range(0, count, step))
