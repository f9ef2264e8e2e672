"""Which classes are findings, of which one tile is enough to label a whole slide."""

import re

import numpy as np

from oncozoo.layers.findings import FindingPooling
from oncozoo.learning.tiles import Tiles
from oncozoo.outcomes import Outcome
from oncozoo.vision.maps import Heat

_FINDING = re.compile(r"malignan|tumou?r|cancer|carcinoma|metasta|abnormal|lesion|invasive")
_NO_FINDING = re.compile(r"benign|^non?[\W_]*(malig|tum|canc|meta|les)|free$|^normal|^healthy")
_NORMAL = re.compile(r"norm(al)?|healthy")


def are_findings(outcome: Outcome) -> np.ndarray:
    """For each class, whether its name says that a slide is of it if any part is."""
    names = [name.casefold() for name in outcome.class_names] if outcome.kind == "classes" else []
    return np.array([bool(_FINDING.search(n)) and not _NO_FINDING.search(n) for n in names], bool)


def pooling_for(outcome: Outcome, tiles: Tiles) -> FindingPooling | None:
    """How to pool the probabilities of a model that learned from these tiles. None is the mean.

    One that learned from single images knows each tile's own class, so a slide is not to be
    averaged. One that learned from bags has put a slide's label on all of its tiles.
    """
    is_finding = are_findings(outcome)
    if is_finding.all() or not is_finding.any() or np.bincount(tiles.owners).max() > 1:
        return None
    return FindingPooling(np.flatnonzero(is_finding).tolist())


def mapped(outcome: Outcome, scores: np.ndarray) -> tuple[np.ndarray, str]:
    """The weights of a prediction's columns that a map of these tiles shows, and their title."""
    weights = np.zeros(scores.shape[1])
    if outcome.kind != "classes":
        weights[0] = 1
        return weights, "Risk" if outcome.kind == "survival" else "Predicted value"
    names = np.array(outcome.class_names)
    is_normal = np.array([bool(_NORMAL.fullmatch(name.casefold())) for name in names])
    for is_shown in (~is_normal, are_findings(outcome)):
        if is_shown.any() and not is_shown.all():
            weights[is_shown] = 1
            break
    else:
        weights[1 if len(names) == 2 else scores.mean(axis=0).argmax()] = 1
    return weights, f"Probability of {' or '.join(names[weights > 0])}"


def heat_of(outcome: Outcome, positions: np.ndarray, scores: np.ndarray) -> Heat:
    """What a map shows of its tiles' predictions."""
    weights, title = mapped(outcome, scores)
    limits = (0, 1) if outcome.kind == "classes" else None
    return Heat(positions, scores @ weights, title, limits)
