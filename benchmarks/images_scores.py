"""Nested scores of the two image entries, each run from an empty cache.

Name some of CASES as arguments, or none for all. Needs `glas`, `breakhis` and `mias`.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from search_report import markdown

import oncozoo
from oncozoo import metrics
from oncozoo.datasets import Cohort, Images, load, read
from oncozoo.datasets.images import Patch
from oncozoo.run import span


def small_tiles() -> Cohort:
    """Three 96 pixel tiles from each GlaS image, each scored alone under its image's label."""
    whole, places = load("glas"), ((200, 150), (400, 300), (500, 130))
    pictures = whole.modalities["histology"].pictures
    tiles = Images(tuple((Patch(own[0], *place, 96),) for own in pictures for place in places))
    names = np.array([f"{name}-{i}" for name in whole.samples for i in range(3)], object)
    return Cohort(
        {"tiles": tiles}, names, whole.groups.repeat(3), whole.labels.repeat(3), whole.classes
    )


def twins() -> Cohort:
    return read({"histology": "breakhis", "mammogram": "mias_patches"})


CNNS = {"histology": "cnn", "mammogram": "cnn"}
CASES: dict[str, tuple[str, Callable[[], Cohort], dict[str, object], int]] = {
    "glas": ("idl_ccdc", lambda: load("glas"), {}, 3),
    "tiles": ("idl_ccdc", small_tiles, {}, 1),
    "fine_tune": ("idl_ccdc", lambda: load("glas"), {"fine_tune": True}, 1),
    "twins": ("twin_cnn", twins, {}, 1),
    "films": ("twin_cnn", lambda: load("mias"), {}, 1),
    "cnns": ("twin_cnn", twins, CNNS, 1),
}


def scored(run: oncozoo.Run, cohort: Cohort) -> Iterator[tuple[str, dict]]:
    """The run's own scores, then each modality's as a question of yes or no."""
    yield from {"all": run.metrics, **run.metrics["parts"]}.items()
    yield "linear baseline", run.metrics["baselines"]["linear"]
    if "normal" in cohort.classes:
        for modality, data in cohort.modalities.items():
            own = run.predictions[data.present]
            clear = "normal" if (own["label"] == "normal").any() else "benign"
            p = own[f"p_{clear}"].to_numpy()
            y, groups = (own["label"] != clear).to_numpy(int), own["group"].to_numpy()
            yield f"{modality}: {clear} or not", metrics.scores(y, np.c_[p, 1 - p], groups)


def main() -> None:
    for case in sys.argv[1:] or CASES:
        entry, source, options, seeds = CASES[case]
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                start, cohort = time.perf_counter(), source()
                os.environ["ONCOZOO_CACHE"] = folder
                settings = {"seed": seed, "options": options, "verbose": False}
                run = oncozoo.fit(entry, cohort, Path(folder, "run"), **settings)
                del os.environ["ONCOZOO_CACHE"]
                title = f"{case}: {entry}, seed {seed}, {time.perf_counter() - start:.0f} s"
                rows = [[k, span(v["accuracy"]), span(v["auc"])] for k, v in scored(run, cohort)]
                markdown(title, ["Part", "Accuracy", "AUC"], rows)


if __name__ == "__main__":
    main()
