"""Panels: how they are chosen, and that a model asks for nothing else."""

from dataclasses import replace

import cohorts
import numpy as np
import pandas as pd
import pytest

import oncozoo
from oncozoo import models
from oncozoo.datasets import InputError, Table
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.forward import forward_order
from oncozoo.workflows import panels
from oncozoo.workflows.baseline import LinearBaseline

QUICK = {"folds": 2, "verbose": False}


def asked_for(model):
    tables = [given for given in model.inputs.values() if given["kind"] == "table"]
    return [name for given in tables for name in given["features"] + given["text"]]


def two_causes(kind, count=160, seed=0):
    """f0 to f5 are nearly one strong cause, and f6 is a weaker one."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 40))
    x[:, 1:6] = x[:, :1] + 0.1 * x[:, 1:6]
    cause = 2 * x[:, 0] + 1.2 * x[:, 6] + 0.3 * rng.normal(size=count)
    cohort = cohorts.of_arrays((cause > 0).astype(int), rna=x)
    if kind == "quantity":
        return replace(cohort, labels=cause, classes=())
    if kind == "survival":
        event = (rng.random(count) < 0.8).astype(int)
        time = rng.exponential(np.exp(-cause))
        return replace(cohort, labels=event, classes=("censored", "event"), time=time)
    return cohort


@pytest.mark.parametrize("seed", range(3))
def test_each_pick_gives_the_best_ridge_fit(seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(30, 15)) + rng.normal(size=(30, 1))
    y = z[:, :4] @ rng.normal(size=(4, 2)) + rng.normal(size=(30, 2))

    def penalised_error(columns):
        x, penalty = z[:, columns], 15 / 30 * 30
        kernel = np.linalg.solve(x.T @ x + penalty * np.eye(len(columns)), x.T @ y)
        return np.square(y - x @ kernel).sum() + penalty * np.square(kernel).sum()

    picks = []
    for _ in range(6):
        picks.append(min(set(range(15)) - set(picks), key=lambda j: penalised_error([*picks, j])))
    assert forward_order(z, y, 6).tolist() == picks


@pytest.mark.parametrize("kind", ["classes", "quantity", "survival"])
def test_a_panel_takes_each_cause_once(kind):
    first, second = (name for _, name in panels.choose(Rows.of(two_causes(kind)).for_training(), 2))
    assert first in {f"f{i}" for i in range(6)} and second == "f6"


def test_a_text_column_counts_once_and_each_table_keeps_a_feature():
    rng, y = np.random.default_rng(0), np.arange(90) % 3
    tables = {"rna": cohorts.genes(y, rng, 1), "clinical": cohorts.clinical(y, rng, 1)}
    rows = Rows.of(cohorts.of_arrays(y, noise=rng.normal(size=(90, 3)), **tables)).for_training()
    panel = panels.by_table(panels.choose(rows, 5))
    assert panel["clinical"] == ["stage"] and len(panel["noise"]) == 1 and len(panel["rna"]) == 3


@pytest.mark.parametrize("kind", ["classes", "survival"])
def test_a_run_asks_only_for_its_panel_and_scores_other_sizes(kind, tmp_path):
    cohort = two_causes(kind)
    run = oncozoo.fit(LinearBaseline(), cohort, tmp_path, panel=2, **QUICK)
    names, table = asked_for(run.model), cohort.modalities["rna"]
    assert len(names) == 2 and run.details["final"]["chosen"] == {"rna": names}
    only = pd.DataFrame(table.values, cohort.samples, table.features)[names]
    pd.testing.assert_frame_equal(run.model.predict(only), run.model.predict(cohort))

    name = run.model.outcome.deciding
    sizes = {s["features"]: s["measures"][name]["value"] for s in run.details["panel_sizes"]}
    assert list(sizes) == [1, 2, 5, 10, 20, 40] and sizes[2] > sizes[1] + 0.02
    assert sizes[2] == pytest.approx(run.metrics["baselines"]["linear"][name]["value"], abs=0.005)
    assert "Score against the panel" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="panel 2, not 3"):
        oncozoo.fit(LinearBaseline(), cohort, tmp_path, panel=3, **QUICK)


def test_a_panel_of_noise_scores_as_chance(tmp_path):
    """Chosen on all patients, ten of these features would give an AUC above 0.9."""
    x = np.random.default_rng(0).normal(size=(80, 3000))
    cohort = cohorts.of_arrays(np.arange(80) % 2, rna=x)
    run = oncozoo.fit(LinearBaseline(), cohort, tmp_path, panel=10, **QUICK)
    scores = [run.metrics, *(size["measures"] for size in run.details["panel_sizes"])]
    assert max(each["auc"]["value"] for each in scores) < 0.7


@pytest.mark.slow
@pytest.mark.parametrize("name", [n for n in models.ENTRIES if 1 in models.about(n).tables])
def test_every_table_entry_takes_a_panel(name, tmp_path):
    cohort, options = cohorts.for_entry(name, tmp_path), cohorts.SMALL.get(name)
    model = oncozoo.train(name, cohort, panel=3, trials=2, options=options, verbose=False)
    assert 1 <= len(asked_for(model)) <= 3
    assert (
        np.mean(model.predict(cohort)["prediction"] == np.take(cohort.classes, cohort.labels)) > 0.6
    )


def test_a_panel_that_cannot_be_is_refused():
    cohort = two_causes("classes")
    two = replace(cohort, modalities={**cohort.modalities, "cnv": Table.of(np.eye(160, 3))})
    for data, size, cause in [(cohort, 0, "from 1 to"), (two, 1, "--panel 2 or more")]:
        with pytest.raises(InputError, match=cause):
            oncozoo.train("auto", data, panel=size)
