"""Probability-map fusion: each branch's classes summed into three findings, then averaged."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncozoo.datasets import InputError
from oncozoo.learning.branches import fusion_weights
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows

FINDINGS = ("normal", "benign", "malignant")
FEWEST_PATIENTS = 10  # with fewer who have both modalities, the branches weigh the same
# The classes of BreakHis, BACH, MIAS and DDSM, by the paper's codes and by their names.
_NAMES = (
    "n|norm|normal|healthy",
    "a|b|bc|bm|f|pt|ta|benign.*|adenosis|fibroadenoma|phyllodestumou?r|tubularadenoma",
    "m|calc|dc|is|iv|lc|mc|pc|malignant.*|insitu|invasive|.*carcinoma(insitu)?",
)


def finding_map(classes: Sequence[str]) -> np.ndarray | None:
    """A (classes, 3) matrix of ones and zeros, or None if some class has no known finding."""
    words = [re.sub(r"[\W_]", "", name.lower()) for name in classes]
    found = np.array([[bool(re.fullmatch(names, word)) for names in _NAMES] for word in words])
    return found.astype(np.float32) if (found.sum(axis=1) == 1).all() else None


def findings(predictions: pd.DataFrame) -> pd.DataFrame:
    """The `p_<class>` columns of a model that knows subtypes, summed into the three findings."""
    columns = [name for name in predictions if name.startswith("p_")]
    if (mapping := finding_map([name[2:] for name in columns])) is None:
        unknown = next(name[2:] for name in columns if finding_map([name[2:]]) is None)
        raise InputError(
            f"The class {unknown!r} is not known as normal, benign or malignant. "
            f"Name it so, as in 'benign {unknown}'."
        )
    summed = predictions[columns].to_numpy() @ mapping
    frame = pd.DataFrame(summed, predictions.index, [f"p_{name}" for name in FINDINGS])
    frame.insert(0, "prediction", np.array(FINDINGS)[summed.argmax(axis=1)])
    return pd.concat(
        [predictions.drop(columns=[*columns, "prediction"], errors="ignore"), frame], axis=1
    )


def weights(job: Job, validated: dict[str, np.ndarray], samples: Rows) -> list[float]:
    """Each branch's weight, searched on findings. `validated` is NaN outside a branch."""
    both = np.isfinite(sum(validated.values())).all(axis=1)
    if len(set(samples.groups[both])) < FEWEST_PATIENTS:
        return [1 / len(validated)] * len(validated)
    mapping = finding_map(samples.classes)
    if mapping is None or mapping.any(axis=0).sum() < 2:
        mapping = np.eye(len(samples.classes))
    summed = {name: p[both] @ mapping for name, p in validated.items()}
    y = mapping.argmax(axis=1)[samples.labels[both]]
    return list(fusion_weights(job, summed, y, "eosa").values())
