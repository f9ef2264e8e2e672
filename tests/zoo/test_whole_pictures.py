"""Films with annotations, from the fit to the maps and the server."""

import base64
import contextlib
import json
from dataclasses import replace

import bare
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from image_tools import film, tissue, write
from PIL import Image

import oncozoo
from oncozoo.datasets import InputError, Table
from oncozoo.serving import predict_in_pieces
from oncozoo.trained.maps import predict_with_maps

RADIUS = 12


def lesion_of(seed):
    return (*np.random.default_rng(seed).integers([25, 85], [75, 170]).tolist(), RADIUS)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("films")
    y, x = np.mgrid[:256, :256]
    for i in range(16):
        lesion = lesion_of(i) if i % 2 else None
        write(root / "films" / ("tumour" if lesion else "normal") / f"f{i}.png", film(i, lesion))
        if lesion:
            mask = np.hypot(x - lesion[0], y - lesion[1]) < RADIUS
            write(root / "masks" / f"f{i}_mask.png", mask)
    write(root / "new" / "clear.png", film(100))
    write(root / "new" / "lesion.png", film(101, lesion_of(101)))
    write(root / "new" / "black.png", np.zeros((256, 256), np.uint8))
    write(root / "new" / "stained.png", tissue(96, 256))
    return root


@pytest.fixture(scope="module")
def cohort(root):
    return oncozoo.datasets.read({"mammogram": root / "films"}, annotations=root / "masks")


@pytest.fixture(scope="module")
def run(root, cohort):
    return oncozoo.fit("twin_cnn", cohort, root / "run", folds=2, verbose=False)


@pytest.fixture(scope="module")
def answers(root, run):
    return predict_with_maps(run.model, root / "new", root / "maps").set_index("sample")


def test_held_out_films_are_told_apart_and_mapped_in_the_report(root, run):
    assert run.metrics["auc"]["value"] > 0.9
    report = (root / "run" / "report.html").read_text()
    assert report.count('alt="A top tile"') == 4 * 4
    assert "soft maximum" in report


def test_new_films_need_no_annotation_and_other_images_are_withheld(run, answers):
    assert run.model.inputs["mammogram"]["view"]["cut"] == "windows"
    assert answers.loc[["clear", "lesion"], "prediction"].tolist() == ["normal", "tumour"]
    assert "blank" in answers.loc["black", "withheld"]
    assert "unlike the training images" in answers.loc["stained", "withheld"]


def test_the_top_tile_is_on_the_lesion_in_the_table_and_in_the_geojson(root, answers):
    tiles = pd.read_csv(root / "maps" / "lesion.tiles.csv")
    top, (x, y, _) = tiles.loc[tiles["p_tumour"].idxmax()], lesion_of(101)
    assert top.x < x < top.x + top.side and top.y < y < top.y + top.side
    feature = json.loads((root / "maps" / "lesion.geojson").read_text())["features"][top.name]
    (ring,) = feature["geometry"]["coordinates"]
    assert (ring[0], ring[2], ring[4]) == ([top.x, top.y], [top.x + 48, top.y + 48], ring[0])
    assert feature["properties"]["objectType"] == "tile"
    assert feature["properties"]["measurements"][1] == {
        "name": "p_tumour",
        "value": pytest.approx(top.p_tumour, abs=1e-5),
    }
    assert Image.open(root / "maps" / "lesion.map.png").width == 1200


def test_a_withheld_picture_gets_only_its_mask(root, answers):
    assert [file.name for file in (root / "maps").glob("black.*")] == ["black.tissue.png"]


def test_maps_overwrite_nothing(root, run):
    with pytest.raises(InputError, match="already holds files"):
        predict_with_maps(run.model, root / "new", root / "masks")


def test_an_entry_that_would_ignore_annotations_refuses_them(cohort):
    with pytest.raises(InputError, match="cannot learn from --annotations"):
        oncozoo.train("idl_ccdc", cohort)


@pytest.mark.parametrize("with_table", [False, True])
def test_auto_learns_from_annotations_too(root, cohort, run, with_table):
    ages = {"clinical": Table.of(np.random.default_rng(0).normal(60, 9, (len(cohort), 1)))}
    given = replace(cohort, modalities={**cohort.modalities, **ages}) if with_table else cohort
    model = oncozoo.train("auto", given, trials=1, verbose=False)
    p = model.predict({"mammogram": root / "new"}).set_index("sample")["p_tumour"]
    assert p["clear"] < 0.5 < p["lesion"]


def test_a_server_answers_in_pieces_as_predict_does(root, answers):
    version, sizes = root / "run" / "serving" / "1", []

    def post(body):
        """By the documented rules for Serving's columnar form."""
        feed, name = bare.feed_of_rest(version, body), json.loads(body)["signature_name"]
        outputs = session.run(*bare.wiring(version, feed, name))
        if name == "from_encoded":
            return {"outputs": {key: array.tolist() for key, array in outputs.items()}}
        sizes.append(len(feed["tiles"]))
        return {
            "outputs": [{"b64": base64.b64encode(v).decode()} for v in outputs["encoded_bytes"]]
        }

    model = oncozoo.load(root / "run")
    with tf.Graph().as_default():
        session = tf.compat.v1.Session()
        tf.compat.v1.saved_model.load(session, ["serve"], str(version))
    with contextlib.closing(session):
        served = dict(predict_in_pieces(model, root / "new", post, tiles=10))
    assert max(sizes) == 10
    for name, expected in answers.iterrows():
        assert served[name]["withheld"].decode() == expected.withheld
        assert served[name]["usable"] == (expected.withheld == "")
        np.testing.assert_allclose(served[name]["probabilities"][1], expected.p_tumour, atol=1e-5)
