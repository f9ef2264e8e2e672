"""Reading and writing the JSON files of runs and models."""

import json
from pathlib import Path
from typing import Any

from oncozoo.datasets.errors import InputError
from oncozoo.oracles.storage import write_atomic

FORMAT = 1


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
