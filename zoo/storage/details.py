"""details.json and metrics.json: what a run did, and how it scored."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict

from oncozoo.datasets import Cohort, FeatureBags, Table
from oncozoo.evaluation.records import FeatureSummary
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.records import JobRecord
from oncozoo.outcomes import outcome_of
from oncozoo.outcomes.scoring import Intervals
from oncozoo.storage import format_1
from oncozoo.storage.json_files import Json, as_record, read_json

DETAILS, METRICS = "details.json", "metrics.json"


class ModalitySize(TypedDict):
    """A table has `features`, and a set of images has `images`."""

    samples: int
    features: NotRequired[int]
    images: NotRequired[int]


@dataclass(frozen=True)
class CohortSummary:
    """A cohort in counts, with no patient's data."""

    name: str
    citation: str
    terms: str
    notes: list[str]  # what was read, and what was left out and why
    samples: int
    patients: int
    counts: dict[str, int]  # from `Outcome.counts`, such as the size of each class
    modalities: dict[str, ModalitySize]

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        outcome, sizes = outcome_of(cohort), {}
        for m, data in cohort.modalities.items():
            sizes[m] = ModalitySize(samples=int(data.present.sum()))
            if isinstance(data, Table):
                sizes[m]["features"] = len(data.features) + len(data.text_features)
            elif isinstance(data, FeatureBags):
                sizes[m]["features"] = len(data.features)
            else:
                sizes[m]["images"] = sum(map(len, data.pictures))
        return cls(
            cohort.name,
            cohort.citation,
            cohort.terms,
            cohort.summary().splitlines(),
            len(cohort),
            len(set(cohort.groups)),
            outcome.counts(outcome.truth(cohort)),
            sizes,
        )


@dataclass(frozen=True)
class PanelScore:
    """The linear baseline's held-out scores with a panel of one size."""

    features: int
    measures: Intervals


@dataclass(frozen=True)
class Details:
    """The content of details.json."""

    settings: Settings
    outcome: str  # the kind
    command: str | None  # that repeats the run, if it came from the command line
    call: str  # the same in Python
    inner_folds: int
    versions: dict[str, str]
    cohort: CohortSummary
    folds: list[JobRecord]
    final: JobRecord  # of the model that was trained on all patients
    features: dict[str, FeatureSummary]
    panel_sizes: list[PanelScore] = field(default_factory=list)  # of a run with a panel
    device: str = ""  # that trained the final model; format 1 did not record it


def read_details(folder: Path) -> Details:
    """The details of the run in a folder."""
    content = read_json(path := folder / DETAILS)
    if content.get("format") == 1:
        content = format_1.details(content)
    return as_record(content, Details, path)


def metrics_json(metrics: Any) -> Json:
    """The content of metrics.json, in which measures stand beside their record's other fields."""

    def flattened(fields: list[tuple[str, Any]]) -> Json:
        record = dict(fields)
        return {**record.pop("measures", {}), **record}

    return asdict(metrics, dict_factory=flattened)
