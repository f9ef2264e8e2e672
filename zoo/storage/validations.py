"""What a validation records, and what it reads of the run that made its model."""

from dataclasses import dataclass
from pathlib import Path

from oncozoo.evaluation.differences import TableDifference
from oncozoo.evaluation.records import Subset
from oncozoo.storage.details import DETAILS, METRICS, CohortSummary, read_details
from oncozoo.storage.json_files import Json, as_record, read_json
from oncozoo.storage.presets import SUMMARY


@dataclass(frozen=True)
class Training:
    """A model's training cohort, and its scores there."""

    cohort: CohortSummary
    scores: Json  # as in the run's metrics.json


@dataclass(frozen=True)
class Outside:
    """All of a validation's metrics.json but its scores, which stand beside these fields."""

    model: str
    outcome: str  # the kind
    aligned: bool
    samples: int
    withheld: int  # samples with no answer; the scores leave them out
    reasons: dict[str, int]  # how many were withheld for each, the most first
    verdict: str
    notes: list[str]
    sites: dict[str, Subset]
    cohort: CohortSummary
    differences: dict[str, TableDifference]  # by table


def read_training(folder: Path) -> Training | None:
    """What is known of the model in a folder, unless it was saved apart from its run."""
    if (path := folder / SUMMARY).is_file():
        return as_record(read_json(path), Training, path)
    if (folder.parent / DETAILS).is_file() and (folder.parent / METRICS).is_file():
        return Training(read_details(folder.parent).cohort, read_json(folder.parent / METRICS))
    return None
