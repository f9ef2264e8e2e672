"""What an outer fold gives beside its predictions, through to the metrics and the report."""

from dataclasses import dataclass, replace

import cohorts
import keras
import numpy as np
import pytest
from pages import Page

import oncozoo
from oncozoo.datasets import Table
from oncozoo.entry import Entry, make_head
from oncozoo.evaluation.baselines import standardised_columns, tuned_ridge
from oncozoo.evaluation.nested import Study
from oncozoo.evaluation.settings import Settings
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.tabular import Features, join


@dataclass(frozen=True)
class Ridge(Entry):
    """A ridge model."""

    def fit(self, rows, job):
        tables, inputs = [Features.learn(rows, m) for m in rows.tables], rows.inputs()
        model, outcome = tuned_ridge(rows, standardised_columns(rows, rows, rows.tables))
        dense = keras.layers.Dense(outcome.units, outcome.activation)
        estimate = dense(join([table.keras(inputs) for table in tables]))
        dense.set_weights([model.kernel, model.bias])
        return make_head(inputs, outcome.outputs(estimate))


def stage_and_genes(kind, gene_effect, patients=240):
    """The outcome follows the stage and, by so much, a program of ten genes."""
    rng = np.random.default_rng(0)
    stage, program = rng.integers(3, size=patients), rng.normal(size=patients)
    genes = rng.normal(size=(patients, 60)) + program[:, None] * (np.arange(60) < 10)
    age = rng.integers(40, 80, (patients, 1)).astype(np.float32)
    sheet = Table(age, ("age",), np.array(["I", "II", "IV"], object)[stage, None], ("stage",))
    severity = stage + gene_effect * program + 0.5 * rng.normal(size=patients)
    cohort = cohorts.of_arrays((severity > 1).astype(int), rna=genes, sheet=sheet)
    if kind == "classes":
        return cohort
    return cohorts.with_outcome(replace(cohort, labels=severity), kind)


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_cuts_do_not_depend_on_the_held_out_patients(kind, tmp_path):
    cohort, held_out = stage_and_genes(kind, 1, patients=90), np.arange(30)
    labels, rna = cohort.labels.copy(), cohort.modalities["rna"].take(np.arange(90))
    labels[held_out], rna.values[held_out] = 1 - labels[held_out], 3
    changed = replace(cohort, labels=labels, modalities={**cohort.modalities, "rna": rna})
    first, second = (
        Study(Ridge(), Rows.of(given), Settings("Ridge")).fold(held_out, tmp_path / str(i))
        for i, given in enumerate((cohort, changed))
    )
    assert first.cuts and first.cuts == second.cuts
    assert not np.allclose(first.prediction, second.prediction)


@pytest.mark.parametrize(
    ("gene_effect", "words"), [(1, "features add to the clinical"), (0, "add nothing clear")]
)
def test_a_survival_run_says_whether_genes_add_to_the_clinic(gene_effect, words, tmp_path):
    cohort = stage_and_genes("survival", gene_effect)
    run = oncozoo.fit(Ridge(), cohort, tmp_path, folds=2, verbose=False)
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert words in run.metrics["verdict"] and words in page["verdict"]
    assert set(run.metrics["baselines"]) == {"kaplan_meier", "linear", "clinical"}
    assert "clinical columns alone" in str(run) and ": age, stage." in page["verdict"]
    assert "Log-rank test: p < 0.001" in page["risk-groups"]
    assert "“IV” raises the risk most, and “I” lowers it most" in page["features"]
    effects = run.details["features"]["sheet"]["effects"]
    assert effects["stage"] > 3 * effects["age"]
