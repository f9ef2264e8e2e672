"""Whether a grid's rows are samples or features."""

from collections.abc import Collection

import numpy as np

from oncozoo.datasets import names
from oncozoo.datasets.errors import InputError
from oncozoo.datasets.formats.grid import Grid, RowsHold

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
_BARCODE = r"tcga_\w\w_\w{4}(_.*)?|gsm\d+|p_\d{7}(_.*)?|target_\d\d_.*|gtex_.*|[se]rr\d+"
_SAMPLE_LIKE = r"(sample|patient|subject|case|tumou?r|normal|control)_?\d+.*"
_FEATURE_LIKE = (
    r"ens[gt]\d+.*|.*_at|cg\d{8}|mimat\d+|hsa_.*|ilmn_\d+|(gene|probe|feature)_?\d+"
    r"|tp53|egfr|kras|myc|pten|brca1|erbb2|esr1|gapdh|actb|age|sex|gender|stage|grade"
)


class UnclearError(InputError):
    """Nothing settles a table's orientation."""


def parse(orientation: str | None) -> RowsHold | None:
    if orientation is not None and names.key(orientation) not in _SPELLINGS:
        raise InputError(
            f"--orientation is {orientation!r}. Use samples-in-rows or features-in-rows."
        )
    return None if orientation is None else _SPELLINGS[names.key(orientation)]


def _vote(samples: float, features: float) -> RowsHold | None:
    """The side with clearly more evidence."""
    return "samples" if samples > 2 * features else "features" if features > 2 * samples else None


def rows_hold(
    grid: Grid,
    columns: Collection[str],
    samples: Collection[str],
    count: int | None,
    asked: RowsHold | None,
) -> RowsHold:
    """Settle it from the format, then known names, then the user's word, then the names' look.

    `columns` and `samples` hold the keys of expected features and of samples in other files;
    `count` is the number of samples, where another file without IDs gives it.
    """
    if grid.rows_hold:
        return grid.rows_hold
    top, side = grid.header_keys[1:], grid.stub_keys
    height, width = grid.cells.numbers.shape
    has_stubs = grid.cells.words(grid.stub_column).mean() > 0.5

    def among(keys: list[str], known: Collection[str]) -> int:
        return len(set(keys).intersection(known))

    def like(keys: list[str], pattern: str) -> int:
        return int(names.matches(keys, pattern).sum())

    corner = grid.header_keys[grid.stub_column :][:1]
    named = _vote(among(grid.header_keys, columns), among(side, columns))
    joined = _vote(among(side, samples) / height, among(top, samples) / max(len(top), 1))
    if found := named or _vote(like(side, _BARCODE), like(top, _BARCODE)) or joined or asked:
        return found
    if like(corner, names.FEATURE_AXIS):
        return "features"
    if count is not None and (height == count) != (width - has_stubs == count):
        return "samples" if height == count else "features"
    if not has_stubs and corner != [""] and (grid.header or height != width):
        return "samples"
    words = grid.cells.is_word & (grid.cells.columns > 0)
    text_columns = np.bincount(grid.cells.columns[words], minlength=width) > height / 2
    text_columns[1 : 1 + len(top)] &= ~names.matches(top, names.ANNOTATION)
    text_rows = np.bincount(grid.cells.rows[words], minlength=height) > max(width / 2, 2)
    found = (
        _vote(text_columns.sum() * ~text_columns[1:].all(), text_rows.sum() * ~text_rows.all())
        or _vote(like(top, _FEATURE_LIKE), like(side, _FEATURE_LIKE))
        or _vote(like(side, _SAMPLE_LIKE), like(top, _SAMPLE_LIKE))
        # Xena writes "sample" in the corner above its genes, so that word shows nothing.
        or _vote(like(corner, f"{names.PATIENT}|sample_?id") + text_columns[1:].all(), 0)
    )
    if not found:
        raise UnclearError(
            f"Cannot tell whether the {height:,} rows of {grid.name} are samples or features: "
            "none of its names is a label column, or a sample in another file. Check those names, "
            "or give --orientation samples-in-rows or --orientation features-in-rows."
        )
    return found
