from dataclasses import replace

import cohorts
import keras
import keras_tuner
import numpy as np
import pytest
import tensorflow as tf

from oncozoo import models
from oncozoo.layers.autoencoder import Autoencoder
from oncozoo.learning.folds import thinned
from oncozoo.learning.inference import tensors
from oncozoo.learning.job import Job
from oncozoo.models.idl_ccdc.vae import VAE
from oncozoo.oracles.batched import Batch, Dense, Plan
from oncozoo.outcomes import Classes
from oncozoo.preprocessing.tabular import scaler
from oncozoo.vision.backbone import Backbone
from oncozoo.vision.fine_tuning import TopBlocks
from oncozoo.workflows import stages

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(8, 10)).astype("f"), np.arange(8) % 3
PLAN = Plan([VAE(6, 3, 0.2), Dense(3)], 0.01, epochs=4, batch_size=8)


def test_the_loss_is_squared_error_plus_weighted_divergence(monkeypatch):
    layer, noise = Autoencoder(6, 3, 0.2), RNG.normal(size=(8, 3)).astype("f")
    monkeypatch.setattr(Autoencoder, "noise", lambda self, like: noise)
    z = layer(X, training=True)
    (loss,) = layer.losses
    hidden, to_mean, to_variance, back, out = (kernel.numpy() for kernel, _ in layer.pairs)
    mean, sd = (
        np.maximum(X @ hidden, 0) @ to_mean,
        np.exp(np.maximum(X @ hidden, 0) @ to_variance / 2),
    )
    error = np.square(np.maximum((mean + sd * noise) @ back, 0) @ out - X).mean()
    divergence = (-np.log(sd) + (sd**2 + mean**2) / 2 - 0.5).sum(axis=1).mean()
    np.testing.assert_allclose(z, mean + sd * noise, atol=1e-5)
    assert float(loss) == pytest.approx(error + 0.2 * divergence, rel=1e-5)
    np.testing.assert_allclose(layer(X), mean, atol=1e-5)


def test_a_padded_candidate_in_a_batch_trains_as_keras_trains_it_alone(monkeypatch):
    wider = replace(PLAN, layers=[VAE(9, 7, 0.01), Dense(3)], learning_rate=0.1)
    batch = Batch([wider, PLAN], X, Y, [np.arange(8)], seed=5)
    assert len(batch.blocks) == 1
    alone = PLAN.compile(PLAN.model(X.shape[1:], batch.weights(1, 0)))
    alone.run_eagerly = True
    for step in range(PLAN.epochs):
        noise = tf.transpose(tf.random.stateless_normal([3, 8], [5, step], alg="philox"))
        monkeypatch.setattr(Autoencoder, "noise", lambda self, like, noise=noise: noise)
        order = batch.order(0, step)
        alone.train_on_batch(X[order], Y[order])
    batch.train()
    for ours, theirs in zip(batch.weights(1, 0), alone.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_only_the_unfrozen_blocks_learn():
    hp = keras_tuner.HyperParameters()
    hp.Fixed("unfrozen_blocks", 2)
    maps, top = (
        RNG.normal(size=(8, 2, 2, 192)).astype("f"),
        TopBlocks((2, 2, 192), Classes.numbered(3), epochs=16),
    )
    keras.utils.set_random_seed(0)
    model = top.build(hp)
    losses = top.fit(hp, model, maps, Y).history["loss"]
    assert losses[-1] < losses[0] / 2
    frozen, tuned = (layer for layer in model.layers if isinstance(layer, Backbone))
    np.testing.assert_equal(frozen.get_weights(), Backbone(13, 16).get_weights())
    assert not any(map(np.array_equal, tuned.get_weights(), Backbone(16).get_weights()))


def test_a_channel_that_was_dead_in_training_stays_silent():
    features = np.column_stack([X[:, 0], np.zeros(8), 3 + 1e-6 * X[:, 1]]).astype("f")
    assert scaler(features)(features + 9).numpy()[:, 1:].tolist() == [[0, 0]] * 8


def test_thinning_keeps_each_row_on_its_side():
    ((training, held),) = thinned([(np.arange(50), np.arange(50, 55))], 0, most=10)
    assert (len(set(training)), training.max() < 50, held.tolist()) == (
        10,
        True,
        [50, 51, 52, 53, 54],
    )


@pytest.mark.slow
def test_a_fine_tuned_head_resumes_and_reloads(tmp_path):
    cohort = cohorts.for_entry("idl_ccdc", tmp_path, samples=18)
    entry = models.entry("idl_ccdc", fine_tune=True, tune_epochs=2, copies=1)
    rows = stages.make_rows(entry, cohort).refolded(3, 0)
    first, resumed = (entry.fit(rows, Job(tmp_path / "work", trials=1)) for _ in range(2))
    resumed.save(tmp_path / "head.keras")
    feed = tensors(rows.arrays(), first)
    expected = first(feed)["probabilities"].numpy()
    assert (expected.argmax(axis=1) == rows.truth).all()
    reloaded = keras.saving.load_model(tmp_path / "head.keras")(feed)["probabilities"]
    np.testing.assert_allclose(reloaded, expected, atol=1e-6)
