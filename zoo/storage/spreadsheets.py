"""Tables of predictions, and writing them as CSV."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# What a spreadsheet would run as a formula. A plain number or a bare sign is harmless.
FORMULA = r"^(?![+-]?[\d.]*$)(?=[=+\-@\t\r])"


def predictions(p: np.ndarray, classes: Sequence[str], **columns: np.ndarray) -> pd.DataFrame:
    """`columns`, then the predicted class and each class's probability."""
    chances = {f"p_{name}": p[:, i] for i, name in enumerate(classes)}
    guess = np.array(classes, object)[p.argmax(axis=1)]
    return pd.DataFrame({**columns, "prediction": guess, **chances})


def to_csv(frame: pd.DataFrame) -> str:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    text = frame.select_dtypes(exclude="number").astype(object).replace(FORMULA, "'", regex=True)
    return frame.assign(**text).to_csv(index=False, float_format="%.7g", lineterminator="\n")
