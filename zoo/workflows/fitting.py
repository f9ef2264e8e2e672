"""The main job: score an entry on held-out patients, then train, save and export it."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from oncozoo import models
from oncozoo.datasets import CATALOG, Cohort, Table, read
from oncozoo.evaluation import results
from oncozoo.evaluation.nested import Fold, Study, outer_folds
from oncozoo.evaluation.settings import Settings
from oncozoo.oracles.storage import write_atomic
from oncozoo.report import python_call, render
from oncozoo.storage import spreadsheets
from oncozoo.storage.folders import claim
from oncozoo.storage.json_files import FORMAT, write_json
from oncozoo.storage.model import Model, assemble, describe_inputs
from oncozoo.storage.presets import Location
from oncozoo.storage.run import Run
from oncozoo.workflows import progress
from oncozoo.workflows.cluster import connect
from oncozoo.workflows.stages import check, prepare, score_folds
from oncozoo.workflows.transfer import starting_from

OUTPUTS = ("model/manifest.json", "serving/1", "predictions.csv", "metrics.json", "report.html")
PACKAGES = ("oncozoo", "tensorflow", "keras", "keras-tuner", "numpy")


def fit(
    entry: str,
    cohort: Cohort | str,
    out: Location,
    *,
    oracle: str | None = None,
    trials: int | None = None,
    folds: int = 5,
    seed: int = 0,
    paper: bool = False,
    options: Mapping[str, Any] | None = None,
    start: Location | None = None,
    scheduler: str | None = None,
    verbose: bool = True,
    command: str | None = None,
) -> Run:
    """Tune `entry` on a cohort (or a catalog name), score it by patient, and fill the folder `out`.

    `oracle` and `trials` replace the entry's own choice in each of its searches. `options` are the
    entry's. `start` is a preset or run to fine-tune, and `scheduler` a Dask scheduler's address.
    `command` is shown in the report as the way to repeat the run. The same call again resumes a
    stopped run.
    """
    cohort = cohort if isinstance(cohort, Cohort) else read(cohort)
    chosen = models.entry(entry, **{**(options or {}), "paper": paper})
    settings = Settings(entry, oracle, trials, folds, seed, paper, chosen.changed_options())
    check(entry, cohort, settings.folds)
    call = python_call(replace(settings, start=None if start is None else str(start)))
    if start is not None:
        chosen, cohort, settings = starting_from(start, cohort, settings)
    folder = Path(out).expanduser()
    identity = {**asdict(settings), "data": cohort.digest()}
    with connect(scheduler) as cluster, claim(folder, identity):
        if not all((folder / name).exists() for name in OUTPUTS):
            rows, encoders = prepare(chosen, cohort, cluster)
            study = Study(chosen, rows, settings)
            held = outer_folds(cohort, settings)
            tasks = {f"fold-{k}": (settings, own) for k, own in enumerate(held)}
            with progress.bar(entry, len(tasks) + 1, "models", verbose) as bar:
                scored = score_folds(study, tasks, folder / "work", bar, cluster)
                status = partial(progress.say, bar, "all patients")
                head, job = study.learn(rows, folder / "work" / "final", status)
                status("saving")
                versions = {name: metadata.version(name) for name in PACKAGES}
                manifest = {
                    "format": FORMAT,
                    **identity,
                    "cohort": cohort.name if cohort.name in CATALOG else None,
                    "inputs": describe_inputs(cohort),
                    "classes": list(cohort.classes),
                    "hyperparameters": {own["name"]: own["best"] for own in job.record.searches},
                    "versions": versions,
                }
                details = {
                    "format": FORMAT,
                    "settings": asdict(settings),
                    "command": command,
                    "call": call,
                    "inner_folds": job.record.inner_folds,
                    "versions": versions,
                    "cohort": describe(cohort),
                    "folds": [fold["record"] for fold in scored],
                    "final": asdict(job.record),
                    "features": results.features(scored),
                }
                model = Model(assemble(cohort, encoders, head), manifest)
                write_outputs(folder, cohort, model, scored, details)
                bar.set_postfix_str("done", refresh=False)
                bar.update()
        shutil.rmtree(folder / "work", ignore_errors=True)
    return Run(folder)


def describe(cohort: Cohort) -> dict[str, Any]:
    """The cohort in counts, with no patient's data."""
    counts = np.bincount(cohort.labels, minlength=len(cohort.classes))
    return {
        "name": cohort.name,
        "citation": cohort.citation,
        "terms": cohort.terms,
        "notes": list(cohort.notes),
        "samples": len(cohort),
        "patients": len(set(cohort.groups)),
        "classes": dict(zip(cohort.classes, counts.tolist(), strict=True)),
        "modalities": {
            m: {"samples": int(data.present.sum())}
            | (
                {"features": len(data.features) + len(data.text_features)}
                if isinstance(data, Table)
                else {"images": sum(map(len, data.pictures))}
            )
            for m, data in cohort.modalities.items()
        },
    }


def write_outputs(
    folder: Path, cohort: Cohort, model: Model, scored: list[Fold], details: dict[str, Any]
) -> None:
    model.save(folder / "model")
    if not (folder / "serving" / "1").exists():
        model.export(folder / "serving")
    fold_of = np.empty(len(cohort), int)
    for k, fold in enumerate(scored):
        fold_of[fold["held"]] = k
    table = spreadsheets.predictions(
        results.probabilities(scored),
        cohort.classes,
        sample=cohort.samples,
        group=cohort.groups,
        fold=fold_of,
        label=np.array(cohort.classes, object)[cohort.labels],
    )
    write_atomic(folder / "predictions.csv", spreadsheets.to_csv(table).encode())
    parts = [
        spreadsheets.predictions(
            p, cohort.classes, part=np.full(len(p), name), sample=cohort.samples[has]
        )
        for name, (has, p) in results.parts(scored).items()
    ]
    if parts:
        write_atomic(
            folder / "parts.csv", spreadsheets.to_csv(pd.concat(parts, ignore_index=True)).encode()
        )
    fits = sum(record["fits"] for record in [*details["folds"], details["final"]])
    scores = {**results.score(cohort, scored), "fits": fits}
    write_json(folder / "metrics.json", scores)
    write_json(folder / "details.json", details)
    write_atomic(folder / "report.html", render(cohort, model, scored, scores, details).encode())
