"""What an entry did while it learned one fold. It is stored in details.json."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SearchRecord:
    """One search for hyperparameters or features."""

    name: str
    oracle: str
    screened: bool
    measure: str  # what the scores are; lower is better
    scores: list[float | None]  # in the order tried; None for a candidate that failed
    best: dict[str, Any]  # the winner's hyperparameters
    opening_only: bool = False  # it ended before the optimiser's rule could move a candidate


@dataclass
class JobRecord:
    """All searches and choices of one job."""

    fits: int = 0  # networks trained; `Job.search` and `learning.training` count theirs
    inner_folds: int = 0
    searches: list[SearchRecord] = field(default_factory=list)
    chosen: dict[str, list[str]] = field(default_factory=dict)  # feature names per modality
    notes: dict[str, Any] = field(default_factory=dict)  # JSON for the report, such as weights
    ranked: list[str] = field(default_factory=list)  # tables that were normalised by their ranks
