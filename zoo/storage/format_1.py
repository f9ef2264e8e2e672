"""The migration from format 1, which version 0.1.0 wrote, to format 2.

Finished runs and models are migrated as they are read, and their files stay as they are. The Keras
model's part is in `oncozoo.trained.assembly`.
"""

import re
import shutil
from pathlib import Path

from oncozoo.storage.json_files import Json, read_json, write_json

OUTCOME = "classes"  # the only kind that it had
WORK = "work"  # where a run kept its finished stages
TASK = re.compile(r"final|[a-z]+-\d+")  # the folders in there: fold-0 or, in a comparison, alo-0


def manifest(content: Json) -> Json:
    """Of manifest.json."""
    return {**content, "outcome": OUTCOME}


def cohort_summary(content: Json) -> Json:
    """Of the cohort in details.json."""
    return {("counts" if key == "classes" else key): value for key, value in content.items()}


def details(content: Json) -> Json:
    """Of details.json."""
    return {**content, "outcome": OUTCOME, "cohort": cohort_summary(content.get("cohort", {}))}


def fold_result(content: Json) -> Json:
    """Of a finished fold of a stopped run."""
    parts = dict(content["outputs"])
    return {
        "held_out": content["held"],
        "prediction": parts.pop("probabilities"),
        "parts": parts,
        "effects": content["importance"],
        **{key: content[key] for key in ("without", "linear", "record")},
    }


def move_work(folder: Path, work: Path) -> None:
    """Moves a stopped run's finished folds to the folder `work`. It can be stopped and repeated.

    The stages of an unfinished fold are dropped, since the entries now search other spaces.
    """
    old = folder / WORK
    for task in [path for path in old.glob("*/") if TASK.fullmatch(path.name)]:
        if (result := task / "fold.json").exists():
            migrated = fold_result(read_json(result))
            write_json(work / task.name / result.name, migrated, allow_nan=True)
        shutil.rmtree(task)
    if old.is_dir() and not any(old.iterdir()):
        old.rmdir()
