import io

import cohorts
import keras
import keras_tuner
import numpy as np
import pytest
from PIL import Image

from oncozoo import models
from oncozoo.datasets import Images, InputError
from oncozoo.datasets.images import Encoded
from oncozoo.datasets.images.pixels import to_bytes
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.alo_fusion.fitness import fused_loss
from oncozoo.models.alo_fusion.genes import Components
from oncozoo.models.alo_fusion.images import ImageNetwork
from oncozoo.models.alo_fusion.topology import FAMILIES, LayerSizes, Topology
from oncozoo.oracles import AntLionOracle, Tuner
from oncozoo.outcomes import Classes
from oncozoo.workflows import stages
from oncozoo.workflows.recipes import make_recipe

SPATIAL = keras.layers.Conv2D | keras.layers.MaxPooling2D


def printed(shape, classes):
    hypermodel = models.hypermodel("alo_fusion", shape, classes, paper=True)
    return hypermodel.build(keras_tuner.HyperParameters())


def weights(model, kind):
    return sum(layer.count_params() for layer in model.layers if isinstance(layer, kind))


def test_the_printed_image_branch_has_its_sizes():
    model = printed((224, 224, 3), 4)
    maps = [layer.output.shape[1:] for layer in model.layers if isinstance(layer, SPATIAL)]
    sides = [112, 112, 105, 101, 48, 48, 44, 22, 22, 18, 18, 16, 13, 12, 10, 8, 7, 6]
    assert [side for side, _, _ in maps] == sides and maps[-1] == (6, 6, 4)
    assert (weights(model, keras.layers.Conv2D), model.count_params()) == (14_036, 56_460)
    assert printed((224, 224, 3), 5).count_params() == 56_545


def test_the_printed_lstm_has_its_size():
    (lstm,) = [layer for layer in printed((405,), 4).layers if isinstance(layer, keras.layers.RNN)]
    assert (lstm.input.shape[1:], lstm.count_params()) == ((90, 1), 5_772)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_candidate_builds(family):
    rng, hp = np.random.default_rng(0), keras_tuner.HyperParameters()
    Topology.decode(hp, family, 224)
    corners = [np.zeros(len(hp.space)), np.full(len(hp.space), 0.999)]
    for i, point in enumerate([*corners, *rng.random((40, len(hp.space)))]):
        hp.values = {
            parameter.name: parameter.prob_to_value(u)
            for parameter, u in zip(hp.space, point, strict=True)
        }
        side = given = (224, 5, 64, 1)[i % 4]
        topology = Topology.decode(hp, family, side)
        for slot in topology.layers:
            side = slot.side(side)
            assert side >= 1
        if i < 3:
            model = topology.model((given, given, 3), Classes.numbered(3))
            assert model.output.shape == (None, 3) and model.count_params() < 2e6


def test_min_pooling_takes_the_least():
    x = np.arange(1, 10, dtype="float32").reshape(1, 3, 3, 1)
    assert Topology((), "relu", "min")._pool(x, LayerSizes("pool", 2, 1, 0, 0))[0, 1, 0, 0] == 4


def test_the_worse_half_of_image_candidates_stop_early():
    class Rates(ImageNetwork):
        def build(self, rate):
            layers = [keras.Input(self.shape), keras.layers.GlobalAveragePooling2D()]
            layers.append(keras.layers.Dense(2, "softmax", kernel_initializer="zeros"))
            built.append(keras.Sequential(layers))
            built[-1].compile(keras.optimizers.SGD(rate), "sparse_categorical_crossentropy")
            return built[-1]

    built, y = [], np.arange(24) % 2
    x = np.ones((24, 2, 2, 1), "float32") * (2 * y - 1).astype("float32").reshape(-1, 1, 1, 1)
    folds = [(np.arange(16), np.arange(16, 24))]
    slow, quick = Rates((2, 2, 1), Classes.numbered(2), "vgg16", 6).fit_batch(
        [1e-4, 1.0], x, y, folds=folds
    )
    assert [int(model.optimizer.iterations) for model in built] == [2, 6]
    assert quick["val_loss"] < 0.2 < slow["val_loss"]


