"""The main job through the command line: scores, times, and a run that is killed five times."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TOOL = [sys.executable, "-m", "oncozoo"]


def seconds(*command: object, repeats: int = 1) -> float:
    """The shortest of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def fit(out: Path, seed: int) -> list[str]:
    return [
        *TOOL,
        "fit",
        "aifsdl_pcd",
        "--data",
        "prostate_singh",
        f"--seed={seed}",
        f"--out={out}",
    ]


def kill_five_times(out: Path) -> None:
    """Each kill comes at a random moment after the run has written something new."""

    def written() -> int:
        return len(list(out.glob("work/*/*")))

    for delay in np.random.default_rng(0).uniform(0, 0.4, 5):
        before = written()
        with subprocess.Popen(fit(out, 0), stderr=subprocess.DEVNULL) as process:
            while written() == before and process.poll() is None:
                time.sleep(0.01)
            time.sleep(delay)
            process.kill()
        assert process.returncode == -9
    seconds(*fit(out, 0))


def main(folder: Path) -> None:
    print("| Seed | Accuracy | AUC | Linear accuracy | Linear AUC | Networks | Seconds |")
    print("|---" * 7 + "|")
    for seed in range(3):
        took = seconds(*fit(folder / str(seed), seed))
        found = json.loads((folder / str(seed) / "metrics.json").read_text())
        scores = [
            own[m]["value"]
            for own in (found, found["baselines"]["linear"])
            for m in ("accuracy", "auc")
        ]
        cells = " | ".join(f"{score:.3f}" for score in scores)
        print(f"| {seed} | {cells} | {found['fits']} | {took:.0f} |", flush=True)

    kill_five_times(folder / "killed")
    left, killed = ((folder / name / "predictions.csv").read_bytes() for name in ("0", "killed"))
    print(f"\nKilled five times, seed 0 gave the same predictions: {left == killed}\n")

    print("| Command | Seconds |\n|---|---|")
    for name, command in {
        "oncozoo --help": [*TOOL, "--help"],
        "import tensorflow": [sys.executable, "-c", "import tensorflow"],
        "oncozoo predict": [*TOOL, "predict", folder / "0", "--data", "prostate_singh"],
    }.items():
        print(f"| `{name}` | {seconds(*command, repeats=3):.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
