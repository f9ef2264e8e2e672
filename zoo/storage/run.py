"""A finished run folder."""

import html
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import oncozoo
from oncozoo.storage.json_files import read_json

if TYPE_CHECKING:
    from oncozoo.storage.model import Model


def span(score: dict[str, Any]) -> str:
    if score["value"] is None:
        return "undefined"
    return f"{score['value']:.3f} ({score['low']:.3f} to {score['high']:.3f})"


def embedded(report: Path) -> str:
    """A page inside a notebook's output, with its styles kept to itself."""
    page = html.escape(report.read_text(encoding="utf-8"))
    return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:720px;border:0"></iframe>'


@dataclass(frozen=True, repr=False)
class Run:
    """It shows as its report in a notebook, and as a summary elsewhere."""

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / "metrics.json")

    @cached_property
    def details(self) -> dict[str, Any]:
        """The cohort's description, each fold's searches, and the features that were chosen."""
        return read_json(self.folder / "details.json")

    @cached_property
    def predictions(self) -> pd.DataFrame:
        text = dict.fromkeys(["sample", "group", "label", "prediction"], str)
        return pd.read_csv(self.folder / "predictions.csv", dtype=text, keep_default_na=False)

    @cached_property
    def model(self) -> "Model":
        return oncozoo.load(self.folder)

    def __repr__(self) -> str:
        found = self.metrics
        rows = {}
        for name, own in (found["apart"] or {self.details["settings"]["entry"]: found}).items():
            prefix = f"{name}: " if found["apart"] else ""
            rows[name] = own
            rows |= {f"  {part}": scores for part, scores in own.get("parts", {}).items()}
            rows[f"{prefix}linear baseline"] = own["baselines"]["linear"]
            rows[f"{prefix}majority class"] = own["baselines"]["majority"]
        width = max(map(len, rows)) + 2
        lines = [f"{'':{width}}{'accuracy (95% interval)':26}AUC (95% interval)"]
        lines += [f"{k:{width}}{span(v['accuracy']):26}{span(v['auc'])}" for k, v in rows.items()]
        return "\n".join([*lines, found["verdict"], f"Report: {self.folder / 'report.html'}"])

    def _repr_html_(self) -> str:
        return embedded(self.folder / "report.html")
