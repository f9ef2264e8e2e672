"""A finished run folder."""

import html
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from oncozoo.outcomes import KINDS, Outcome
from oncozoo.outcomes.scoring import in_sentence, span
from oncozoo.quiet import import_tensorflow
from oncozoo.storage import spreadsheets
from oncozoo.storage.details import METRICS, read_details
from oncozoo.storage.json_files import Json, as_json, read_json

if TYPE_CHECKING:
    from oncozoo.trained.model import Model

PREDICTIONS, REPORT = "predictions.csv", "report.html"
GAP = 2  # spaces between the columns of the summary


def embedded(report: Path) -> str:
    """A page inside a notebook's output, with its styles kept to itself."""
    page = html.escape(report.read_text(encoding="utf-8"))
    return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


def score_lines(outcome: type[Outcome], models: Json, apart: bool = False) -> list[str]:
    """A text table of named scores and their baselines', which name them if they are `apart`."""
    rows = {}
    for name, scores in models.items():
        prefix = f"{name}: " if apart else ""
        rows[name] = scores
        rows |= {f"  {part}": measures for part, measures in scores.get("parts", {}).items()}
        for key, title in outcome.baseline_titles().items():
            if key in scores["baselines"]:
                rows[prefix + title] = scores["baselines"][key]
    cells = {name: [span(row[key]) for key in outcome.headline] for name, row in rows.items()}
    titles = [f"{in_sentence(outcome.titles[key])} (95% interval)" for key in outcome.headline]
    table = [["", *titles], *([name, *row] for name, row in cells.items())]
    widths = [GAP + max(map(len, column)) for column in zip(*table, strict=True)]
    return ["".join(map(str.ljust, row, widths)).rstrip() for row in table]


@dataclass(frozen=True, repr=False)
class Scored:
    """A folder with scores and a report. It shows as that report in a notebook."""

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder).expanduser())

    @cached_property
    def metrics(self) -> Json:
        """The content of metrics.json: the scores, with their intervals and baselines."""
        return read_json(self.folder / METRICS)

    def _repr_html_(self) -> str:
        return embedded(self.folder / REPORT)


class Run(Scored):
    """A finished run. It shows as its report in a notebook, and as a summary elsewhere.

    Args:
        folder: The `out` of `oncozoo.fit`, whose example shows one.
    """

    @cached_property
    def details(self) -> Json:
        """The cohort's description, each fold's searches, and the features that were chosen."""
        return as_json(read_details(self.folder))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each sample's prediction, from the fold that held it out."""
        text_columns = ["sample", "group", *self._outcome.text_columns]
        return spreadsheets.read_csv(self.folder / PREDICTIONS, text_columns)

    @cached_property
    def model(self) -> "Model":
        """The model that was trained on all patients."""
        import_tensorflow()
        from oncozoo.trained.model import load

        return load(self.folder)

    @property
    def _outcome(self) -> type[Outcome]:
        return KINDS[self.details["outcome"]]

    def __repr__(self) -> str:
        models = self.metrics["apart"] or {self.details["settings"]["entry"]: self.metrics}
        lines = score_lines(self._outcome, models, bool(self.metrics["apart"]))
        return "\n".join([*lines, self.metrics["verdict"], f"Report: {self.folder / REPORT}"])
