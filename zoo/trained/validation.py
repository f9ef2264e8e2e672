"""A finished validation's folder."""

from functools import cached_property

import pandas as pd

from oncozoo.outcomes import KINDS
from oncozoo.storage import spreadsheets
from oncozoo.trained.run import PREDICTIONS, REPORT, Scored, score_lines


class Validation(Scored):
    """A model's scores on an outside cohort. It shows as its report in a notebook.

    Its `metrics` have no measures if every sample was withheld.

    Args:
        folder: The `out` of `oncozoo.validate`, whose example shows one.
    """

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
