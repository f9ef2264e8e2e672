"""Trained pooling, from its layers to a served model."""

import json
import sys

import cohorts
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from bag_tools import clam_sheet, coordinates, planted, regions, write_h5
from scipy import special
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import oncozoo
from oncozoo import cli
from oncozoo.datasets import FeatureBags, InputError, read
from oncozoo.layers.bags import AttentionPooling, LogSumExpPooling
from oncozoo.learning.pooling import POOLINGS, HeldBags, PoolingSearch
from oncozoo.learning.rows import Rows
from oncozoo.models.auto.extremes import directions, soft_maxima
from oncozoo.serving.requests import request
from oncozoo.trained.tile_scores import tile_scores


def test_poolings_match_scipy_even_where_float32_would_overflow():
    values = np.float32(np.random.default_rng(0).normal(0, 60, (9, 6)))
    inputs, bags = [tf.constant(values), tf.constant([0] * 4 + [1] * 5)], np.split(values, [4])
    soft_maxima = [special.logsumexp(bag, axis=0, b=1 / len(bag)) for bag in bags]
    attended = [(special.softmax(b[:, 4:], axis=0).repeat(2, 1) * b[:, :4]).sum(0) for b in bags]
    assert np.allclose(LogSumExpPooling()(inputs), soft_maxima, atol=1e-4)
    assert np.allclose(AttentionPooling(heads=2)(inputs), attended, atol=1e-4)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_a_candidate_trains_as_it_would_alone_and_never_on_its_held_out_bags(pooling):
    bags, labels = planted()
    rows = Rows.of(cohorts.of_arrays(labels, slide=FeatureBags.of(bags))).refolded(2, 0)
    held = HeldBags(np.concatenate(bags), np.array(list(map(len, bags))))

    def evidence(targets, penalties):
        search = PoolingSearch(held, targets, rows.folds, rows.outcome, np.zeros(2), seed=0)
        return search.held_out(pooling, search.train(pooling, penalties))[-1, rows.fold == 0]

    flipped = np.where(rows.fold == 0, 1 - labels, labels)
    assert np.allclose(evidence(labels, [0.01]), evidence(flipped, [0.1, 0.01]), atol=1e-2)


def test_auto_finds_the_one_tile_in_forty_that_matters():
    (bags, labels), (new, truth) = (planted(120, tiles=(35, 45), shift=6, seed=s) for s in (0, 1))
    model = oncozoo.train(
        "auto", cohorts.of_arrays(labels, slide=FeatureBags.of(bags)), verbose=False
    )
    cohort = model.read(cohorts.of_arrays(truth, slide=FeatureBags.of(new)))
    chances = model.predict(cohort)["p_class 1"]
    best_by_mean = roc_auc_score(truth, [bag[:, 0].mean() for bag in new])
    assert roc_auc_score(truth, chances) > max(0.95, best_by_mean + 0.1)
    assert balanced_accuracy_score(truth, chances > 0.5) > 0.9
    tops = np.array([each.scores[:, 1].argmax() for each in tile_scores(model, cohort, "slide")])
    assert np.mean(tops[truth == 1] == 0) > 0.9


@pytest.mark.parametrize("kind", ["classes", "survival", "quantity"])
def test_bags_and_omics_give_one_answer_everywhere(tmp_path, kind):
    bags, labels = planted(48)
    sheet, rng = clam_sheet(labels), np.random.default_rng(0)
    folder = write_h5(tmp_path / "h5", bags[2:], sheet.slide_id[2:])
    rna = pd.DataFrame(rng.normal(size=(24, 3)), pd.Index(sheet.case_id[::2]), ["a", "b", "c"])
    cohort = cohorts.with_outcome(read({"slide": folder, "rna": rna}, labels=sheet), kind)
    oncozoo.train("auto", cohort, trials=1, verbose=False).save(tmp_path / "model")
    model = oncozoo.load(tmp_path / "model")
    column = {"classes": "p_normal", "survival": "risk", "quantity": "prediction"}[kind]
    expected = model.predict(cohort)[column].to_numpy()
    assert not cohort.modalities["slide"].present.all()

    feed = {k: np.float32(x) for k, x in json.loads(request(model, cohort).body)["inputs"].items()}
    assert np.allclose(model.keras(feed)[model.outcome.output][:, 0], expected, atol=1e-4)
    serve = tf.saved_model.load(str(model.export(tmp_path / "serving"))).signatures[
        "serving_default"
    ]
    feed["slide"] = np.pad(feed["slide"], [(0, 0), (2, 5), (0, 0)], constant_values=np.nan)[:, ::-1]
    for rows in (slice(None), slice(3, 4)):
        served = serve(**{name: tf.constant(x[rows]) for name, x in feed.items()})
        first = served["probabilities"][:, 0] if kind == "classes" else served[column]
        assert np.allclose(np.ravel(first), expected[rows], atol=1e-4)


