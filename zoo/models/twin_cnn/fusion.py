"""Probability-map fusion: each branch's classes summed into three findings, then averaged."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from oncozoo.datasets import InputError
from oncozoo.layers.fusion import fuse_by_class
from oncozoo.learning.branches import fusion_weights
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.selection.features import search_masks

FINDINGS = ("normal", "benign", "malignant")
FEWEST_PATIENTS = 10  # with fewer who have both modalities, the branches weigh the same
MASKS = 63  # all that there are of two branches and three classes
# For each finding: the classes of BreakHis, BACH, MIAS and DDSM by name, and by the paper's codes.
_NAMES = (
    "norm|normal|healthy",
    "benign.*|adenosis|fibroadenoma|phyllodestumou?r|tubularadenoma",
    "calc|malignant.*|insitu|invasive|.*carcinoma(insitu)?",
)
_CODES = ("n", "a|b|bc|bm|f|pt|ta", "m|dc|is|iv|lc|mc|pc")


def finding_map(classes: Sequence[str], codes: bool = True) -> np.ndarray | None:
    """A (classes, 3) matrix of ones and zeros, or None if some class has no known finding."""
    patterns = [f"{a}|{b}" for a, b in zip(_NAMES, _CODES, strict=True)] if codes else _NAMES
    words = [re.sub(r"[\W_]", "", name.lower()) for name in classes]
    matches = [[bool(re.fullmatch(pattern, word)) for pattern in patterns] for word in words]
    is_known = matches and all(sum(row) == 1 for row in matches)
    return np.array(matches, np.float32) if is_known else None


def findings(predictions: pd.DataFrame) -> pd.DataFrame:
    """Sums the probabilities of subtypes into normal, benign and malignant.

    Args:
        predictions: From `Model.predict`, with classes named or coded as in the paper's cohorts.

    Returns:
        The same table, with the three findings in place of the classes.

    Example:
        >>> subtypes = pd.DataFrame({"p_adenosis": [0.4], "p_DC": [0.3], "p_LC": [0.3]})
        >>> findings(subtypes)["prediction"].tolist()
        ['malignant']
    """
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


def weights(job: Job, validated: dict[str, np.ndarray], rows: Rows) -> list[float]:
    """Each branch's weight. `validated` holds out-of-fold estimates, and NaN outside a branch.

    It is searched on findings if the classes' names give them. A code such as "A" or "M" may mean
    anything in another cohort, so codes do not count.
    """
    if not (has_both := paired(validated, rows)).any():
        return [1 / len(validated)] * len(validated)
    estimates = {name: estimate[has_both] for name, estimate in validated.items()}
    targets = rows.targets[has_both]
    mapping = finding_map(rows.outcome.class_names, codes=False)
    if mapping is not None and mapping.any(axis=0).sum() > 1:
        estimates = {name: estimate @ mapping for name, estimate in estimates.items()}
        targets = mapping.argmax(axis=1)[targets]
    return list(fusion_weights(job, estimates, targets, rows.outcome.loss, "eosa").values())


def paired(validated: dict[str, np.ndarray], rows: Rows) -> np.ndarray:
    """Marks the rows that both branches validated, or none if they are too few to learn from."""
    has_both = np.isfinite(np.hstack([*validated.values()])).all(axis=1)
    return has_both & (len(set(rows.groups[has_both])) >= FEWEST_PATIENTS)


def selected_shares(
    job: Job, validated: dict[str, np.ndarray], weights: list[float], rows: Rows
) -> np.ndarray:
    """The paper's second use of BEOSA: which of each branch's probabilities enter the fusion.

    The printed fitness is best with all of them, so this one is the validation loss.

    Returns:
        A weight for each (branch, class). It is 0 for a probability that is left out.
    """
    shares = np.outer(weights, np.ones(rows.outcome.units))
    if not (has_both := paired(validated, rows)).any():
        return shares
    estimates, targets = np.stack([*validated.values()], axis=1)[has_both], rows.targets[has_both]

    def losses(masks: np.ndarray) -> Iterator[float]:
        for mask in masks:
            kept = shares * mask.reshape(shares.shape)
            fused = fuse_by_class(estimates, np.ones(estimates.shape[:2]), kept)
            yield rows.outcome.loss.value(fused.numpy(), targets)

    seed, everything = job.seed_for("fusion-mask"), np.ones(shares.size, bool)
    best = search_masks(losses, shares.size, "beosa", MASKS, None, seed, job.screen, everything)
    mask = best.mask.reshape(shares.shape)
    names = np.array(rows.outcome.class_names)
    job.record.notes["classes fused"] = {
        m: names[kept].tolist() for m, kept in zip(validated, mask, strict=True)
    }
    return shares * mask
