"""The peak memory and time of `fit auto` on a folder of large .h5 bags, which is then deleted.

    python benchmarks/bags_memory.py [--slides 500] [--tiles 10000] [--features 1024] [--folds 5]

To spare the disk, each file is an HDF5 virtual dataset: all but 1% of its tiles are read from one
shared file. The others are its own, and in a positive slide they are shifted.
"""

import argparse
import json
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from measuring import TOOL, command, markdown

SHIFT = 0.5  # of every feature of a positive slide's own tiles


def write_slides(folder: Path, slides: int, tiles: int, features: int) -> None:
    rng, few = np.random.default_rng(0), tiles // 100
    with h5py.File(folder / "shared.h5", "w") as file:
        file["tiles"] = rng.standard_normal((3 * tiles, features), np.float32)
    shared = h5py.VirtualSource(folder / "shared.h5", "tiles", (3 * tiles, features))
    (folder / "features").mkdir()
    labels = np.arange(slides) % 2
    for number, label in enumerate(labels):
        with h5py.File(folder / "features" / f"slide_{number}.h5", "w") as file:
            file["few"] = rng.standard_normal((few, features), np.float32) + np.float32(
                SHIFT * label
            )
            layout, start = h5py.VirtualLayout((tiles, features), "f4"), rng.integers(2 * tiles)
            layout[:few] = h5py.VirtualSource(".", "few", (few, features))
            layout[few:] = shared[start : start + tiles - few]
            file.create_virtual_dataset("features", layout)
            file["coords"] = 256 * np.column_stack(np.divmod(np.arange(tiles), 100))
    names = {kind + "_id": [f"{kind}_{n}" for n in range(slides)] for kind in ("case", "slide")}
    pd.DataFrame({**names, "label": labels}).to_csv(folder / "labels.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"slides": 500, "tiles": 10_000, "features": 1024, "folds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_slides(folder, given.slides, given.tiles, given.features)
        data = ["--data", folder / "features", "--labels", folder / "labels.csv"]
        cost = command(*TOOL, "fit", "auto", *data, "--folds", given.folds, "--out", folder / "run")
        auc = json.loads((folder / "run" / "metrics.json").read_text())["auc"]["value"]
    markdown("fit auto", ["Slides", "Time and peak", "AUC"], [[given.slides, cost, auc]])
