"""Reading and writing the JSON files of runs and models."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from oncozoo.datasets.errors import InputError
from oncozoo.oracles.storage import write_atomic

FORMAT = 2  # of runs and models; `format_1` opens older ones

T = TypeVar("T")
Json = dict[str, Any]


def write_json(path: Path, content: Json, allow_nan: bool = False) -> None:
    """Writes a file whole or not at all. Arrays become lists."""
    text = json.dumps(content, indent=1, allow_nan=allow_nan, default=lambda array: array.tolist())
    write_atomic(path, text.encode() + b"\n")


def read_json(path: Path) -> Json:
    """The content of a file, unless it is damaged or from a newer format."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise InputError(f"{path} is damaged or cut short. Copy it again from its source.")
    if isinstance(content.get("format"), int) and content["format"] > FORMAT:
        raise InputError(
            f"{path} has format {content['format']}, and this OncoZoo reads up to {FORMAT}. "
            "Upgrade OncoZoo."
        )
    return content


def as_json(record: Any) -> Json:
    """A dataclass's fields, after the number of the format."""
    return {"format": FORMAT, **asdict(record)}


def as_record(content: Json, kind: type[T], path: Path) -> T:
    """The dataclass that the content of the file at `path` describes, with its types checked."""
    try:
        return msgspec.convert(content, kind, dec_hook=lambda _, values: np.array(values))
    except msgspec.ValidationError as error:
        raise InputError(
            f"{path} was not written by OncoZoo, or was changed since: {error}. Give the folder "
            "of an OncoZoo run or model."
        ) from None
