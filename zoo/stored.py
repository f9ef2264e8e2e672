"""Finding stored models, and reading the JSON records of runs and models."""

import json
import os
from importlib import resources
from pathlib import Path
from typing import Any

from oncozoo.datasets.errors import InputError
from oncozoo.oracles.storage import write_atomic

FORMAT = 1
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


def write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomic(path, json.dumps(content, indent=1, allow_nan=False).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged or cut short. Copy it again from its source.")
    if content.get("format", FORMAT) > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this OncoZoo reads up to {FORMAT}. "
            "Upgrade OncoZoo."
        )
    return content
