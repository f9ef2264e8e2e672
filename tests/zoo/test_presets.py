import json

import numpy as np
import pandas as pd
import pytest
from bare import run_in_session
from released import preset_answers

import oncozoo
from oncozoo import models, rebuild
from oncozoo.report.card import card
from oncozoo.storage.manifest import read_manifest
from oncozoo.storage.presets import PRESETS, read_cohort, training_cohort


def stored(name, file, folder=PRESETS):
    return json.loads((folder / name / file).read_text(encoding="utf-8"))


def test_every_entry_has_a_preset_and_they_stay_small():
    assert oncozoo.presets() == sorted(rebuild.RECIPES)
    assert {recipe["entry"] for recipe in rebuild.RECIPES.values()} == set(models.ENTRIES)
    sizes = [sum(p.stat().st_size for p in (PRESETS / n).rglob("*")) for n in oncozoo.presets()]
    assert max(sizes) <= 10e6 and sum(sizes) <= 40e6


@pytest.mark.parametrize("name", rebuild.RECIPES)
def test_the_card_gives_the_stored_scores_and_they_beat_chance(name):
    assert (PRESETS / name / "README.md").read_text(encoding="utf-8") == card(name, PRESETS / name)
    outcome, summary = read_manifest(PRESETS / name)[1], stored(name, "summary.json")
    for scores in (summary["scores"]["apart"] or {"": summary["scores"]}).values():
        lead = scores["advantage"][outcome.null_name]
        assert lead[outcome.deciding]["low"] > 0
        assert outcome.kind != "classes" or lead["accuracy"]["value"] > 0


@pytest.mark.parametrize("name", preset_answers.NAMES)
def test_it_gives_its_stored_answers(name):
    expected = json.loads(preset_answers.PATH.read_text())[name]
    actual = preset_answers.answers(name)
    np.testing.assert_allclose(actual["prediction"], expected["prediction"], atol=1e-4)
    assert actual["withheld"] == expected["withheld"]


@pytest.mark.parametrize("name", rebuild.RECIPES)
def test_it_loads_and_knows_its_cohort(name, request):
    if "wdbc" not in name:
        request.getfixturevalue("shared")
    cohort, model = training_cohort(name), oncozoo.load(name)
    count = 24 if name in preset_answers.IMAGE_PRESETS else len(cohort)
    cohort = cohort.take(np.linspace(0, len(cohort) - 1, count).astype(int))
    prediction, reasons = model.answers(model.read(cohort))
    measures = model.outcome.measures(model.outcome.truth(cohort), prediction, np.ones((1, count)))
    key = "accuracy" if cohort.outcome == "classes" else "c_index"
    slack = 0.15 if name in preset_answers.IMAGE_PRESETS else 0.02
    assert measures[key][0] >= stored(name, "summary.json")["scores"][key]["value"] - slack
    assert np.mean(reasons != "") <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n for n, recipe in rebuild.RECIPES.items() if "outside" in recipe]
)
def test_the_cards_outside_scores_can_be_repeated(name, shared, tmp_path):
    for number, (title, study) in enumerate(rebuild.RECIPES[name]["outside"].items()):
        expected, out = stored(name, "summary.json")["outside"][title], tmp_path / str(number)
        actual = oncozoo.validate(name, read_cohort(study), out, align=expected["aligned"]).metrics
        key = "accuracy" if "accuracy" in expected else "c_index"
        assert actual[key]["value"] == pytest.approx(expected[key]["value"], abs=0.01)
        assert "linear" in actual["baselines"]


def test_a_preset_without_its_cohort_refuses_patients_of_the_same_collection(tmp_path, monkeypatch):
    monkeypatch.setenv("ONCOZOO_DATA", str(tmp_path))
    genes = oncozoo.load("auto_breast_er").inputs["expression"]["features"]
    ids = pd.Index([f"TCGA-A8-A0{i}B" for i in range(8)], name="sample")
    table = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (8, len(genes))), ids, genes)
    cohort = oncozoo.datasets.read(table.assign(er=["pos", "neg"] * 4), label="er")
    with pytest.raises(oncozoo.datasets.InputError, match="the same collection as TCGA-A8-A00B"):
        oncozoo.validate("auto_breast_er", cohort, tmp_path / "out")


@pytest.mark.slow
def test_a_backbone_that_is_fetched_by_name_is_inside_the_export(shared, tmp_path):
    cohort = oncozoo.datasets.load("glas").take(np.arange(3))
    model, pictures = oncozoo.load("idl_ccdc_glas"), cohort.modalities["histology"].pictures
    feed = {"histology": np.array([next(bag[0].tiles()) for bag in pictures], object)}
    served = run_in_session(model.export(tmp_path), feed)["probabilities"]
    np.testing.assert_allclose(served, model.predict(cohort).filter(like="p_"), atol=1e-4)


@pytest.mark.slow
def test_a_rebuild_gives_the_cards_score(tmp_path):
    """Another processor rounds differently, so the score may move a little."""
    rebuild.rebuild("auto_wdbc", tmp_path)
    old, new = (
        stored("auto_wdbc", "summary.json", folder)["scores"] for folder in (PRESETS, tmp_path)
    )
    assert new["auc"]["value"] == pytest.approx(old["auc"]["value"], abs=0.002)
