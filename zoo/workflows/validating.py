"""Scoring a stored model on another laboratory's labelled patients."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from oncozoo.datasets import Cohort, InputError, Table, read
from oncozoo.datasets.words import counted
from oncozoo.evaluation.differences import TableDifference, table_difference
from oncozoo.evaluation.records import Scores, Subset
from oncozoo.evaluation.scores import beside_baselines
from oncozoo.evaluation.sites import by_site
from oncozoo.oracles.storage import write_atomic
from oncozoo.outcomes import Classes, Outcome, Predictions, Survival
from oncozoo.outcomes.scoring import LINEAR
from oncozoo.report.validation import render
from oncozoo.serving.saved_model import GRAPH
from oncozoo.storage import folders, spreadsheets
from oncozoo.storage.details import METRICS, CohortSummary, metrics_json
from oncozoo.storage.json_files import write_json
from oncozoo.storage.manifest import MANIFEST
from oncozoo.storage.patients import write_fingerprints
from oncozoo.storage.presets import BASELINE, Location
from oncozoo.storage.validations import Outside, read_training
from oncozoo.trained.model import ALIGN_ASSUMPTION, Model, load
from oncozoo.trained.run import PREDICTIONS, REPORT, Run
from oncozoo.trained.validation import Validation
from oncozoo.workflows import overlap, stages
from oncozoo.workflows.class_names import with_classes
from oncozoo.workflows.fitting import MODEL, SERVING


def validate(
    model: Location | Model | Run,
    cohort: Cohort | str,
    out: Location,
    *,
    align: bool = False,
    rename: Mapping[str, str] | None = None,
) -> Validation:
    """Scores a model on a labelled cohort that had no part in making it.

    Args:
        model: A run, its folder, a preset's name or a model.
        cohort: From `oncozoo.datasets.read`, with `one_class=True` if it may have only one, or a
            catalog name.
        out: The folder for the report, the scores and the predictions.
        align: Move the tables to the training scale by this cohort's own statistics, never its
            labels. `out` then also gets the model that is fixed to this laboratory.
        rename: The model's class for each of the cohort's that does not match by its spelling.

    Returns:
        The finished validation.

    Raises:
        InputError: The model was trained on one of these patients, the cohort has another outcome
            or lacks the model's inputs, or `out` holds something else.

    Example:
        >>> import dataclasses, oncozoo, tempfile
        >>> wdbc = dataclasses.replace(oncozoo.datasets.load("wdbc"), name="")
        >>> ours, theirs = wdbc.take(np.arange(400)), wdbc.take(np.arange(400, 569))
        >>> model = oncozoo.train("auto", ours, trials=1, verbose=False)
        >>> with tempfile.TemporaryDirectory() as out:
        ...     validate(model, theirs, out).metrics["auc"]["value"] > 0.95
        True
    """
    if not isinstance(model, Model):
        model = model.model if isinstance(model, Run) else load(model)
    name, source = name_of(model), model.folder
    cohort = cohort if isinstance(cohort, Cohort) else read(cohort)
    cohort = with_outcome_of(model, name, cohort, rename)
    inputs = model.read(cohort)
    cohort = cohort.take(pd.Index(cohort.samples).get_indexer(inputs.samples))
    known = overlap.training_patients(model)
    notes = [overlap.refuse_overlap(name, model, known, cohort)]
    notes += [ALIGN_ASSUMPTION] if align else []
    training = read_training(source) if source else None
    folder = Path(out).expanduser()
    with folders.claim(folder, identity(model, cohort, align)):
        model = model.aligned(inputs) if align else model
        prediction, reasons = model.answers(inputs)
        outcome, answered = model.outcome, reasons == ""
        baseline, linear, why_none = baseline_answers(source, cohort, align, answered)
        baselines = {} if linear is None else {LINEAR: linear}
        cuts = training.scores.get("cuts", ()) if training else ()
        every = Predictions(outcome.truth(cohort), prediction, cohort.groups, baselines, cuts=cuts)
        tested = every.take(answered) if answered.any() else None
        scores = beside_baselines(outcome, tested) if tested else None
        outside = Outside(
            model=name,
            outcome=outcome.kind,
            aligned=align,
            samples=len(cohort),
            withheld=int((~answered).sum()),
            reasons=dict(Counter(reasons[~answered].tolist()).most_common()),
            verdict=verdict(scores, reasons),
            notes=notes + why_none if tested else notes,
            sites=site_scores(outcome, tested, cohort, answered) if tested else {},
            cohort=CohortSummary.of(cohort),
            differences=differences(model, inputs),
        )
        metrics = (metrics_json(scores) if scores else {}) | metrics_json(outside)
        table = prediction_table(model, cohort, prediction, reasons)
        write_atomic(folder / PREDICTIONS, spreadsheets.to_csv(table).encode())
        write_json(folder / METRICS, metrics)
        write_atomic(folder / REPORT, render(outcome, metrics, tested, training).encode())
        if align and tested:
            write_fingerprints(folder, known)
            keep_aligned(folder, model, baseline)
    return Validation(folder)


def name_of(model: Model) -> str:
    """The name of a model's preset or run."""
    if model.folder is None:
        return f"the {model.manifest.entry} model"
    return (model.folder.parent if model.folder.name == MODEL else model.folder).name


