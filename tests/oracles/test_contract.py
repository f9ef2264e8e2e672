"""What every oracle promises under KerasTuner's own tuners, screened and as printed."""

import itertools
import json
import math

import keras_tuner
import numpy as np
import pytest
from oracle_tools import bowl, distinct, searched, stock, tried
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from oncozoo.oracles import ORACLES

CASES = [(name, screen) for name in ORACLES for screen in (True, False)]


@pytest.fixture(params=CASES, ids=lambda case: f"{case[0]}-{'screened' if case[1] else 'printed'}")
def make(request):
    name, screen = request.param
    return lambda trials, seed=0, **more: ORACLES[name](
        max_trials=trials, seed=seed, screen=screen, **more
    )


def test_values_have_their_type_and_stay_in_range(make, tmp_path):
    def function(hp):
        hp.Fixed("fixed", "same")
        hp.Choice("word", ["a", "b", "c"])
        hp.Boolean("flag")
        up = hp.Int("log", 1, 100, sampling="log") + 1e3 * hp.Float(
            "rate", 1e-4, 0.1, sampling="log"
        )
        return hp.Float("back", 0.9, 0.99, sampling="reverse_log") + hp.Int("n", -4, 5, 3) - up

    for values in searched(stock(make(20), function, tmp_path)):
        assert {k: type(v) for k, v in values.items()} == dict(
            fixed=str, word=str, flag=bool, log=int, rate=float, back=float, n=int
        )
        assert 1 <= values["log"] <= 100 and 1e-4 <= values["rate"] <= 0.1
        assert 0.9 <= values["back"] <= 0.99 and values["n"] in (-4, -1, 2, 5)


def test_a_small_space_is_tried_once_each_from_end_to_end(make, tmp_path):
    def function(hp):
        return hp.Float("drop", 0, 0.5, step=0.1) + hp.Int("units", 8, 32, step=2, sampling="log")

    values = searched(stock(make(40), function, tmp_path))
    assert sorted((v["drop"], v["units"]) for v in values) == list(
        itertools.product([0.0, 0.1, 0.2, 0.3, 0.4, 0.5], [8, 16, 32])
    )


def test_inactive_parameters_are_neither_reported_nor_a_difference(make, tmp_path):
    def function(hp):
        hp.Choice("kind", ["none", "dense", "conv"])
        with hp.conditional_scope("kind", ["dense"]):
            hp.Int("size", 1, 2)
        with hp.conditional_scope("kind", ["conv"]):
            hp.Int("size", 7, 8)  # one name in two scopes
            hp.Boolean("pool")
            hp.Choice("how", ["max", "mean"], parent_name="pool", parent_values=[True])
        return float(len(hp.values))

    expected = [{"kind": "none"}] + [{"kind": "dense", "size": size} for size in (1, 2)]
    pools = [{"pool": False}, {"pool": True, "how": "max"}, {"pool": True, "how": "mean"}]
    expected += [{"kind": "conv", "size": size} | pool for size in (7, 8) for pool in pools]
    values = searched(stock(make(30), function, tmp_path))
    assert len(values) == len(expected) and all(one in values for one in expected)


def test_parameters_first_declared_in_mid_search(make, tmp_path):
    def function(hp):
        return float(sum(hp.Int(f"units_{i}", 1, 2) for i in range(hp.Int("layers", 1, 3))))

    values = searched(stock(make(40), function, tmp_path))
    assert len(values) == distinct(values) == 2 + 4 + 8
    assert all(len(one) == 1 + one["layers"] for one in values)


def test_maximising_is_minimising_the_negative(make, tmp_path):
    low = stock(make(14, objective=keras_tuner.Objective("s", "min")), bowl, tmp_path / "min")
    high = make(14, objective=keras_tuner.Objective("s", "max"))
    high = stock(high, lambda hp: -bowl(hp), tmp_path / "max")
    assert searched(low) == searched(high)
    scores = [trial.score for trial in high.oracle.trials.values()]
    assert high.oracle.get_best_trials()[0].score == max(scores)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "scores",
    [
        [1.0],
        [math.nan],
        [math.inf],
        [-1.7e308, 1.7e308, math.nan, -math.inf, 5e-324, math.inf, -3.0],
    ],
    ids=["equal", "nan", "infinite", "wild"],
)
def test_any_scores(make, scores):
    hp = keras_tuner.HyperParameters()
    bowl(hp)
    oracle = make(14, hyperparameters=hp)
    oracle.verbose = 0
    given = list(itertools.islice(itertools.cycle(scores), 14))
    for score in given:
        trial = oracle.create_trial("tuner")
        assert 0 <= trial.hyperparameters["x"] <= 1
        oracle.update_trial(trial.trial_id, {oracle.objective.name: score})
        trial.status = "COMPLETED"
        oracle.end_trial(trial)
    assert oracle.create_trial("tuner").status == "STOPPED"
    assert [t.score for t in oracle.get_best_trials(99)] == sorted(s for s in given if s == s)


def test_trials_that_raise_are_failed_and_never_best(make, tmp_path):
    def function(hp):
        if hp.Float("x", 0, 1) > 0.5:
            raise MemoryError("too large")
        return -hp["x"]

    tuner = stock(make(14), function, tmp_path)
    good = sorted((v["x"] for v in searched(tuner) if v["x"] <= 0.5), reverse=True)
    assert [hp["x"] for hp in tuner.get_best_hyperparameters(14)] == good
    assert len(tried(tuner)) == 14


def test_results_out_of_order_hold_nobody_up_and_the_state_is_json(make):
    hp = keras_tuner.HyperParameters()
    bowl(hp)
    oracle, twin = make(24, hyperparameters=hp), make(24, hyperparameters=hp)
    oracle.verbose = twin.verbose = 0
    for turn in range(2):
        trials = [oracle.create_trial(f"worker{turn}-{i}") for i in range(11)]
        assert {trial.status for trial in trials} == {"RUNNING"}
        for trial in reversed(trials):
            oracle.update_trial(trial.trial_id, {"default_objective": bowl(trial.hyperparameters)})
            trial.status = "COMPLETED"
            oracle.end_trial(trial)
    assert distinct(t.hyperparameters.values for t in oracle.trials.values()) == 22
    twin.set_state(json.loads(json.dumps(oracle.get_state())))
    assert len({str(o.create_trial("a").hyperparameters.values) for o in (oracle, twin)}) == 1


def test_seed_zero_repeats_and_neighbouring_seeds_share_nothing(make, tmp_path):
    first, again, other = (
        [values["x"] for values in searched(stock(make(10, seed), bowl, tmp_path / str(run)))]
        for run, seed in enumerate((0, 0, 1))
    )
    assert first == again
    assert set(first) & set(other) <= {0.0, 1.0}


def test_under_sklearn_tuner(make, tmp_path):
    x = np.random.default_rng(0).normal(size=(12, 2))
    oracle = make(3, objective=keras_tuner.Objective("score", "max"), keep_weights=1)
    tuner = keras_tuner.SklearnTuner(
        oracle,
        lambda hp: Ridge(hp.Float("alpha", 0.1, 100, sampling="log")),
        cv=KFold(2),
        directory=tmp_path,
    )
    least = min(values["alpha"] for values in searched(tuner, x, x.sum(axis=1)))
    assert tuner.get_best_models()[0].alpha == least
    assert len(list(tmp_path.rglob("model.pickle"))) == 1
