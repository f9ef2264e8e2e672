"""Small tuners that run a plain function of the hyperparameters."""

import keras_tuner

from oncozoo.oracles import Tuner


class StockTuner(keras_tuner.Tuner):
    """KerasTuner's own loop and files."""

    def run_trial(self, trial, *args, **kwargs):
        return self.hypermodel.build(trial.hyperparameters)


def stock(oracle, function, folder):
    oracle.verbose = 0
    return StockTuner(oracle, function, directory=folder, project_name="search")


class Batched:
    def __init__(self, function):
        self.declare = function
        self.batches = []

    def fit_batch(self, hps, *args, **kwargs):
        self.batches.append([dict(hp.values) for hp in hps])
        return [self.declare(hp) for hp in hps]


def batched(oracle, function, folder, **options):
    return Tuner(oracle, Batched(function), directory=folder, project_name="search", **options)


def tried(tuner):
    return [trial.hyperparameters.values for trial in tuner.oracle.trials.values()]


def searched(tuner, *args, **kwargs):
    tuner.search(*args, **kwargs)
    return tried(tuner)


def distinct(values):
    return len({tuple(sorted(one.items())) for one in values})


def bowl(hp):
    kind = hp.Choice("kind", ["a", "b", "c"])
    return (hp.Float("x", 0, 1) - 0.3) ** 2 + abs(hp.Int("n", 1, 20) - 14) / 20 + (kind != "b") / 4
