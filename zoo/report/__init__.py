"""The run's report: one page that needs no network."""

from dataclasses import asdict
from typing import Any

from oncozoo import models
from oncozoo.datasets import Cohort
from oncozoo.evaluation import metrics, results
from oncozoo.evaluation.nested import Fold
from oncozoo.evaluation.settings import Settings
from oncozoo.report import curves, mistakes, searches, tables
from oncozoo.report.pages import page
from oncozoo.storage.model import Model


def render(
    cohort: Cohort, model: Model, folds: list[Fold], scores: dict[str, Any], details: dict[str, Any]
) -> str:
    """The page, from the contents of metrics.json and details.json."""
    p, linear = results.probabilities(folds), results.pooled(folds, lambda fold: fold["linear"])
    shown = cohort.describe()
    return page(
        "run.html",
        **{key: details[key] for key in ("cohort", "settings", "versions", "inner_folds")},
        about=models.about(details["settings"]["entry"]),
        notes=[note for note in cohort.notes if note not in shown],
        scores=scores,
        measures=tables.MEASURES,
        resamples=metrics.RESAMPLES,
        folds=tables.fold_sizes(cohort, folds, p),
        curves=curves.draw(cohort, p, linear),
        confusion=tables.confusion(cohort, p),
        searches=searches.describe(details),
        learned=details["final"]["notes"],
        features=tables.features(details),
        mistakes=mistakes.most_confident(cohort, model, p),
        command=details["command"] or details["call"],
        from_python=not details["command"],
    )


def python_call(settings: Settings) -> str:
    given = {name: value for name, value in asdict(settings).items() if value or name == "seed"}
    rest = "".join(f", {name}={value!r}" for name, value in given.items() if name != "entry")
    return f"oncozoo.fit({settings.entry!r}, cohort, out='run'{rest})"
