import importlib

import cohorts
import keras
import keras_tuner
import numpy as np
import pytest
import tensorflow as tf

from oncozoo import models
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.cnn_rnn_vote import entry
from oncozoo.models.cnn_rnn_vote.networks import Classifier, Extractor
from oncozoo.models.cnn_rnn_vote.selection import to_unit_range
from oncozoo.oracles.batched import Dense, Plan
from oncozoo.outcomes import Classes
from oncozoo.outcomes.classes.measures import auc


def built(hypermodel):
    return hypermodel.build(keras_tuner.HyperParameters())


@pytest.mark.parametrize(("cell", "count"), [("LSTM", 189_433), ("GRU", 157_273)])
def test_the_printed_classifiers_have_the_printed_sizes(cell, count):
    assert built(Classifier((452,), Classes.numbered(2), cell, paper=True)).count_params() == count


@pytest.mark.parametrize(("width", "count"), [(25, 8_165), (400, 120_365), (200, 60_365)])
def test_the_sizes_of_the_printed_cnns(width, count):
    assert built(Extractor((width,), Classes.numbered(2), paper=True)).count_params() == count


@pytest.mark.parametrize("cell", ["LSTM", "GRU"])
def test_a_gpu_brings_no_cudnn_op(cell, monkeypatch):
    backend = importlib.import_module("keras.src.backend.tensorflow.rnn")
    monkeypatch.setattr(backend, "_is_gpu_available", lambda: True)
    model = built(Classifier((6,), Classes.numbered(2), cell))
    assert not any(
        isinstance(layer, keras.layers.LSTM | keras.layers.GRU) for layer in model.layers
    )
    traced = tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec([None, 6]))
    assert b"Cudnn" not in traced.graph.as_graph_def().SerializeToString()


def test_copy_number_is_known_by_its_name_unless_an_option_names_it():
    names = ["CNA", "tcga_cnv", "copy_number", "rna", "expression"]
    usual, told = models.entry("cnn_rnn_vote"), models.entry("cnn_rnn_vote", copy_number="rna")
    assert list(map(usual.features_kept, names)) == [200, 200, 200, 400, 400]
    assert list(map(told.features_kept, names)) == [400, 400, 400, 200, 400]


def test_a_dead_network_starts_again(tmp_path):
    """Inputs are positive, so half of the starts leave the one ReLU dead."""
    x, y = np.linspace(1, 2, 8, dtype="float32")[:, None], np.arange(8) // 4
    plan, jobs = Plan([Dense(1, "relu"), Dense(1)], epochs=1), [Job(tmp_path, s) for s in (7, 8)]
    kernels = [
        entry.train_with_restarts(job, "lstm", plan, x, y, np.ones(8))["0"].item() for job in jobs
    ]
    assert min(kernels) > 0 and max(job.record.fits for job in jobs) > 1


def test_noise_leaves_no_trace_in_the_stack_and_a_table_may_be_absent(tmp_path):
    rng, y = np.random.default_rng(0), np.arange(260) % 2
    noise, marker = rng.normal(size=(260, 600)), rng.normal(size=(260, 3)) + 1.5 * y[:, None]
    rows = Rows.of(cohorts.of_arrays(y, noise=noise, marker=marker), {})
    training, test = rows.take(slice(160)).refolded(3, 0), rows.take(slice(160, None))
    vote, job = models.entry("cnn_rnn_vote", features=60, discretise=True), Job(tmp_path, trials=1)
    estimates = outputs(head := vote.fit(training, job), test)

    # Had selection or a CNN seen a row's label, noise would separate the stacked rows.
    stacked = vote._networks(training, "noise", rows.inputs(), job).held_out
    direction = stacked[y[:160] == 1].mean(axis=0) - stacked[y[:160] == 0].mean(axis=0)
    assert auc(y[:160] == 1, stacked @ direction, np.ones((1, 160))) < 0.65
    assert {m: len(names) for m, names in job.record.chosen.items()} == {"noise": 60}
    assert set(estimates) == {"probabilities", "noise CNN", "marker CNN", "LSTM", "GRU"}
    np.testing.assert_allclose(
        estimates["probabilities"], (estimates["LSTM"] + estimates["GRU"]) / 2, 1e-5
    )

    alone = outputs(head, test.without("noise"))
    assert np.isnan(alone["noise CNN"]).all()
    for answers in (estimates, alone):
        assert np.mean(answers["probabilities"].argmax(axis=1) == test.truth) > 0.8
    unsure = outputs(head, test.without("marker"))["probabilities"]
    assert np.abs(unsure - 0.5).mean() < 0.2


def test_the_printed_start_epochs_and_clinical_range():
    outcome, hp = Classes.numbered(2), keras_tuner.HyperParameters
    convolution = Extractor((25,), outcome, paper=True).plan(hp()).layers[1]
    kernel, bias = convolution.initial([(15, 100, 4), (4,)], np.random.default_rng(0))
    assert kernel.std() == pytest.approx(np.sqrt(2 / (15 * 100 + 15 * 4)), rel=0.03)
    assert np.abs(kernel).max() > 3 * kernel.std() and bias == pytest.approx(0.1)
    assert Classifier((450,), outcome, paper=True).plan(hp()).epochs == 40
    z = np.float32([[-1, 0.1], [0, -0.1], [3, 0]])
    np.testing.assert_allclose(to_unit_range(z)(z), [[0, 0.7], [0.25, 0.3], [1, 0.5]], atol=1e-6)
