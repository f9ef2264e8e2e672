"""Made-up bags of tile features, and the files that people keep them in."""

import h5py
import numpy as np
import pandas as pd


def planted(count=24, width=6, tiles=(3, 9), shift=4.0, seed=0):
    """Bags of noise and their labels. A positive bag's first tile is moved along feature 0."""
    rng, labels = np.random.default_rng(seed), np.arange(count) // 2 % 2
    bags = [rng.normal(size=(rng.integers(*tiles), width)).astype("float32") for _ in labels]
    for bag, label in zip(bags, labels, strict=True):
        bag[0, 0] += shift * label
    return bags, labels


def clam_sheet(labels, prefix=""):
    """CLAM's file. Each patient has two slides."""
    numbers = np.arange(len(labels))
    return pd.DataFrame(
        {
            "case_id": [f"{prefix}patient_{n // 2}" for n in numbers],
            "slide_id": [f"{prefix}scan{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in numbers],
            "label": np.array(["normal", "tumour"])[labels],
        }
    )


def coordinates(bag):
    return np.column_stack([256 * np.arange(len(bag)), np.full(len(bag), 512)])


def write_h5(folder, bags, slides, matrix="features", dtype="float32"):
    folder.mkdir(parents=True, exist_ok=True)
    for bag, slide in zip(bags, slides, strict=True):
        with h5py.File(folder / f"{slide}.h5", "w") as file:
            file[matrix], file["coords"] = bag.astype(dtype), coordinates(bag)
    return folder


def regions(bags, slides, title="slide_id"):
    table = pd.DataFrame(np.concatenate(bags)).add_prefix("f")
    table.insert(0, title, np.repeat(list(slides), list(map(len, bags))))
    return table
