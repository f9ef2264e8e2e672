import json

import numpy as np
import pytest
from bare import run_in_session

import oncozoo
from oncozoo import models, rebuild
from oncozoo.storage.presets import PRESETS


def stored(name, file, folder=PRESETS):
    return json.loads((folder / name / file).read_text(encoding="utf-8"))


def test_every_entry_has_a_preset_and_they_stay_small():
    assert oncozoo.presets() == sorted(rebuild.RECIPES)
    assert {recipe["entry"] for recipe in rebuild.RECIPES.values()} == set(models.ENTRIES)
    sizes = [sum(p.stat().st_size for p in (PRESETS / n).iterdir()) for n in oncozoo.presets()]
    assert max(sizes) <= 10e6 and sum(sizes) <= 40e6


@pytest.mark.parametrize("name", rebuild.RECIPES)
def test_the_card_gives_the_stored_scores_and_they_beat_the_majority_class(name):
    summary = stored(name, "summary.json")
    card = rebuild.card(name, PRESETS / name)
    assert (PRESETS / name / "README.md").read_text(encoding="utf-8") == card
    for scores in (summary["scores"]["apart"] or {"": summary["scores"]}).values():
        assert scores["advantage"]["majority"]["accuracy"]["value"] > 0
        assert scores["advantage"]["majority"]["auc"]["low"] > 0


@pytest.mark.parametrize("name", rebuild.RECIPES)
def test_it_loads_and_knows_its_cohort(name, request):
    if "wdbc" not in name:
        request.getfixturevalue("shared")
    cohort = oncozoo.datasets.read(rebuild.RECIPES[name]["data"])
    cohort = cohort.take(np.linspace(0, len(cohort) - 1, 24).astype(int))
    predicted = oncozoo.load(name).predict(cohort)["prediction"]
    floor = stored(name, "summary.json")["scores"]["accuracy"]["value"] - 0.15
    assert np.mean(predicted == np.array(cohort.classes)[cohort.labels]) >= floor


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
