"""The files of a search in its project folder, which may hold other files too."""

import os
import re
from pathlib import Path

JOURNAL = "search.jsonl"
OTHER_ORACLES_STATE = "oracle.json"  # as KerasTuner's oracles name it
WEIGHTS = ("checkpoint.weights.h5", "model.pickle")  # as its Tuner and SklearnTuner name them


def delete_weights(folder: Path, trial_id: str) -> None:
    trial_folder = folder / f"trial_{trial_id}"
    if trial_folder.is_dir():
        for name in WEIGHTS:
            (trial_folder / name).unlink(missing_ok=True)


def delete_search(folder: Path) -> None:
    """Delete the files that a search of ours wrote here, and no others."""
    if not (folder / JOURNAL).exists():
        return
    for trial_folder in folder.glob("trial_*"):
        if re.fullmatch(r"trial_\d+", trial_folder.name):
            for name in (*WEIGHTS, "build_config.json"):
                (trial_folder / name).unlink(missing_ok=True)
    (folder / JOURNAL).unlink()


def delete_empty_tuner_state(folder: Path) -> None:
    """Leave it to the journal alone what is resumed.

    A stock tuner rewrites its state file in place, so a kill can leave it empty. And if the file
    exists, the tuner skips declaring its space, which would hide a changed space.
    """
    state = folder / f"{os.environ.get('KERASTUNER_TUNER_ID', 'tuner0')}.json"
    if (folder / JOURNAL).exists() and state.exists() and state.read_text() in ("", "{}"):
        state.unlink()
