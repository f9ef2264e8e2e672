"""The run's report: one page that needs no network."""

from dataclasses import asdict

from oncozoo.datasets import Cohort, Images, Table
from oncozoo.datasets.modalities import FeatureBags
from oncozoo.evaluation import resampling, results
from oncozoo.evaluation.records import Metrics
from oncozoo.evaluation.settings import Settings
from oncozoo.models import ENTRIES, About
from oncozoo.outcomes import outcome_of
from oncozoo.report import maps, mistakes, panel, searches, tables
from oncozoo.report.pages import page
from oncozoo.storage.details import Details, metrics_json
from oncozoo.trained.model import Model


def render(
    cohort: Cohort,
    about: About,
    model: Model,
    folds: results.Results,
    metrics: Metrics,
    details: Details,
) -> str:
    """The page of a run whose entry `about` describes."""
    outcome, tested = outcome_of(cohort), results.held_out(cohort, folds)
    shown_elsewhere, size = cohort.describe(), details.settings.panel
    annotated = [isinstance(x, Images) and x.annotated for x in cohort.modalities.values()]
    kinds = list(map(input_kind, cohort.modalities.values()))
    return page(
        "run.html",
        outcome=outcome,
        about=about,
        method=about.method_of(outcome.kind, kinds, annotated),
        cohort=details.cohort,
        settings=details.settings,
        versions=details.versions,
        device=details.device,
        inner_folds=details.inner_folds,
        notes=[note for note in details.cohort.notes if note not in shown_elsewhere],
        scores=metrics_json(metrics),
        resamples=resampling.RESAMPLES,
        folds=tables.fold_scores(cohort, folds),
        figures=outcome.report_values(tested),
        clinical_columns=dict.fromkeys(name for fold in folds for name in fold.clinical_columns),
        fold_unit="site" if cohort.hold_out_sites else "patient",
        searches=searches.describe(details),
        ranked=details.final.ranked,
        learned=details.final.notes,
        features=tables.features(details),
        panel_sizes=details.panel_sizes,
        panel_curve=size and panel.curve(outcome, details.panel_sizes, size, metrics.measures),
        maps=maps.held_out_cases(cohort, outcome, folds),
        mistakes=mistakes.worst(cohort, model, outcome.mistakes(tested.truth, tested.model)),
        command=details.command or details.call,
        from_python=not details.command,
    )


def input_kind(data: Table | Images) -> str:
    """As a manifest names it."""
    if isinstance(data, Table):
        return "table"
    return "features" if isinstance(data, FeatureBags) else "images"


def python_call(settings: Settings) -> str:
    """The call of `oncozoo.fit` with these settings."""
    given = {name: value for name, value in asdict(settings).items() if value or name == "seed"}
    rest = "".join(f", {name}={value!r}" for name, value in given.items() if name != "entry")
    entry = repr(settings.entry) if settings.entry in ENTRIES else f"{settings.entry}()"
    return f"oncozoo.fit({entry}, cohort, out='run'{rest})"
