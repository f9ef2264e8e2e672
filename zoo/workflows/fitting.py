"""The main job: score an entry on held-out patients, then train, save and export it."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo.datasets import Cohort, InputError, check_folds
from oncozoo.entry import Entry
from oncozoo.evaluation import results, sites
from oncozoo.evaluation.nested import Study, outer_folds
from oncozoo.evaluation.records import Sites
from oncozoo.oracles.storage import write_atomic
from oncozoo.outcomes import outcome_of
from oncozoo.report import python_call, render
from oncozoo.serving.saved_model import GRAPH
from oncozoo.storage import folders, spreadsheets
from oncozoo.storage.details import DETAILS, METRICS, CohortSummary, Details, metrics_json
from oncozoo.storage.json_files import as_json, write_json
from oncozoo.storage.manifest import read_manifest
from oncozoo.storage.patients import write_fingerprints
from oncozoo.storage.presets import BASELINE, Location
from oncozoo.trained.keras_file import is_intact
from oncozoo.trained.model import Model
from oncozoo.trained.run import PREDICTIONS, REPORT, Run
from oncozoo.workflows import hardware, overlap, panels, progress, scheduling, stages
from oncozoo.workflows.cluster import connect
from oncozoo.workflows.recipes import Recipe, make_recipe
from oncozoo.workflows.training import train_baseline, train_on_all
from oncozoo.workflows.transfer import starting_from

MODEL, SERVING, PARTS = "model", "serving", "parts.csv"


def fit(
    entry: str | Entry,
    cohort: Cohort | str,
    out: Location,
    *,
    oracle: str | None = None,
    trials: int | None = None,
    folds: int = 5,
    seed: int = 0,
    paper: bool = False,
    options: Mapping[str, Any] | None = None,
    panel: int | None = None,
    start: Location | None = None,
    scheduler: str | None = None,
    verbose: bool = True,
    command: str | None = None,
) -> Run:
    """Scores an entry by patient in nested folds, then trains it on all patients, as `train` does.

    The same call again resumes a stopped run, or opens a finished one.

    Args:
        entry: The name of a zoo entry, or an instance of your own `oncozoo.entry.Entry`.
        cohort: From `oncozoo.datasets.read`, or a catalog name.
        out: The folder for the report, the predictions, the model and its export.
        folds: The number of outer folds.
        scheduler: The address of a Dask scheduler, to spread the folds over its workers.
        command: What the report shows as the way to repeat the run.
        oracle, trials, seed, paper, options, panel, start, verbose: As for `train`.

    Returns:
        The finished run.

    Raises:
        InputError: An argument is wrong, the entry cannot take the cohort, or `out` holds
            something else.

    Example:
        >>> import tempfile
        >>> quick = {"folds": 2, "trials": 1, "options": {"masks": 5}, "verbose": False}
        >>> with tempfile.TemporaryDirectory() as out:
        ...     fit("aifsdl_pcd", "wdbc", out, **quick).metrics["auc"]["value"] > 0.95
        True
    """
    chosen = {"oracle": oracle, "trials": trials, "folds": folds, "seed": seed, "panel": panel}
    recipe = make_recipe(entry, cohort, options, paper, **chosen)
    check_folds(recipe.cohort, recipe.settings.folds)
    call = python_call(replace(recipe.settings, start=None if start is None else str(start)))
    if start is not None:
        recipe = starting_from(start, recipe)
    settings, folder = recipe.settings, Path(out).expanduser()
    with connect(scheduler) as cluster, folders.claim(folder, recipe.identity()):
        if not is_finished(folder):
            encoders = stages.make_encoders(recipe.entry, recipe.cohort)
            work = folders.open_work(folder, stages.provenance(encoders))
            rows = stages.make_rows(recipe.entry, recipe.cohort, encoders, cluster)
            study = Study(recipe.entry, rows, settings)
            tasks = {
                f"fold-{k}": scheduling.Task(settings, held_out)
                for k, held_out in enumerate(outer_folds(recipe.cohort, settings))
            }
            with progress.bar(settings.entry, len(tasks) + 1, "models", verbose) as bar:
                with scheduling.scoring(study, tasks, work, bar, cluster) as fold_results:
                    status = partial(progress.say, bar, "all patients")
                    final = panels.cut_study(study)
                    model, record = train_on_all(recipe, final, encoders, work / "final", status)
                    baseline = train_baseline(recipe, final, work / BASELINE)
                    scored = fold_results()
                held_out = [task.held_out for task in tasks.values()]
                panel_sizes = panels.score_sizes(study, held_out) if settings.panel else []
                tested = results.held_out(recipe.cohort, scored)
                by_site = sites.check(recipe.cohort, settings, tested, partial(linear_fold, study))
                status("saving")
                details = Details(
                    settings=settings,
                    outcome=model.outcome.kind,
                    command=command,
                    call=call,
                    inner_folds=record.inner_folds,
                    versions=model.manifest.versions,
                    cohort=CohortSummary.of(recipe.cohort),
                    folds=[fold.record for fold in scored],
                    final=record,
                    features=results.features(scored),
                    panel_sizes=panel_sizes,
                    device=hardware.device(),
                )
                if baseline:
                    baseline.overwrite(folder / MODEL / BASELINE)
                write_outputs(folder, recipe, model, scored, details, by_site)
                progress.finish(bar)
        folders.close_work(folder)
    return Run(folder)


def linear_fold(study: Study, held_out: np.ndarray) -> np.ndarray:
    """The linear baseline's predictions for the held-out samples, from its panel if it has one."""
    return panels.cut_study(study, held_out).linear(held_out)


