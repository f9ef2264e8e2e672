"""Finding stored models: a run's, or a preset."""

import os
from importlib import resources
from pathlib import Path

from oncozoo.datasets.errors import InputError

MANIFEST = "manifest.json"
PRESETS = Path(str(resources.files("oncozoo.saved_models")))

Location = str | os.PathLike[str]


def presets() -> list[str]:
    """The names of the pretrained models."""
    return sorted(path.parent.name for path in PRESETS.glob(f"*/{MANIFEST}"))


def model_folder(source: Location) -> Path:
    """The folder that holds the model of a run folder, a model folder or a preset's name."""
    path = Path(source).expanduser()
    for folder in (path / "model", path):
        if (folder / MANIFEST).is_file():
            return folder
    if str(source) in presets():
        return PRESETS / source
    if (path / "run.json").is_file():
        raise InputError(f"The run in {source} has no model yet. Repeat its `fit` to finish it.")
    names = ", ".join(presets()) or "none"
    raise InputError(f"{source} is neither a run folder nor a preset. The presets are: {names}.")
