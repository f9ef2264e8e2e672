from dataclasses import replace

import keras_tuner
import numpy as np
import pytest

from oncozoo.oracles.batched import (
    GRU,
    LSTM,
    Baselines,
    Batch,
    BatchedHyperModel,
    Conv1D,
    Dense,
    Dropout,
    Hazards,
    Plan,
    SquaredError,
    cores,
    graph,
    hazard_targets,
)


def dense(width, rate):
    layers = [Dense(width, "relu", l2=rate / 3), Dropout(0.0), Dense(width // 2, "tanh"), Dense(3)]
    return Plan(layers, rate, "rmsprop", epochs=3, batch_size=8)


def convolution(width, rate):
    layers = [Conv1D(width // 2, 4, 2), Conv1D(width, 3), Dense(width, "tanh"), Dense(1)]
    return Plan(layers, rate, "adam", epochs=2, batch_size=8)


def recurrent(width, rate):
    layers = [GRU(width, True), LSTM(width // 2, True), LSTM(3), Dense(3)]
    return Plan(layers, rate * 30, "sgd", epochs=2, batch_size=8, clip=0.02)


def problem(shape, classes, rows=50):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, *shape)).astype("float32"), rng.integers(classes, size=rows)


def with_loss(loss, *last_layers):
    def family(width, rate):
        layers = [Dense(width, "tanh", l2=rate / 3), *last_layers]
        return Plan(layers, rate, "adam", epochs=3, batch_size=8, loss=loss)

    return family


def with_sgd(family):
    """Adam would hide a gradient that is wrong by a constant factor."""
    return lambda width, rate: replace(family(width, rate), optimizer="sgd")


RNG = np.random.default_rng(1)
CLASSES, MEASURED = RNG.integers(3, size=50), RNG.normal(size=(50, 2))
SURVIVAL, _ = hazard_targets(RNG.exponential(2, 50), RNG.random(50) < 0.6, ends=[0.5, 1.5, 4])


@pytest.mark.parametrize(
    ("family", "shape", "y"),
    [
        (dense, (9,), CLASSES),
        (convolution, (9, 2), CLASSES % 2),
        (recurrent, (4, 3), CLASSES),
        (with_loss(SquaredError(), Dense(1)), (9,), MEASURED[:, 0]),
        (with_sgd(with_loss(SquaredError(), Dense(2))), (9,), MEASURED),
        (with_sgd(with_loss(Hazards(), Dense(1))), (9,), SURVIVAL),
        (with_loss(Hazards(), Dense(3)), (9,), SURVIVAL),
        (with_sgd(with_loss(Hazards(), Dense(1), Baselines(3))), (9,), SURVIVAL),
    ],
)
def test_a_candidate_in_a_batch_matches_keras_alone(family, shape, y):
    x, _ = problem(shape, 2)
    weight = np.linspace(0.5, 2, len(y))
    plans = [family(12, 0.002), family(6, 0.01), family(8, 0.005)]
    sets = [np.arange(30), np.arange(12, 39), np.arange(5, 50)]
    batch = Batch(plans, x, y, sets, seed=3, sample_weight=weight)
    assert len(batch.blocks) < len(plans) * len(sets)
    model = plans[1].compile(plans[1].model(shape, batch.weights(1, 1)))
    start = model(x).numpy()
    for epoch in range(plans[1].epochs):
        rows = batch.order(1, epoch)
        model.fit(x[rows], y[rows], 8, sample_weight=weight[rows], shuffle=False, verbose=0)
    batch.train(0.5)
    batch.keep([0, 1])
    batch.train()
    for ours, theirs in zip(batch.weights(1, 1), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours.ravel(), theirs.ravel(), atol=2e-5)
    expected = model(x).numpy()
    predicted = batch.predict([np.arange(50)] * 3)[1][1]
    np.testing.assert_allclose(predicted[:, -expected.shape[1] :], expected, atol=1e-5)
    assert np.abs(expected - start).max() > 1e-3
    keras_loss = model.evaluate(x, y, 50, verbose=0) - sum(map(float, model.losses))
    assert plans[1].loss.value(predicted, y) == pytest.approx(keras_loss, abs=1e-5)


def test_other_sizes_and_rates_reuse_the_trace():
    Batch([dense(4, 0.1)], *problem((9,), 3), [np.arange(20)]).train()
    traced = graph.graphs.cache_info().misses
    Batch([dense(30, 0.01), dense(6, 0.2)], *problem((17,), 3), [np.arange(33)] * 2).train()
    assert graph.graphs.cache_info().misses == traced


def test_dropout_drops_each_candidates_share_and_keeps_the_mean():
    import tensorflow as tf

    from oncozoo.oracles.batched.layers import Step

    rates, noise = np.float32([0, 0.1, 0.6]), np.random.default_rng(0).random(2**14, np.float32)
    starts = np.random.default_rng(1).integers(2**13, size=400, dtype=np.int32)
    steps = [Step({"rate": rates}, tf.ones(3), tf.constant([1, 0]), noise, at) for at in starts]
    out = np.array([Dropout(0).batched(tf.ones((1, 3, 8, 20)), [], step)[0] for step in steps])
    np.testing.assert_allclose(out.mean(axis=(0, 2, 3)), 1, atol=0.02)
    # Each unit is dropped at the rate, whatever its neighbour, the next row and the last step do.
    np.testing.assert_allclose((out == 0).mean(axis=(0, 2)).T, np.tile(rates, (20, 1)), atol=0.04)
    for axis in range(3):
        masks = out[:, 2]
        assert abs(np.corrcoef(masks.ravel(), np.roll(masks, 1, axis).ravel())[0, 1]) < 0.03


class Rates(BatchedHyperModel):
    def plan(self, hp):
        return Plan([Dense(4, "relu"), Dense(2)], hp.Float("rate", 1e-6, 1e38), "sgd", epochs=9)


def candidates(*rates):
    hps = [keras_tuner.HyperParameters() for _ in rates]
    for hp, rate in zip(hps, rates, strict=True):
        Rates((3,)).declare(hp)
        hp.values["rate"] = rate
    return hps


def test_stopping_early_keeps_the_winner_and_a_diverged_candidate_harms_no_other():
    x, _ = problem((3,), 2, 200)
    y = (x[:, 0] > 0).astype(int)
    data = {"x": x[:150], "y": y[:150], "validation_data": (x[150:], y[150:])}
    hps = candidates(1e-5, 0.5, 1e30, 0.1)
    full = [r["val_loss"] for r in Rates((3,)).fit_batch(hps, **data)]
    short = [r["val_loss"] for r in Rates((3,), stop_early=True).fit_batch(hps, **data)]
    alone = Rates((3,)).fit_batch(hps[1:2], **data)[0]["val_loss"]
    assert full[1] == pytest.approx(alone, abs=1e-5) and alone < 0.2
    assert short[1::2] == pytest.approx(full[1::2], abs=1e-5)
    assert short[0] > full[0] > full[3] and not full[2] < 1


def test_labels_beyond_the_last_layer_are_refused():
    with pytest.raises(ValueError, match="one logit per class"):
        Batch([dense(4, 0.1)], *problem((9,), 4), [np.arange(20)])


def test_each_chain_runs_every_step_once_and_in_order():
    rng = np.random.default_rng(0)
    lengths = [1, *rng.integers(1, 3000, 20).tolist()]
    done = [[] for _ in lengths]
    cores.run_chains(
        [
            cores.Chain(lambda steps, log=log: log.extend(range(9999)[steps]), n, rng.random())
            for log, n in zip(done, lengths, strict=True)
        ]
    )
    assert done == [list(range(n)) for n in lengths]


def test_where_training_is_cut_into_pieces_changes_no_weight(monkeypatch):
    kernels = []
    for fewest in (1, 10**9):
        monkeypatch.setattr(cores, "FEWEST_STEPS", fewest)
        plans = [Plan([Dropout(0.3), Dense(4, "relu"), Dense(3)], epochs=e) for e in range(5, 11)]
        batch = Batch(plans, *problem((9,), 3), [np.arange(50)])
        batch.train()
        kernels.append(np.concatenate([batch.weights(c, 0)[0] for c in range(6)]))
    np.testing.assert_array_equal(*kernels)


def test_a_table_changed_between_searches_is_read_anew():
    x, _ = problem((3,), 2, 200)
    y, network = (x[:, 0] > 0).astype(int), Rates((3,))
    losses = []
    for _ in range(2):
        with network.searching():
            scores = network.fit_batch(candidates(0.5), x, y, validation_data=(x, y))
        losses.append(scores[0]["val_loss"])
        x[:, 0] = 0
    assert losses[0] < 0.2 < 0.6 < losses[1]
