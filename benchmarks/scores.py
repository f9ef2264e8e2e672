"""Nested scores of the five papers' entries. Runs go side by side, one per core.

python benchmarks/scores.py [CASE ...]
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from measuring import markdown

import oncozoo
from oncozoo.datasets import Cohort, Images, load, read
from oncozoo.datasets.images import Patch
from oncozoo.evaluation.resampling import measure as scores_of
from oncozoo.outcomes import Classes, Predictions
from oncozoo.outcomes.scoring import span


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


class Case(NamedTuple):
    entry: str
    cohort: Callable[[], Cohort]
    options: dict[str, object] | None = None
    seeds: int = 1


def named(entry: str, name: str, seeds: int = 1, **options: object) -> Case:
    return Case(entry, partial(load, name), options, seeds)


CASES = {
    "twins": Case("twin_cnn", twins),
    "twin_cnns": Case("twin_cnn", twins, {"histology": "cnn", "mammogram": "cnn"}),
    "films": named("twin_cnn", "mias"),
    "glas": named("idl_ccdc", "glas", 3),
    "tiles": Case("idl_ccdc", small_tiles),
    "metabric": named("cnn_rnn_vote", "metabric"),
    "stage": named("alo_fusion", "tcga_ov_stage"),
    "subtype": named("alo_fusion", "tcga_ov_subtype"),
    "brca": named("alo_fusion", "tcga_brca_survival"),
    "lusc": named("alo_fusion", "tcga_lusc", 3),
    "paired": named("alo_fusion", "tcga_brca_paired"),
    "paired_rna": Case(
        "alo_fusion", partial(read, ["tcga_brca_paired:rna", "tcga_brca_paired:histology"])
    ),
    "prostate": named("aifsdl_pcd", "prostate_singh", 3),
}


def scored(run: oncozoo.Run, cohort: Cohort) -> Iterator[tuple[str, dict]]:
    """The run's own scores, then each modality's as a question of yes or no."""
    for name, own in (run.metrics["apart"] or {"all": run.metrics}).items():
        yield name, own
        yield from ((f"{name}: {kind}", rival) for kind, rival in own["baselines"].items())
    yield from ((f"part {name}", own) for name, own in run.metrics["parts"].items())
    if "normal" in cohort.classes:
        for modality, data in cohort.modalities.items():
            own = run.predictions[data.present]
            clear = "normal" if (own["label"] == "normal").any() else "benign"
            p = own[f"p_{clear}"].to_numpy()
            y, groups = (own["label"] != clear).to_numpy(int), own["group"].to_numpy()
            yield (
                f"{modality}: {clear} or not",
                scores_of(
                    Classes.numbered(2),
                    Predictions(y, np.c_[p, 1 - p], groups, folds=own["fold"].to_numpy()),
                ),
            )


def report(name: str, seed: int) -> None:
    entry, source, options, _ = CASES[name]
    with tempfile.TemporaryDirectory() as folder:
        run = oncozoo.fit(
            entry, cohort := source(), folder, seed=seed, options=options, verbose=False
        )
        rows = [[k, span(v["accuracy"]), span(v["auc"])] for k, v in scored(run, cohort)]
    markdown(f"{name}: {entry}, seed {seed}", ["Part", "Accuracy", "AUC"], rows)


if __name__ == "__main__":
    runs = [(name, seed) for name in sys.argv[1:] or CASES for seed in range(CASES[name].seeds)]
    Parallel(os.cpu_count(), batch_size=1)(delayed(report)(*own) for own in runs)
