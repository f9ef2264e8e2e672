"""The run's report: one page that needs no network."""

import html
from typing import Any

from oncozoo.datasets import Cohort
from oncozoo.evaluation import Fold
from oncozoo.model import Model


def render(
    cohort: Cohort, model: Model, folds: list[Fold], scores: dict[str, Any], details: dict[str, Any]
) -> str:
    return f"<!doctype html><p>{html.escape(scores['verdict'])}</p>"
