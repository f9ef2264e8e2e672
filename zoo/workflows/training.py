"""Training one model on a whole cohort."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import keras

from oncozoo.datasets import CATALOG, Cohort, check_folds
from oncozoo.entry import Entry
from oncozoo.evaluation.nested import Status, Study
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.inference import StreamedHead
from oncozoo.learning.records import JobRecord
from oncozoo.oracles.seeding import seeded
from oncozoo.preprocessing.guarding import narrowed
from oncozoo.storage.manifest import Manifest
from oncozoo.storage.presets import Location
from oncozoo.trained.assembly import assemble, describe_inputs
from oncozoo.trained.model import Model
from oncozoo.workflows import panels, progress, stages
from oncozoo.workflows.baseline import LinearBaseline
from oncozoo.workflows.recipes import Recipe, make_recipe
from oncozoo.workflows.transfer import starting_from

PACKAGES = ("oncozoo", "tensorflow", "keras", "keras-tuner", "numpy")
FEWEST_FOLDS = 2  # a search needs patients to train on and patients to validate on


def train(
    entry: str | Entry,
    cohort: Cohort | str,
    *,
    oracle: str | None = None,
    trials: int | None = None,
    seed: int = 0,
    paper: bool = False,
    options: Mapping[str, Any] | None = None,
    panel: int | None = None,
    start: Location | None = None,
    verbose: bool = True,
) -> Model:
    """Tunes and trains an entry on all of a cohort. Nothing is scored, and nothing is kept on disk.

    With the same arguments, this is the model that `fit` saves.

    Args:
        entry: The name of a zoo entry, or an instance of your own `oncozoo.entry.Entry`.
        cohort: From `oncozoo.datasets.read`, or a catalog name.
        oracle: Replaces the entry's oracle in each of its searches.
        trials: Replaces the number of candidates in each of its searches.
        seed: The same seed gives the same result.
        paper: Use the printed sizes and unscreened optimisers.
        options: The entry's options by name, such as `{"max_genes": 5}`.
        panel: The most features of the tables that the model may use, and ask for.
        start: A preset or run whose model is fine-tuned, in place of a search.
        verbose: Show progress on standard error.

    Returns:
        The model, which can `predict`, `save` and `export`.

    Raises:
        InputError: An argument is wrong, or the entry cannot take the cohort.

    Example:
        >>> train("aifsdl_pcd", "wdbc", trials=1, options={"masks": 5}, verbose=False)
        <aifsdl_pcd model: ['table'] -> ['benign', 'malignant']>
    """
    recipe = make_recipe(
        entry, cohort, options, paper, oracle=oracle, trials=trials, seed=seed, panel=panel
    )
    check_folds(recipe.cohort, FEWEST_FOLDS)
    if start is not None:
        recipe = starting_from(start, recipe)
    encoders = stages.make_encoders(recipe.entry, recipe.cohort)
    rows = stages.make_rows(recipe.entry, recipe.cohort, encoders)
    study = panels.cut_study(Study(recipe.entry, rows, recipe.settings))
    with (
        tempfile.TemporaryDirectory() as scratch,
        progress.bar(recipe.settings.entry, 1, "models", verbose) as bar,
        seeded(recipe.settings.seed),
    ):
        model, _ = train_on_all(recipe, study, encoders, Path(scratch), partial(progress.say, bar))
        progress.finish(bar)
    return model


def train_on_all(
    recipe: Recipe, study: Study, encoders: Mapping[str, keras.Model], work: Path, status: Status
) -> tuple[Model, JobRecord]:
    """The model of all of a study's rows, and the record of its job. Stages are kept in `work`."""
    head, job, outcome, intake, _ = study.learn(study.rows, work, status)
    StreamedHead(head, study.rows.images)  # refuses a head that does not pool its tiles
    panels.record_choice(study, job.record)
    intake, in_use = narrowed(intake, head, study.rows.cohort)
    cohort = recipe.cohort
    manifest = Manifest(
        **vars(recipe.settings),
        data=cohort.digest(),
        cohort=cohort.name if cohort.name in CATALOG else None,
        inputs=describe_inputs(in_use, encoders),
        outcome=outcome.kind,
        hyperparameters={search.name: search.best for search in job.record.searches},
        versions={name: metadata.version(name) for name in PACKAGES},
    )
    return Model(assemble(manifest.inputs, encoders, head, intake), manifest, outcome), job.record


def train_baseline(recipe: Recipe, study: Study, work: Path) -> Model | None:
    """The linear baseline of all of a study's rows. A study with images keeps none."""
    if study.rows.images:
        return None
    settings = Settings("linear", seed=study.settings.seed, panel=study.settings.panel)
    linear = Study(LinearBaseline(), study.rows, settings)
    return train_on_all(replace(recipe, settings=settings), linear, {}, work, lambda text: None)[0]