def test_a_run_on_h5_files_predicts_a_table_of_the_same_tiles(tmp_path):
    bags, labels = planted(40)
    sheet = clam_sheet(labels)
    cohort = read(folder := write_h5(tmp_path / "h5", bags, sheet.slide_id), labels=sheet)
    run = oncozoo.fit("auto", cohort, out=tmp_path / "run", folds=2, trials=1, verbose=False)
    assert sorted(run.predictions["sample"]) == sorted(sheet.slide_id)
    assert run.predictions.groupby("group").fold.nunique().max() == 1
    from_files, from_table = (
        run.model.predict(data).set_index("sample").p_tumour.sort_index()
        for data in (folder, regions(bags, sheet.slide_id))
    )
    assert np.allclose(from_files, from_table, atol=1e-6)
    other_encoder = run.model.predict(regions([bags[0], 5 + bags[1]], ["a", "b"]))
    assert other_encoder.withheld.str.contains("encoder").tolist() == [False, True]
    (scored,) = tile_scores(run.model, run.model.read(folder / "scanaa.h5"), "slide")
    assert np.array_equal(scored.positions, coordinates(bags[0]))
    with pytest.raises(InputError, match="Use auto"):
        oncozoo.train("idl_ccdc", cohort)


def test_the_commands_take_a_table_of_regions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("old", 0), ("new", 1)):
        bags, labels = planted(40, shift=8, seed=seed)
        sheet = clam_sheet(labels, prefix=name)
        regions(bags, sheet.slide_id).merge(sheet).to_csv(f"{name}.csv", index=False)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["oncozoo", *line.split()])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        out, err = capsys.readouterr()
        assert ended.value.code == 0, err
        return out

    assert "40 samples from 20 patients" in run("check --data slide=old.csv --bags slide")
    run("fit auto --data slide=old.csv --bags slide --folds 2 --trials 1 --out run")
    assert len(run("predict run --data new.csv").splitlines()) == 41
    run("validate run --data slide=new.csv --bags slide --label label --out outside")
    assert json.loads((tmp_path / "outside" / "metrics.json").read_text())["auc"]["value"] > 0.9


@pytest.mark.parametrize("kind", ["classes", "survival", "quantity"])
def test_the_extreme_tiles_are_found_from_the_bags_means(kind):
    bags, labels = planted(count=200, width=10, tiles=(20, 21), shift=-5)
    cohort = cohorts.with_outcome(cohorts.of_arrays(labels, table=np.zeros((200, 1))), kind)
    rows, held = Rows.of(cohort).for_training(), HeldBags(np.concatenate(bags), np.full(200, 20))
    means = np.array([bag.mean(axis=0) for bag in bags])
    kernel = directions(means[:150], np.eye(10), rows.take(slice(150)))
    maxima = soft_maxima(held, np.arange(150, 200), kernel)
    by_hand = [special.logsumexp(bag @ kernel, axis=0) - np.log(20) for bag in bags[150:]]
    np.testing.assert_allclose(maxima, by_hand, atol=1e-4)
    assert roc_auc_score(labels[150:], maxima[:, 1]) > 0.9 > roc_auc_score(labels, -means[:, 0])