def with_outcome_of(
    model: Model, name: str, cohort: Cohort, rename: Mapping[str, str] | None
) -> Cohort:
    """The cohort with its labels in the model's terms."""
    outcome = model.outcome
    if isinstance(outcome, Classes):
        if cohort.outcome != outcome.kind or not cohort.classes:
            raise InputError(
                f"{name} predicts the classes {', '.join(outcome.classes)}. Give --label a column "
                "of those, without --time."
            )
        return with_classes(cohort, outcome.classes, name, rename)
    if rename:
        raise InputError(f"{name} predicts no classes. Leave out --rename.")
    if isinstance(outcome, Survival) and cohort.years not in (None, outcome.horizon):
        raise InputError(
            f"{name} is scored at its own horizon, of {outcome.horizon:g} years. Leave out --years."
        )
    return outcome.adopt(cohort, name)


def identity(model: Model, cohort: Cohort, align: bool) -> folders.Identity:
    """What ties a folder to this validation."""
    validated = f"{stages.weights_hash(model.keras)}{' aligned' * align}"
    return folders.Identity(model.manifest.entry, data=cohort.digest(), validated=validated)


def baseline_answers(
    source: Path | None, cohort: Cohort, align: bool, answered: np.ndarray
) -> tuple[Model | None, np.ndarray | None, list[str]]:
    """The linear baseline of the model in a folder and its predictions, or a note on why not."""
    if source is None or not (source / BASELINE / MANIFEST).is_file():
        return None, None, ["No linear baseline was kept with this model."]
    baseline = load(source / BASELINE)
    try:
        inputs = baseline.read(cohort)
        baseline = baseline.aligned(inputs) if align else baseline
    except InputError as error:
        return None, None, [f"The linear baseline is left out. {error}"]
    prediction, reasons = baseline.answers(inputs)
    rows = pd.Index(inputs.samples).get_indexer(cohort.samples)
    refusals = [reason for reason in reasons[rows][answered] if reason]
    # It is scored on the model's samples, and may withhold a few others.
    if 2 * len(refusals) > answered.sum():
        return baseline, None, [f"The linear baseline is left out, as it withholds: {refusals[0]}"]
    return baseline, prediction[rows], []


def site_scores(
    outcome: Outcome, tested: Predictions, cohort: Cohort, answered: np.ndarray
) -> dict[str, Subset]:
    """The scores of each site's answered samples, if there are several sites."""
    if cohort.sites is None or len(set(cohort.sites[answered])) < 2:
        return {}
    return by_site(outcome, tested, cohort.sites[answered])


def differences(model: Model, inputs: Cohort) -> dict[str, TableDifference]:
    """How each table that `model.read` gave differs from the training one."""
    return {
        m: table_difference(table, model.inputs[m]["scale"])
        for m, table in inputs.modalities.items()
        if isinstance(table, Table)
    }


def verdict(scores: Scores | None, reasons: np.ndarray) -> str:
    """What the scores show, and for how many of the samples."""
    withheld = Counter(reason for reason in reasons.tolist() if reason)
    if scores and not withheld:
        return f"{scores.verdict} It answered all {counted(len(reasons), 'sample')}."
    ((commonest, _),) = withheld.most_common(1)
    if scores is None:
        return f"The model answered none of the {counted(len(reasons), 'sample')}. {commonest}"
    return (
        f"{scores.verdict} It withheld {withheld.total():,} of {counted(len(reasons), 'sample')}, "
        f"and the scores are of the rest. The commonest reason: {commonest}"
    )


def prediction_table(
    model: Model, cohort: Cohort, prediction: np.ndarray, reasons: np.ndarray
) -> pd.DataFrame:
    """Each sample's truth, and what `Model.predict` gives for it."""
    outcome = model.outcome
    known = {"sample": cohort.samples, "group": cohort.groups}
    known |= outcome.truth_columns(outcome.truth(cohort))
    return pd.DataFrame(known | model.columns(prediction, reasons))


def keep_aligned(folder: Path, model: Model, baseline: Model | None) -> None:
    """Saves and exports a model that was aligned. The same call again adds no second version."""
    if baseline:
        baseline.overwrite(folder / MODEL / BASELINE)
    model.overwrite(folder / MODEL)
    if not any((folder / SERVING).glob(f"[0-9]*/{GRAPH}")):
        model.export(folder / SERVING)
