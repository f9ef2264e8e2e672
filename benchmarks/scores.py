"""Nested scores of the five papers' entries on their own cohorts, beside the linear baseline.

python benchmarks/scores.py [COHORT ...]
"""

import sys
import tempfile
from collections.abc import Iterator

import numpy as np
from measuring import markdown

import oncozoo

# Each cohort's entry, and its number of seeds. Small cohorts get more, as their scores vary more.
COHORTS = {
    "prostate_singh": ("aifsdl_pcd", 3),
    "prostate_singh_full": ("aifsdl_pcd", 3),
    "metabric": ("cnn_rnn_vote", 1),
    "glas": ("idl_ccdc", 1),
    "breakhis": ("twin_cnn", 1),
    "mias_patches": ("twin_cnn", 1),
    "tcga_ov_stage": ("alo_fusion", 1),
    "tcga_ov_subtype": ("alo_fusion", 1),
    "tcga_brca_survival": ("alo_fusion", 1),
    "tcga_lusc": ("alo_fusion", 3),
    "tcga_brca_paired": ("alo_fusion", 3),
}


def figures(entry: str, name: str, seed: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        scores = oncozoo.fit(entry, name, folder, seed=seed, verbose=False).metrics
    majority, linear = (scores["baselines"][kind] for kind in ("majority", "linear"))
    measures = scores["accuracy"], majority["accuracy"], scores["auc"], linear["auc"]
    return [measure["value"] for measure in measures]


def rows(names: list[str]) -> Iterator[list[object]]:
    for name in names:
        entry, seeds = COHORTS[name]
        means = np.mean([figures(entry, name, seed) for seed in range(seeds)], axis=0)
        lead = f"{means[2] - means[3]:+.3f}"
        yield [f"`{entry}`", f"`{name}`", seeds, *(f"{mean:.3f}" for mean in means), lead]


if __name__ == "__main__":
    head = ["Entry", "Cohort", "Seeds", "Accuracy", "Majority", "AUC", "Linear AUC", "Lead"]
    markdown("The papers' entries", head, rows(sys.argv[1:] or list(COHORTS)))
