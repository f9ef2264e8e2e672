"""How a whole `fit` grows with ten times the patients, genes, images or trials.

Each case runs in a process of its own, on made-up data, with two folds. Time and memory count from
after TensorFlow is imported. Usage: python benchmarks/sweep.py [ENTRY ...]
"""

import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

import oncozoo
from oncozoo import models
from oncozoo.datasets import Cohort, Table

TABLES = {"patients": 300, "genes": 400, "trials": 2}
IMAGES = {"images": 40, "trials": 2}


def table_cohort(patients: int, genes: int) -> Cohort:
    y = np.arange(patients) % 2
    x = np.random.default_rng(0).standard_normal((patients, genes), np.float32)
    x[:, :20] += 0.3 * y[:, None]
    names = np.arange(patients).astype(str).astype(object)
    return Cohort({"rna": Table.of(x)}, names, names, y, ("no", "yes"))


def image_cohort(images: int, folder: Path) -> Cohort:
    rng = np.random.default_rng(0)
    for i in range(images):
        (own := folder / str(i % 2)).mkdir(parents=True, exist_ok=True)
        pixels = rng.integers(0, 240, (96, 96, 3), np.uint8) + np.uint8(i % 2)
        Image.fromarray(pixels).save(own / f"tile{i}.png")
    return oncozoo.datasets.read(folder)


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def measure(entry: str, sizes: dict[str, int]) -> np.ndarray:
    """Seconds, and the rise in peak memory in MB."""
    fit, trials = oncozoo.fit, sizes.pop("trials")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ONCOZOO_CACHE"] = folder
        if "images" in sizes:
            cohort = image_cohort(sizes["images"], Path(folder, "images"))
        else:
            cohort = table_cohort(**sizes)
        start = np.array([time.perf_counter(), peak()])
        fit(entry, cohort, Path(folder, "run"), trials=trials, folds=2, verbose=False)
        return np.array([time.perf_counter(), peak()]) - start


def main() -> None:
    print("| Entry | Seconds, MB | Ten times | Time | Memory |\n" + "|---" * 5 + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for entry in sys.argv[1:] or models.ENTRIES:
            sizes = TABLES if 1 in models.about(entry).tables else IMAGES
            base = pool.submit(measure, entry, sizes).result()
            for name, size in sizes.items():
                slower, larger = (
                    pool.submit(measure, entry, {**sizes, name: 10 * size}).result() / base
                )
                cells = f"{base[0]:.1f}, {base[1]:.0f} | {name} | {slower:.1f}x | {larger:.1f}x"
                print(f"| `{entry}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