def is_finished(folder: Path) -> bool:
    """Whether a run folder has all its outputs, and a model that would load."""
    try:
        has_model = is_intact(folder / MODEL, read_manifest(folder / MODEL)[0])
    except (InputError, FileNotFoundError):
        return False
    has_files = all((folder / name).is_file() for name in (PREDICTIONS, METRICS, DETAILS, REPORT))
    return has_model and has_files and any((folder / SERVING).glob(f"[0-9]*/{GRAPH}"))


def write_outputs(
    folder: Path,
    recipe: Recipe,
    model: Model,
    scored: results.Results,
    details: Details,
    by_site: Sites | None,
) -> None:
    """Fills the run folder. The export comes last, so a stop cannot lead to a second version."""
    cohort = recipe.cohort
    write_fingerprints(folder, [overlap.fingerprints(cohort, model), *recipe.earlier_patients])
    model.overwrite(folder / MODEL)
    for name, table in prediction_tables(cohort, scored).items():
        write_atomic(folder / name, spreadsheets.to_csv(table).encode())
    fits = sum(record.fits for record in [*details.folds, details.final])
    metrics = results.score(cohort, scored, fits, by_site)
    write_json(folder / METRICS, metrics_json(metrics))
    write_json(folder / DETAILS, as_json(details))
    report = render(cohort, recipe.about, model, scored, metrics, details)
    write_atomic(folder / REPORT, report.encode())
    model.export(folder / SERVING)


def prediction_tables(cohort: Cohort, scored: results.Results) -> dict[str, pd.DataFrame]:
    """The held-out predictions of the model and of any parts, by file name."""
    outcome, tested = outcome_of(cohort), results.held_out(cohort, scored)
    columns = {
        "sample": cohort.samples,
        "group": cohort.groups,
        "fold": tested.folds,
        **outcome.truth_columns(tested.truth),
        **outcome.columns(tested.model),
    }
    tables = {PREDICTIONS: pd.DataFrame(columns)}
    parts = [
        pd.DataFrame({"part": name, "sample": cohort.samples[index], **outcome.columns(answers)})
        for name, (index, answers) in results.parts(scored).items()
    ]
    return tables | ({PARTS: pd.concat(parts, ignore_index=True)} if parts else {})
