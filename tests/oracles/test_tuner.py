import gc
import math
import random
import threading
import weakref

import keras
import keras_tuner
import numpy as np
import pytest
from oracle_tools import Batched, batched, bowl, distinct, searched, stock

from oncozoo.oracles import OPTIMISERS, ORACLES, AntLionOracle, EvolutionOracle, Tuner
from oncozoo.oracles.tuning.keras_trials import without_nan_epochs


def test_the_oracles_are_those_of_the_manual():
    names = "alo wwo gso cgso iwo ciwo eosa ga pso de bat abc woa gwo crow salp random evolution"
    assert set(ORACLES) == set(names.split())
    assert AntLionOracle().title == "ant lion optimiser, screened"
    assert AntLionOracle(screen=False).title == "ant lion optimiser, unscreened"


def test_each_oracle_runs_the_optimiser_of_its_name():
    assert {name: oracle.optimiser for name, oracle in ORACLES.items()} == OPTIMISERS


def test_the_trials_of_an_oracle_cannot_be_replaced():
    with pytest.raises(AttributeError, match="cannot be set"):
        AntLionOracle().trials = {}


def test_batches_are_silent_capped_and_counted(tmp_path, capsys):
    counts = []
    tuner = batched(
        EvolutionOracle(max_trials=11), bowl, tmp_path, batch_size=6, on_batch=counts.append
    )
    tuner.hypermodel.candidates_per_batch = 4
    values = searched(tuner)
    assert counts == [len(batch) for batch in tuner.hypermodel.batches] == [4, 4, 3]
    assert [trial["values"] for trial in tuner.history()] == values
    assert tuner.history()[5]["score"] == bowl(tuner.oracle.get_trial("05").hyperparameters)
    assert capsys.readouterr() == ("", "")


def test_the_candidate_that_raises_is_the_only_one_to_fail(tmp_path):
    def function(hp):
        return 1 / (hp.Int("n", 0, 7) - 5)

    tuner = batched(EvolutionOracle(max_trials=8, seed=0), function, tmp_path, batch_size=8)
    with pytest.warns(UserWarning, match="1 of 8 trials raised.*ZeroDivisionError"):
        tuner.search()
    assert [t["values"] for t in tuner.history() if math.isnan(t["score"])] == [{"n": 5}]


def test_a_search_that_wholly_fails_raises_the_error_and_can_run_again(tmp_path):
    class Broken(Batched):
        def fit_batch(self, hps):
            raise KeyError("no such column")

    with pytest.raises(KeyError, match="no such column"):
        Tuner(AntLionOracle(max_trials=6), Broken(bowl), tmp_path, "search").search()
    tuner = batched(AntLionOracle(max_trials=6), bowl, tmp_path)
    tuner.search()
    assert len(tuner.get_best_hyperparameters(9)) == 6
    with pytest.raises(RuntimeError, match="NaN"):
        batched(
            AntLionOracle(max_trials=3), lambda hp: bowl(hp) * math.nan, tmp_path / "nan"
        ).search()


