"""manifest.json: what a model takes and gives, and how it was made."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NotRequired, TypedDict

from oncozoo.datasets import InputError
from oncozoo.datasets.images.views import View
from oncozoo.evaluation.settings import Settings
from oncozoo.outcomes import KINDS, Outcome
from oncozoo.storage import format_1
from oncozoo.storage.json_files import as_json, as_record, read_json, write_json

MANIFEST = "manifest.json"


class Input(TypedDict):
    """One modality of a model: a table, images or bags of tile features."""

    kind: Literal["table", "images", "features"]
    per_slide: NotRequired[bool]  # a sample's tiles come as features, or as a folder of images
    features: NotRequired[list[str]]  # the columns of numbers, in order
    text: NotRequired[list[str]]
    scale: NotRequired[dict[str, list]]  # from `preprocessing.drift.profile`
    view: NotRequired[View | None]  # of images: their resolution and field
    encoder: NotRequired[dict[str, Any]]  # of images: an `EncoderRecord`


@dataclass(frozen=True, kw_only=True)
class Manifest(Settings):
    """In the file, the outcome's own fields, such as `classes`, stand beside these."""

    data: str  # the hash of the training cohort
    cohort: str | None  # its name, if it is in the catalog
    inputs: dict[str, Input]
    outcome: str  # the kind
    hyperparameters: dict[str, dict[str, Any]]  # by search
    versions: dict[str, str]  # by package
    sha256: str = ""  # of model.keras, once it is saved


def write_manifest(folder: Path, manifest: Manifest, outcome: Outcome) -> None:
    """Writes the manifest of the model in a folder."""
    write_json(folder / MANIFEST, as_json(manifest) | asdict(outcome))


def read_manifest(folder: Path) -> tuple[Manifest, Outcome, int]:
    """The manifest and outcome of the model in a folder, and the format that it is stored in."""
    stored = read_json(path := folder / MANIFEST)
    content = format_1.manifest(stored) if stored.get("format") == 1 else stored
    manifest = as_record(content, Manifest, path)
    if manifest.outcome not in KINDS:
        raise InputError(f"{path} has the unknown outcome {manifest.outcome!r}. Upgrade OncoZoo.")
    return manifest, as_record(content, KINDS[manifest.outcome], path), stored.get("format", 0)
