"""The papers' table entries on survival and drug response, beside their linear baseline.

    python benchmarks/entries_outcomes.py [COHORT ...]

See survival_cohorts.py for the data.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import markdown
from sklearn.metrics import r2_score
from survival import mean_c
from survival_cohorts import drug_study, simulated_study, survival_study
from survival_fits import as_cohort, folds_of, pooled

from oncozoo import models, statistics
from oncozoo.evaluation import nested
from oncozoo.evaluation.settings import Settings
from oncozoo.outcomes import outcome_of
from oncozoo.workflows import stages

ENTRIES = ["aifsdl_pcd", "cnn_rnn_vote", "alo_fusion"]
STUDIES = {
    "simulated": lambda: simulated_study(600, 200, 0)[0],
    "gbsg2": lambda: survival_study("classic/gbsg2"),
    "gbmlgg": lambda: survival_study("tcga_multiomics/gbmlgg"),
    "Trametinib": lambda: drug_study("Trametinib"),
}


def results(name: str, cohort, folds):
    entry = models.entry(name)
    study = nested.Study(entry, stages.make_rows(entry, cohort), Settings(name))
    for _, test in folds:
        with tempfile.TemporaryDirectory() as folder:
            yield study.fold(test, Path(folder))


def cell(study, cohort, folds, predictions) -> str:
    """C, with the mean five-year risk less Kaplan-Meier's; or R2, with the intervals' coverage."""
    prediction = pooled(predictions, folds)
    if study.years is None:
        value, low, high = prediction.T
        covered = np.mean((low <= study.labels) & (study.labels <= high))
        return f"{r2_score(study.labels, value):.3f} ({covered:.0%})"
    observed = statistics.kaplan_meier(study.years, study.labels).at(5).item()
    excess = observed - outcome_of(cohort).survival(prediction, 5).mean()
    return f"{mean_c(study, folds, [part[:, 0] for part in predictions]):.3f} ({excess:+.3f})"


def row(name: str) -> list[str]:
    study = STUDIES[name]()
    cohort = as_cohort(study)
    folds = folds_of(cohort, 0)
    runs = [list(results(entry, cohort, folds)) for entry in ENTRIES]
    columns = [[fold.linear for fold in runs[0]], *([f.prediction for f in run] for run in runs)]
    return [name, *(cell(study, cohort, folds, predictions) for predictions in columns)]


if __name__ == "__main__":
    head = ["Cohort", "Linear baseline", *ENTRIES]
    markdown("Survival and quantities", head, map(row, sys.argv[1:] or STUDIES))