def test_an_interrupted_search_goes_on_in_the_same_process(tmp_path):
    calls = iter(range(99))

    def function(hp):
        if next(calls) == 12:
            raise KeyboardInterrupt
        return bowl(hp)

    tuner = batched(AntLionOracle(max_trials=20, seed=0), function, tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        tuner.search()
    assert searched(tuner) == searched(
        batched(AntLionOracle(max_trials=20, seed=0), bowl, tmp_path)
    )


def test_a_retry_rescues_a_nan(tmp_path):
    scores = iter([0.0, math.nan, 2.0])  # the first call only declares the space
    oracle = AntLionOracle(max_trials=1, max_retries_per_trial=1)
    stock(oracle, lambda hp: next(scores), tmp_path).search()
    assert oracle.get_best_trials()[0].score == 2.0


def test_the_failure_limit_saves_first_and_frees_the_lock(tmp_path):
    oracle = AntLionOracle(max_trials=9, max_consecutive_failed_trials=2)
    with pytest.raises(RuntimeError, match="2 trials in a row"):
        stock(oracle, lambda hp: bowl(hp) * math.nan, tmp_path).search()
    other = threading.Thread(target=oracle.get_best_trials, daemon=True)
    other.start()
    other.join(10)
    assert not other.is_alive()
    resumed = stock(AntLionOracle(max_trials=9, max_consecutive_failed_trials=2), bowl, tmp_path)
    assert len(searched(resumed)) == 9 and len(resumed.get_best_hyperparameters(9)) == 7


def test_a_space_known_only_to_run_trial(tmp_path):
    class Own(keras_tuner.Tuner):
        def run_trial(self, trial):
            return bowl(trial.hyperparameters)

    for trials in (12, 25):
        tuner = Own(EvolutionOracle(max_trials=trials, seed=0), directory=tmp_path)
        values = searched(tuner)
    assert values[0] == {"kind": "a", "x": 0.0, "n": 1} and distinct(values) == 25
    assert tuner.oracle.get_best_trials()[0].score < 0.06


@pytest.mark.parametrize("name", ["val_f1_score", "val_r2_score", "val_accuracy", "val_mean_io_u"])
def test_scores_that_grow_with_quality_are_maximised(name):
    assert AntLionOracle(name).objective.direction == "max"


def test_several_objectives(tmp_path):
    oracle = AntLionOracle(["val_loss", "val_accuracy"], 4, 0)
    batched(
        oracle, lambda hp: {"val_loss": 1, "val_accuracy": hp.Int("n", 1, 4)}, tmp_path
    ).search()
    best = oracle.get_best_trials()[0]
    assert (best.score, best.metrics.get_direction("val_accuracy")) == (-3, "max")


@pytest.mark.parametrize("bad", [{"max_trials": 0}, {"max_trials": 2.5}, {"seed": -1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        AntLionOracle(**bad)


def test_a_first_epoch_of_nan_is_not_the_best():
    history = keras.callbacks.History()
    history.history = {"loss": [math.nan, 2.0, 3.0]}
    cleaned = without_nan_epochs(history, keras_tuner.Objective("loss", "min"))
    assert list(cleaned.history["loss"]) == [math.inf, 2.0, 3.0]


def network(hp, loss="mse"):
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(hp.Float("rate", 0.01, 1.5, sampling="log")), loss)
    return model


@pytest.mark.parametrize("kind", [Tuner, keras_tuner.Tuner])
def test_keras_models_and_only_the_best_keep_weights(kind, tmp_path):
    x = np.random.default_rng(0).normal(size=(16, 3))
    y = x.sum(axis=1)
    tuner = kind(AntLionOracle("val_loss", 3, 0, keep_weights=1), network, directory=tmp_path)
    tuner.search(x, y, validation_data=(x, y), epochs=3, verbose=0)
    best = tuner.oracle.get_best_trials()[0]
    assert [p.parent.name for p in tmp_path.rglob("*.h5")] == [f"trial_{best.trial_id}"]
    error = np.mean((tuner.get_best_models()[0](x).numpy()[:, 0] - y) ** 2)
    assert error == pytest.approx(best.score, rel=1e-4)


def test_single_trials_are_seeded_silent_and_leave_no_graph_behind(tmp_path, capsys):
    x = np.random.default_rng(0).normal(size=(16, 3))
    graphs = []

    def loss(y, predicted):
        if getattr(predicted, "graph", None):
            graphs.append(weakref.ref(predicted.graph))
        return (y - predicted) ** 2

    tuners = [
        Tuner(AntLionOracle("loss", 1, 0), lambda hp: network(hp, loss), tmp_path / run)
        for run in "ab"
    ]
    users_states = random.getstate(), np.random.get_state()[1].tolist()
    for tuner in tuners:
        tuner.search(x, x[:, 0])
    assert (random.getstate(), np.random.get_state()[1].tolist()) == users_states
    assert tuners[0].history() == tuners[1].history()
    assert not capsys.readouterr().out
    gc.collect()
    assert graphs and not any(graph() for graph in graphs)


def with_defaults(hp):
    rate = hp.Float("rate", 1e-4, 1, sampling="log", default=0.01)
    return (
        rate
        + hp.Int("n", 1, 20, default=7)
        + (hp.Choice("kind", ["a", "b", "c"], default="c") == "a")
    )


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("name", ["evolution", "alo", "wwo"])
def test_the_defaults_come_first_and_then_the_portfolio_also_when_resumed(name, screen, tmp_path):
    def search(trials):
        portfolio = [{"n": n} for n in (2, 19, 11, 5, 3)]
        oracle = ORACLES[name](max_trials=trials, seed=0, screen=screen, portfolio=portfolio)
        return searched(batched(oracle, with_defaults, tmp_path))

    search(2)
    trials = search(12)
    assert [values["n"] for values in trials[:6]] == [7, 2, 19, 11, 5, 3] and distinct(trials) == 12
    assert all((v["rate"], v["kind"]) == (pytest.approx(0.01), "c") for v in trials[:6])


def test_random_search_gets_no_help_and_an_undeclared_default_is_not_tried(tmp_path):
    oracle = ORACLES["random"](max_trials=1, seed=0, portfolio=[{"n": 2}])
    assert searched(batched(oracle, with_defaults, tmp_path / "a"))[0]["rate"] != pytest.approx(
        0.01
    )
    assert (
        searched(batched(EvolutionOracle(max_trials=1, seed=0), bowl, tmp_path / "b"))[0]["x"] > 0
    )
