"""Finding stored models: a run's, or a preset."""

import json
import os
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Any, TypedDict

from oncozoo import datasets
from oncozoo.datasets import Cohort, InputError, Table
from oncozoo.storage.folders import IDENTITY
from oncozoo.storage.manifest import MANIFEST

PRESETS = Path(str(resources.files("oncozoo.saved_models")))
BASELINE = "baseline"  # in a model's folder: that of its linear baseline
SUMMARY = "summary.json"  # in a preset's folder: its scores, and its cohort's counts

Location = str | os.PathLike[str]


class Reading(TypedDict, total=False):
    """How to get a cohort. It has `data` or `study`."""

    data: str | dict[str, str]  # catalog names
    study: str  # a folder in ONCOZOO_DATA/studies, with expression.tsv.gz and clinical.tsv
    read: dict[str, Any]  # keywords for `datasets.read`


class PresetRecipe(Reading, total=False):
    """An item of recipes.json. It has at least a task, an entry and a way to its cohort."""

    entry: str
    options: dict[str, Any]
    genes: str  # a file beside recipes.json that lists the only features to use
    cohort: dict[str, Any]  # what a study's files do not say: its name, classes, citation and terms
    ids: str  # a pattern for the IDs of the collection that the patients are from
    outside: dict[str, Reading]  # by title: the studies that it is validated on
    # Words for the card
    caution: str
    task: str
    inputs: str
    limits: list[str]


def presets() -> list[str]:
    """The names of the pretrained models.

    Returns:
        Names that `oncozoo.load` takes.

    Example:
        >>> "auto_wdbc" in presets()
        True
    """
    return sorted(path.parent.name for path in PRESETS.glob(f"*/{MANIFEST}"))


def preset_recipes() -> dict[str, PresetRecipe]:
    """How each preset is trained, by its name."""
    return json.loads((PRESETS / "recipes.json").read_text(encoding="utf-8"))


def read_cohort(reading: Reading) -> Cohort:
    """The cohort of a recipe or of an outside study."""
    keywords = reading.get("read", {})
    if "data" in reading:
        return datasets.read(reading["data"], **keywords)
    folder = Path(os.environ.get("ONCOZOO_DATA", ""), "studies", reading["study"]).expanduser()
    expression, labels = folder / "expression.tsv.gz", folder / "clinical.tsv"
    if not (expression.is_file() and labels.is_file()):
        raise InputError(
            f"This needs {expression} and {labels}, which cannot be downloaded for you. "
            "ONCOZOO_DATA names the folder of local copies."
        )
    return datasets.read({"expression": expression}, labels=labels, one_class=True, **keywords)


def training_cohort(name: str) -> Cohort:
    """The cohort that a preset is trained on."""
    recipe = preset_recipes()[name]
    cohort = replace(read_cohort(recipe), **recipe.get("cohort", {}))
    modalities = dict(cohort.modalities)
    if "genes" in recipe:
        genes = (PRESETS / recipe["genes"]).read_text(encoding="utf-8").split()
        for m, table in modalities.items():
            if isinstance(table, Table):
                modalities[m] = table.without(set(table.features) - set(genes))
    return replace(cohort, modalities=modalities, classes=tuple(cohort.classes))


def model_folder(source: Location) -> Path:
    """The folder that holds the model of a run folder, a model folder or a preset's name."""
    path = Path(source).expanduser()
    for folder in (path / "model", path):
        if (folder / MANIFEST).is_file():
            return folder
    if str(source) in presets():
        return PRESETS / source
    if (path / IDENTITY).is_file():
        raise InputError(f"The run in {source} has no model yet. Repeat its `fit` to finish it.")
    names = ", ".join(presets()) or "none"
    raise InputError(f"{source} is neither a run folder nor a preset. The presets are: {names}.")
