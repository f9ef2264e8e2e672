"""A finished validation's folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from oncozoo.outcomes import KINDS
from oncozoo.storage import spreadsheets
from oncozoo.storage.details import METRICS
from oncozoo.storage.json_files import Json, read_json
from oncozoo.trained.run import PREDICTIONS, REPORT, embedded, score_lines


@dataclass(frozen=True, repr=False)
class Validation:
    """A model's scores on an outside cohort. It shows as its report in a notebook.

    Args:
        folder: The `out` of `oncozoo.validate`, whose example shows one.
    """

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder).expanduser())

    @cached_property
    def metrics(self) -> Json:
        """The content of metrics.json. It has no measures if every sample was withheld."""
        return read_json(self.folder / METRICS)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each sample's truth, and its prediction or why that was withheld."""
        text_columns = ["sample", "group", "withheld", *KINDS[self.metrics["outcome"]].text_columns]
        frame = spreadsheets.read_csv(self.folder / PREDICTIONS, text_columns)
        numbers = frame.columns.difference(text_columns)
        return frame.assign(**frame[numbers].apply(pd.to_numeric))

    def __repr__(self) -> str:
        metrics, table = self.metrics, []
        if metrics["withheld"] < metrics["samples"]:
            table = score_lines(KINDS[metrics["outcome"]], {metrics["model"]: metrics})
        report = f"Report: {self.folder / REPORT}"
        return "\n".join([*table, metrics["verdict"], *metrics["notes"], report])

    def _repr_html_(self) -> str:
        return embedded(self.folder / REPORT)
