"""Whether a stored model has learned from any patient of a cohort."""

import contextlib
import re

import numpy as np

from oncozoo import datasets
from oncozoo.datasets import Cohort, InputError, Table
from oncozoo.datasets.words import counted, listed
from oncozoo.storage import spreadsheets
from oncozoo.storage.details import DETAILS
from oncozoo.storage.folders import IDENTITY
from oncozoo.storage.patients import BY_ID, Fingerprints, read_fingerprints
from oncozoo.storage.presets import PRESETS, preset_recipes, training_cohort
from oncozoo.trained.model import Model
from oncozoo.trained.run import PREDICTIONS

# The means of new patients differ from the training ones by a standard error or more. Those of
# nearly the same patients differ by far less. A few features could agree by chance.
SAME_MEANS, FEWEST_MEANS = 0.25, 6
CENTRED = 1e-3  # deviations; a table that was standardised has means of 0, whoever is in it


def fingerprints(cohort: Cohort, model: Model) -> Fingerprints:
    """Those of a model's training cohort. Any cohort that it can answer has its features."""
    used = [name for given in model.inputs.values() for name in given.get("features", ())]
    return Fingerprints.of(cohort, used)


def training_patients(model: Model) -> list[Fingerprints]:
    """What can be had of a model's training patients: from its run folder, or from the catalog."""
    cohorts = []
    if model.folder and ((run := model.folder.parent) / IDENTITY).is_file():
        if stored := read_fingerprints(run):
            return stored
        # A run of format 1 has only the IDs. A validation's predictions are of other patients.
        if (run / DETAILS).is_file() and (run / PREDICTIONS).is_file():
            ids = spreadsheets.read_csv(run / PREDICTIONS, ["sample", "group"])
            cohorts.append(Fingerprints(ids[["sample", "group"]].to_numpy(str)))
    with contextlib.suppress(InputError):  # it cannot be had here, and the note says so
        if preset := preset_name(model):
            cohorts.append(fingerprints(training_cohort(preset), model))
        elif model.manifest.cohort:
            cohorts.append(fingerprints(datasets.load(model.manifest.cohort), model))
    return cohorts


def preset_name(model: Model) -> str | None:
    """The name of the preset that a model was loaded from, if any."""
    return model.folder.name if model.folder and model.folder.parent == PRESETS.resolve() else None


def refuse_overlap(name: str, model: Model, known: list[Fingerprints], cohort: Cohort) -> str:
    """Raises InputError if the cohort holds a training patient. Else it says what was compared."""
    for prints in known:
        evidence, samples = prints.matches(cohort)
        if len(samples):
            others = " If they are other people, give them other IDs." * (evidence == BY_ID)
            raise InputError(
                f"{name} was trained on {counted(len(samples), 'sample')} of this cohort, as "
                f"their {evidence} show: {listed(cohort.samples[samples])}. Scores on them would "
                f"be too high. Remove those patients.{others}"
            )
    if not known and (preset := preset_name(model)):
        refuse_same_collection(preset, cohort)
    is_compared = any(prints.can_compare(cohort) for prints in known)
    is_same = cohort.name == model.manifest.cohort or cohort.digest() == model.manifest.data
    if is_same or (not is_compared and has_training_means(model, model.read(cohort))):
        raise InputError(
            f"{name} was trained on this cohort, or on nearly all of it, so scores on it would be "
            "too high. Give a cohort of new patients."
        )
    if is_compared:
        return f"None of the patients that {name} was trained on was recognised here."
    return (
        f"The training data of {name} could not be compared with these samples. The scores hold "
        "only if it saw none of these patients."
    )


def refuse_same_collection(preset: str, cohort: Cohort) -> None:
    """For a preset whose patients are not at hand: raises InputError if any ID could be theirs."""
    pattern = preset_recipes()[preset].get("ids")
    if pattern and (alike := [s for s in cohort.samples if re.match(pattern, s, re.IGNORECASE)]):
        raise InputError(
            f"{preset} was trained on patients of the same collection as {listed(alike, 3)}, and "
            "its cohort is not at hand to tell which. Give a cohort from another collection."
        )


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
