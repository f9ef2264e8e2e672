"""Files with hidden traps and random labels score chance through `fit`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from traps import write_trapped

import oncozoo
from oncozoo.datasets import read


def auc(cohort, out, seed=0):
    run = oncozoo.fit("auto", cohort, out, trials=2, folds=3, seed=seed, verbose=False)
    return run.metrics["auc"]["value"]


@pytest.mark.parametrize("seed, trap", list(enumerate(["replicates", "codes", "stems"])))
def test_trapped_files_score_chance(tmp_path, seed, trap):
    """With 120 patients, an AUC by chance has a deviation of about 0.06."""
    trapped = write_trapped(tmp_path, seed, {trap, "serial", "row numbers"}, patients=120)
    cohort = read(trapped.data, **trapped.options)
    assert auc(cohort, tmp_path / "run") < 0.65
    if trap == "replicates":  # the check can fail: without the audit's groups, noise scores high
        assert auc(replace(cohort, groups=cohort.samples), tmp_path / "ungrouped") > 0.8


@pytest.mark.slow
def test_repeated_patients_do_not_raise_a_real_score(shared, tmp_path):
    study = shared / "studies/breast/vdx"
    table = pd.read_csv(study / "expression.tsv.gz", sep="\t")
    table["y"] = pd.read_csv(study / "clinical.tsv", sep="\t").event
    again = table.sample(60, random_state=0).assign(sample_id=[f"new{i}" for i in range(60)])
    cohort = read(pd.concat([table, again], ignore_index=True), label="y")
    assert cohort.groups[150:].tolist() == cohort.groups[again.index].tolist()
    assert len(np.unique(cohort.groups)) == 150
    # The 150 patients alone score about 0.57 to 0.61, with a deviation of 0.05 over splits.
    grouped = np.mean([auc(cohort, tmp_path / f"grouped-{seed}", seed) for seed in range(5)])
    assert grouped == pytest.approx(0.57, abs=0.1)
    assert auc(replace(cohort, groups=cohort.samples), tmp_path / "ungrouped") > grouped + 0.1
