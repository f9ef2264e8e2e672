"""Which column of a table with samples in rows holds their IDs, and which their patients."""

from collections.abc import Callable, Collection

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.formats.grid import Grid


def patient_columns(keys: list[str], text: Callable[[int], np.ndarray]) -> list[int]:
    """Best first. Beside the barcode, GDC has a UUID as case_id and letters as patient_id."""

    def is_flag(j: int) -> bool:  # "case" and "donor" may also head a yes or a no
        values = text(j)
        return keys[j] in ("case", "donor", "patient") and len(set(values)) <= 2 < len(values) / 2

    found = [
        j for j in np.flatnonzero(names.matches(keys, names.PATIENT)).tolist() if not is_flag(j)
    ]
    return sorted(found, key=lambda j: "barcode" not in keys[j] and "submitter" not in keys[j])


def _distinct(values: np.ndarray) -> bool:
    """Nearly all different: a few repeats are then a fault, not categories."""
    return len(set(values) - {""}) > 0.7 * len(values)


def _without_header(grid: Grid, samples: Collection[str]) -> int | None:
    first, rest = grid.cells.verbatim(0), grid.cells.numbers[:50, 1:]
    if not rest.size or not _distinct(first):
        return None
    if grid.cells.words(0).mean() > 0.5:
        return 0
    # Whole numbers, all different, are IDs if other files use them or the rest are measurements.
    serial = len(set(first)) == len(first) > 20 and all(map(str.isdigit, first))
    elsewhere = not set(grid.stub_keys).isdisjoint(samples)
    return 0 if serial and (elsewhere or np.mean(rest != np.round(rest)) > 0.8) else None


def id_column(grid: Grid, features: Collection[str], samples: Collection[str]) -> int | None:
    """`features` holds keys of columns that cannot be the ID; `samples`, keys of IDs elsewhere."""
    if not grid.header:
        return _without_header(grid, samples)
    keys, cells = grid.header_keys, grid.cells
    allowed = np.array([key not in features for key in keys])

    def called(pattern: str) -> list[int]:
        return np.flatnonzero(names.matches(keys, pattern) & allowed).tolist()

    first, identifiers = cells.verbatim(0), called(names.IDENTIFIER)
    leading = [0] if allowed[0] and _distinct(first) else []
    nameless = leading if 0 in called(names.ROW_NUMBER) else []
    counting = all(x.isdigit() and (x == "0" or x[0] != "0") for x in first)
    patients = [j for j in patient_columns(keys, cells.text) if allowed[j]]
    ranked = [
        *([] if counting else nameless),  # R's row names, or a DataFrame's index
        *called(names.SAMPLE),
        *called(names.ANY_ID),
        *(leading if cells.words(0).mean() > 0.5 and 0 not in identifiers else []),
        *patients,
        *(j for j in identifiers if j not in nameless and _distinct(cells.text(j))),
        *nameless,
    ]
    ranked = [j for j in dict.fromkeys(ranked) if any(cells.verbatim(j))]
    if samples:  # the column that the other files use, whatever it is called
        worded = np.flatnonzero((cells.word_counts(np.arange(len(first))) > 0) & allowed)[:50]
        tried = list(dict.fromkeys([*(ranked or leading), *worded.tolist()]))
        shared = [len(set(names.keys(cells.verbatim(j))).intersection(samples)) for j in tried]
        if shared and max(shared) > (2 * shared[0] if ranked else len(first) / 2):
            best = tried[int(np.argmax(shared))]
            # Samples find their patients' rows anyway.
            return ranked[0] if best in patients and ranked[0] not in patients else best
    return ranked[0] if ranked else None
