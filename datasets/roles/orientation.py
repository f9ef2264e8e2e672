"""Whether a grid's rows are samples or features."""

from collections.abc import Collection

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.barcodes import read_barcode
from oncozoo.datasets.formats.grid import Grid, RowsHold
from oncozoo.datasets.roles.id_columns import are_row_numbers

_SPELLINGS: dict[str, RowsHold] = {
    "samples_in_rows": "samples",
    "samples": "samples",
    "features_in_columns": "samples",
    "genes_in_columns": "samples",
    "features_in_rows": "features",
    "genes_in_rows": "features",
    "samples_in_columns": "features",
    "features": "features",
    "genes": "features",
}
# Accessions that the public archives give to samples, and to genes and probes.
_SAMPLE_ACCESSION = r"gsm\d+|[sed]rr\d+"
_FEATURE_ACCESSION = r"ens[gt]\d+.*|.*_at|cg\d{8}|mimat\d+|hsa_.*|ilmn_\d+"
_NAMES_READ = 2000  # enough to tell what an axis holds
_LEADING_COLUMNS = 3  # in which IDs are looked for


class UnclearOrientationError(InputError):
    """Nothing settles a table's orientation."""


def parse_orientation(orientation: str | None) -> RowsHold | None:
    if orientation is not None and names.key(orientation) not in _SPELLINGS:
        raise InputError(
            f"--orientation is {orientation!r}. Use samples-in-rows or features-in-rows."
        )
    return None if orientation is None else _SPELLINGS[names.key(orientation)]


def _stronger(for_samples: float, for_features: float) -> RowsHold | None:
    """The side that has over twice the other's evidence."""
    if for_samples > 2 * for_features:
        return "samples"
    return "features" if for_features > 2 * for_samples else None


def find_orientation(
    grid: Grid,
    fields: Collection[str],
    samples: Collection[str],
    sample_count: int | None,
    asked: RowsHold | None,
) -> RowsHold:
    """What the rows hold: by the format, by names known from elsewhere, by the user, or by cells.

    Args:
        grid: The table as it lay in its file.
        fields: The keys of the columns that the user named.
        samples: The ID keys of the samples in other sources.
        sample_count: The number of samples, where another source without IDs gives it.
        asked: The user's --orientation.

    Raises:
        UnclearOrientationError: None of these tells.
    """
    orientation = (
        grid.rows_hold
        or _by_known_names(grid, fields, samples)
        or asked
        or _by_accessions(grid)
        or _by_cells(grid, sample_count)
    )
    if not orientation:
        raise UnclearOrientationError(
            f"Cannot tell whether the {len(grid.cells.numbers):,} rows of {grid.name} are samples "
            "or features: none of its names is a label column, or a sample in another file. Check "
            "those names, or give --orientation samples-in-rows or --orientation features-in-rows."
        )
    return orientation


def _by_known_names(
    grid: Grid, fields: Collection[str], samples: Collection[str]
) -> RowsHold | None:
    def known_share(ids: Collection[str]) -> float:
        return len(set(names.id_keys(ids)).intersection(samples)) / max(len(ids), 1)

    in_header, in_stubs = (
        len(set(keys).intersection(fields)) for keys in (grid.header_keys, grid.stub_keys)
    )
    if orientation := _stronger(in_header, in_stubs):
        return orientation
    if not samples:
        return None
    # Saved row numbers would match any samples that are called 1, 2, 3.
    leading = range(_has_row_numbers(grid), min(_LEADING_COLUMNS, grid.cells.numbers.shape[1]))
    down = max((known_share(grid.cells.verbatim(j)[:_NAMES_READ]) for j in leading), default=0)
    return _stronger(down, known_share((grid.header or [])[1:_NAMES_READ]))


def _has_row_numbers(grid: Grid) -> bool:
    nameless = names.matches(grid.header_keys[:1], names.ROW_NUMBER).any()
    return bool(nameless and are_row_numbers(grid.cells.verbatim(0)))


def _by_accessions(grid: Grid) -> RowsHold | None:
    def count(titles: list[str]) -> tuple[int, int]:
        keys = names.keys(titles[:_NAMES_READ])
        barcodes = sum(read_barcode(title) is not None for title in titles[:_NAMES_READ])
        samples = barcodes + names.matches(keys, _SAMPLE_ACCESSION).sum()
        return int(samples), int(names.matches(keys, _FEATURE_ACCESSION).sum())

    samples_down, features_down = count(grid.stubs)
    samples_across, features_across = count((grid.header or [])[1:])
    return _stronger(samples_down + features_across, samples_across + features_down)


def _by_cells(grid: Grid, sample_count: int | None) -> RowsHold | None:
    """By the corner's title, the number of samples, or the way in which the text runs."""
    height, width = grid.cells.numbers.shape
    has_stubs = grid.cells.words(grid.stub_column).mean() > 0.5
    corner = grid.header_keys[grid.stub_column :][:1]
    if names.matches(corner, names.FEATURE_AXIS).any():
        return "features"
    if sample_count is not None and (height == sample_count) != (width - has_stubs == sample_count):
        return "samples" if height == sample_count else "features"
    unnamed_rows = not has_stubs and (corner != [""] or _has_row_numbers(grid))
    unnamed_rows = unnamed_rows and (grid.header is not None or height != width)
    if unnamed_rows or names.matches(grid.header_keys[1:], f"{names.SAMPLE}|{names.PATIENT}").any():
        return "samples"
    words = grid.cells.is_word & (grid.cells.columns > 0)
    text_columns = np.bincount(grid.cells.columns[words], minlength=width) > height / 2
    if grid.header:
        text_columns &= ~names.matches(grid.header_keys, names.ANNOTATION)
    text_rows = np.bincount(grid.cells.rows[words], minlength=height) > max(width / 2, 2)
    all_text = text_columns[1:].all()
    if orientation := _stronger(text_columns.sum() * ~all_text, text_rows.sum() * ~text_rows.all()):
        return orientation
    # Xena writes "sample" in the corner above its genes, so that word alone shows nothing.
    names_rows = names.matches(corner, f"{names.PATIENT}|sample_?id").any()
    return "samples" if names_rows or all_text else None
