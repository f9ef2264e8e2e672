"""CSV files that are safe to open in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

# What a spreadsheet would run as a formula. A plain number or a bare sign is harmless. The same
# after apostrophes gets one more too, so that reading can tell it from text that was escaped.
FORMULA = r"(?='*(?![+-]?[\d.]*$)[=+\-@\t\r])"


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    text = frame.select_dtypes(exclude="number").astype(object)
    escaped = text.replace(f"^{FORMULA}", "'", regex=True)
    return frame.assign(**escaped).to_csv(index=False, float_format="%.7g", lineterminator="\n")


def read_csv(path: Path, text_columns: Iterable[str]) -> pd.DataFrame:
    """What `to_csv` was given, without the apostrophes that it added."""
    types = dict.fromkeys(text_columns, str)
    frame = pd.read_csv(path, dtype=types, keep_default_na=False)
    text = frame[[name for name in types if name in frame]].astype(object)
    plain = text.replace(f"^'{FORMULA}", "", regex=True)
    return frame.assign(**plain.astype(frame[plain.columns].dtypes))
