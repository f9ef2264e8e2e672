"""Bags in which few tiles matter, made from any set of labelled images, and `auto` on them.

    python benchmarks/bags_needles.py IMAGES --positive CLASS --out FOLDER [--labels FILE ...]

Patients are dealt into cases, and each bag is drawn from the tiles of one case. So a fold by case
holds its patients apart. FOLDER gets a folder of tiles for each bag, CLAM's file and the run.
"""

import argparse
import io
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import markdown
from PIL import Image

import oncozoo
from oncozoo.datasets import Cohort, folds, read

TILES, MOST_POSITIVE = 20, 3  # in a bag


def cut_tiles(
    cohort: Cohort, samples: np.ndarray, side: int, folder: Path
) -> dict[int, list[Path]]:
    """Saves the samples' images as squares that do not overlap, and gives their files by class."""
    (images,), files = cohort.modalities.values(), defaultdict(list)
    for sample in samples:
        contents = (tile for picture in images.pictures[sample] for tile in picture.tiles())
        for number, content in enumerate(contents):
            image = Image.open(io.BytesIO(content))
            for x, y in product(*(range(0, size - side + 1, side) for size in image.size)):
                path = folder / f"{sample}-{number}-{x}-{y}.jpg"
                image.crop((x, y, x + side, y + side)).save(path, quality=95)
                files[cohort.labels[sample]].append(path)
    return files


def make_bags(cohort: Cohort, positive: str, out: Path, cases: int, each: int, side: int) -> Path:
    """Writes `each` bags for every case into out/bags, half of them positive, and their labels."""
    rng, label, sheet = np.random.default_rng(0), cohort.classes.index(positive), []
    (out / "tiles").mkdir(parents=True)
    for case, (_, samples) in enumerate(folds(cohort.labels, cohort.groups, cases, 0)):
        files = cut_tiles(cohort, samples, side, out / "tiles")
        needles = files.pop(label, [])
        hay = [path for paths in files.values() for path in paths]
        if len(needles) < MOST_POSITIVE or len(hay) < TILES:
            raise SystemExit("A case has too few tiles of a class. Give fewer --cases.")
        for is_positive in np.arange(each) % 2:
            count = is_positive * rng.integers(1, MOST_POSITIVE + 1)
            drawn = [*rng.choice(needles, count, False), *rng.choice(hay, TILES - count, False)]
            (bag := out / "bags" / f"slide_{len(sheet):04}").mkdir(parents=True)
            for number, path in enumerate(rng.permutation(drawn)):
                (bag / f"{number}.jpg").hardlink_to(path)
            sheet.append((f"case_{case}", bag.name, "positive" if is_positive else "negative"))
    labels = out / "labels.csv"
    pd.DataFrame(sheet, columns=["case_id", "slide_id", "label"]).to_csv(labels, index=False)
    return labels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images")
    parser.add_argument("--positive", required=True)
    parser.add_argument("--out", type=Path, required=True)
    for flag in ("--labels", "--label", "--group"):
        parser.add_argument(flag)
    for flag, default in (("--cases", 5), ("--each", 60), ("--side", 224)):
        parser.add_argument(flag, type=int, default=default)
    given = parser.parse_args()
    if not (given.out / "labels.csv").exists():
        source = read(given.images, labels=given.labels, label=given.label, group=given.group)
        make_bags(source, given.positive, given.out, given.cases, given.each, given.side)
    bags = read(given.out / "bags", labels=given.out / "labels.csv")
    metrics = oncozoo.fit("auto", bags, out=given.out / "run", folds=min(5, given.cases)).metrics
    models = {"Ridge on the mean tile": metrics["baselines"]["linear"], "auto": metrics}
    rows = [
        [name, m["auc"]["value"], m["balanced_accuracy"]["value"]] for name, m in models.items()
    ]
    markdown(f"{len(bags)} bags", ["Model", "AUC", "Balanced accuracy"], rows)
