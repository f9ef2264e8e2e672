"""The main job through the command line: its times, and a run that is killed five times."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import TOOL, command, markdown


def fit(out: Path) -> list[str]:
    return [*TOOL, "fit", "aifsdl_pcd", "--data", "prostate_singh", f"--out={out}"]


def kill_five_times(out: Path) -> None:
    """Each kill comes at a random moment after the run has written something new."""

    def written() -> int:
        return len(list(out.glob(".work/*/*")))

    for delay in np.random.default_rng(0).uniform(0, 0.4, 5):
        before = written()
        with subprocess.Popen(fit(out), stderr=subprocess.DEVNULL) as process:
            while written() == before and process.poll() is None:
                time.sleep(0.01)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -9
    command(*fit(out))


def main(folder: Path) -> None:
    run = folder / "run"
    rows = [["oncozoo fit aifsdl_pcd", command(*fit(run))]]
    for name, words in {
        "oncozoo --help": [*TOOL, "--help"],
        "import tensorflow": [sys.executable, "-c", "import tensorflow"],
        "oncozoo predict": [*TOOL, "predict", run, "--data", "prostate_singh"],
    }.items():
        rows.append([name, min(command(*words) for _ in range(3))])
    markdown("On prostate_singh", ["Command", "Cost"], rows)

    kill_five_times(folder / "killed")
    left, killed = ((own / "predictions.csv").read_bytes() for own in (run, folder / "killed"))
    print(f"\nKilled five times, it gave the same predictions: {left == killed}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