def test_a_wide_table_does_not_drown_a_narrow_one():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    narrow = rng.normal(size=(60, 4)) + 4 * y[:, None]
    rows = Rows.of(cohorts.of_arrays(y, narrow=narrow, wide=rng.normal(size=(60, 9000))), {})
    first = [
        Components.learn(rows, rows.tables, 1, balance).scores[:, 0] for balance in (True, False)
    ]
    assert abs(np.corrcoef(first[0], y)[0, 1]) > 0.9 > abs(np.corrcoef(first[1], y)[0, 1])


def test_a_table_of_image_features_is_a_branch_and_either_works_alone(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    rna, texture = (rng.normal(size=(200, 8)) + shift * y[:, None] for shift in (1.2, 0))
    rna[::9] = np.nan
    rows = Rows.of(cohorts.of_arrays(y, rna=rna, texture=texture), {})
    training, test = rows.take(slice(140)).refolded(3, 0), rows.take(slice(140, None))
    job = Job(tmp_path, trials=6)
    with pytest.raises(InputError, match="The tables are: rna, texture"):
        models.entry("alo_fusion", image_table="slides").fit(training, job)
    head = models.entry("alo_fusion", image_table="texture").fit(training, job)
    estimates, has = outputs(head, test), test.present("rna")
    assert job.record.notes["fusion weights"]["rna"] > 0.75
    assert np.mean(estimates["probabilities"].argmax(axis=1)[has] == test.truth[has]) > 0.85
    np.testing.assert_allclose(
        estimates["probabilities"][~has], estimates["texture"][~has], atol=1e-5
    )
    alone = outputs(head, test.without("texture"))["probabilities"]
    np.testing.assert_allclose(alone[has], estimates["rna"][has], atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["alexnet", "resnet34"])
def test_images_alone_train_from_scratch(family, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(48) % 2
    cohort = cohorts.of_arrays(y, histology=cohorts.pictures(y, rng, 1, tmp_path / "images"))
    entry = models.entry("alo_fusion", cnn=family, size=24, epochs=12)
    rows = stages.make_rows(entry, cohort)
    head = entry.fit(rows.take(slice(36)).refolded(3, 0), Job(tmp_path, trials=3))
    p = outputs(head, rows.take(slice(36, None)))["probabilities"]
    assert np.mean(p.argmax(axis=1) == y[36:]) > 0.9


def test_the_paper_prefers_the_candidate_that_adds_most_to_the_other_branch():
    y, everyone = np.arange(40) % 2, np.arange(40)
    rows, right = Rows.of(cohorts.of_arrays(y, table=np.zeros((40, 1)))), 0.1 + 0.8 * np.eye(2)[y]
    early, late = (
        np.where(knows[:, None], right, 0.5) for knows in (everyone < 24, everyone >= 24)
    )
    loss = rows.outcome.loss
    judge = fused_loss(early, rows, loss)
    assert loss.value(early, y) < loss.value(late, y)
    assert judge(late, everyone) < judge(early, everyone) == pytest.approx(loss.value(early, y))


def test_the_paper_cuts_a_plain_image_into_quarters_of_512_pixels(tmp_path):
    stain = np.random.default_rng(0).integers(-60, 60, (1024, 1024, 1)) + np.array([170, 90, 170])
    large = Encoded(to_bytes(Image.fromarray(stain.astype("uint8"))))
    cohort = cohorts.of_arrays([0, 1], slide=Images(((large,), (large,))))
    for paper, sides in ((True, [512] * 4), (False, [1024])):
        (picture,) = (
            make_recipe("alo_fusion", cohort, {}, paper).cohort.modalities["slide"].pictures[0]
        )
        assert [Image.open(io.BytesIO(tile)).width for tile in picture.tiles()] == sides


def test_the_first_candidate_is_the_printed_network(tmp_path):
    space = ImageNetwork((224, 224, 3), Classes.numbered(4), "vgg16", 1, paper=True)
    tuner = Tuner(AntLionOracle("val_loss", 6, 0, screen=False), space, tmp_path)
    first = tuner.oracle.create_trial("tuner0").hyperparameters
    assert space.declare(first) == space.declare(keras_tuner.HyperParameters())
