"""Whether a stored model has learned from any patient of a cohort."""

import contextlib

import numpy as np

from oncozoo import datasets
from oncozoo.datasets import Cohort, InputError, Table
from oncozoo.datasets.words import counted, listed
from oncozoo.storage import spreadsheets
from oncozoo.storage.folders import IDENTITY
from oncozoo.storage.patients import BY_ID, Fingerprints, read_fingerprints
from oncozoo.storage.presets import Location, model_folder, preset_recipes
from oncozoo.trained.model import Model
from oncozoo.trained.run import PREDICTIONS

# The means of new patients differ from the training ones by a standard error or more. Those of
# nearly the same patients differ by far less. A few features could agree by chance.
SAME_MEANS, FEWEST_MEANS = 0.25, 6
CENTRED = 1e-3  # deviations; a table that was standardised has means of 0, whoever is in it


def training_patients(source: Location, model: Model) -> list[Fingerprints]:
    """What can be had of a model's training patients: from its run folder, or from the catalog."""
    run = model_folder(source).resolve().parent
    in_run = (run / IDENTITY).is_file()
    if in_run and (stored := read_fingerprints(run)):
        return stored
    cohorts = []
    if in_run and (run / PREDICTIONS).is_file():  # a run of format 1 has only the IDs
        ids = spreadsheets.read_csv(run / PREDICTIONS, ["sample", "group"])[["sample", "group"]]
        cohorts.append(Fingerprints(ids.to_numpy(str).ravel()))
    recipe = preset_recipes().get(str(source))
    if catalog_data := model.manifest.cohort or (recipe and recipe["data"]):
        with contextlib.suppress(InputError):  # it cannot be had here: see `can_recognise`
            cohorts.append(Fingerprints.of(model.read(datasets.read(catalog_data))))
    return cohorts


def refuse_overlap(
    source: Location, model: Model, known: list[Fingerprints], cohort: Cohort
) -> None:
    """Raises InputError if the cohort, which has the model's columns, holds a training patient."""
    for prints in known:
        evidence, samples = prints.matches(cohort)
        if len(samples):
            others = " If they are other people, give them other IDs." * (evidence == BY_ID)
            raise InputError(
                f"{source} was trained on {counted(len(samples), 'sample')} of this cohort, as "
                f"their {evidence} show: {listed(cohort.samples[samples])}. They would not be "
                f"held out. Remove those patients, or leave out --start.{others}"
            )
    is_same = cohort.name == model.manifest.cohort or cohort.digest() == model.manifest.data
    if is_same or (not can_recognise(known) and has_training_means(model, cohort)):
        raise InputError(
            f"{source} was trained on this cohort, or on nearly all of it, so its patients would "
            "not be held out. Start from it with new patients, or leave out --start."
        )


def can_recognise(known: list[Fingerprints]) -> bool:
    """Whether training patients would be recognised under other IDs."""
    return any(prints.tables or prints.pictures.size for prints in known)


def has_training_means(model: Model, cohort: Cohort) -> bool:
    """Whether a table's means lie too near the training means for other patients."""
    for m, table in cohort.modalities.items():
        if isinstance(table, Table):
            scale = model.inputs[m]["scale"]
            mean, spread = np.array(scale["mean"]), np.array(scale["spread"])
            values = np.ma.masked_invalid(table.values[:, scale["columns"]].astype(float))
            usable = (np.abs(mean) > CENTRED * spread) & (spread > 0) & (values.count(axis=0) > 0)
            errors = (values.mean(axis=0) - mean) * np.sqrt(values.count(axis=0))
            gaps = np.abs(np.asarray(errors)[usable] / spread[usable])
            if len(gaps) >= FEWEST_MEANS and np.quantile(gaps, 0.8) < SAME_MEANS:
                return True
    return False
