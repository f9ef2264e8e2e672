"""Finding stored models: a run's, or a preset."""

import json
import os
from importlib import resources
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from oncozoo.datasets.errors import InputError
from oncozoo.storage.folders import IDENTITY
from oncozoo.storage.manifest import MANIFEST

PRESETS = Path(str(resources.files("oncozoo.saved_models")))
BASELINE = "baseline"  # in a model's folder: that of its linear baseline

Location = str | os.PathLike[str]


class PresetRecipe(TypedDict):
    """An item of recipes.json."""

    task: str  # in words, for the card
    entry: str
    data: str | dict[str, str]  # catalog names
    options: NotRequired[dict[str, Any]]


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
