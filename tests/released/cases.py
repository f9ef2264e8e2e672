"""The calls that made the pins, which the tests repeat. Paths are inside the unpacked pins."""

import keras
import numpy as np

import oncozoo
from oncozoo.oracles import ORACLES, Tuner

TABLES = {"rna": "data/rna.csv", "clinical": "data/clinical.csv"}
GENES = {"rna": "data/rna.csv"}
IMAGES = {"histology": "data/histology", "mammogram": "data/mammogram"}
BOTH = {"rna": "data/rna.csv", "histology": "data/histology"}
SMALL_CNNS = {"histology": "cnn", "mammogram": "cnn", "size": 16, "width": 4, "epochs": 2}

# Each run's entry, data and options.
RUNS = {
    "auto_tables": ("auto", TABLES, {}),
    "aifsdl_pcd": ("aifsdl_pcd", GENES, {"masks": 30}),
    "twin_cnn": ("twin_cnn", IMAGES, {"masks": 20, "compare": False, **SMALL_CNNS}),
    "auto_genes_and_images": ("auto", BOTH, {}),
}
# Also stored as `kill -9` left them, in the middle of the second fold's search.
STOPPED_RUNS = ("auto_tables", "aifsdl_pcd")
# The backbone's weights take 16 MB, so this model names them, as presets do, and has no export.
MODEL_ONLY = ("auto_genes_and_images",)
# Presets of 0.1.0 with layers that no run here has. Their folders among the pins come before the
# rebuilt presets of the same names.
COPIED_PRESETS = (
    "alo_fusion_ovarian_subtype",
    "cnn_rnn_vote_metabric",
    "idl_ccdc_glas",
    "twin_cnn_breast",
)

# Each search's oracle, and whether it is screened.
SEARCHES = {"evolution": True, "ciwo": True, "alo": False, "pso": False}
SEARCH_TRIALS = 20
STOPPED_AFTER_BATCHES = 3


def fit(name, out):
    entry, data, options = RUNS[name]
    cohort = oncozoo.datasets.read(data, labels="data/labels.csv", label="grade", group="patient")
    return oncozoo.fit(entry, cohort, out=out, folds=2, trials=10, options=options, verbose=False)


class Bowl:
    """A batched hypermodel over a conditional space. It is interrupted after `batches` batches."""

    def __init__(self, batches=np.inf):
        self.batches, self.trials_run = batches, 0

    def declare(self, hp):
        loss = (hp.Float("x", 0, 1) - 0.3) ** 2 + abs(hp.Int("n", 1, 64, sampling="log") - 14) / 64
        if hp.Choice("kind", ["a", "b", "c"]) != "b":
            loss += 0.25
        with hp.conditional_scope("kind", ["b"]):
            return loss + (hp.Float("rate", 1e-4, 0.1, sampling="log") or 0)

    def fit_batch(self, hps, *data):
        if not self.batches:
            raise KeyboardInterrupt
        self.batches -= 1
        self.trials_run += len(hps)
        return [self.declare(hp) for hp in hps]


def search_bowl(name, folder, bowl, trials=SEARCH_TRIALS):
    oracle = ORACLES[name]("val_loss", max_trials=trials, seed=1, screen=SEARCHES[name])
    tuner = Tuner(oracle, bowl, directory=folder, project_name=name)
    tuner.search(np.arange(6.0))
    return tuner


def small_network(hp):
    hidden = keras.layers.Dense(hp.Int("units", 2, 8), "relu")
    model = keras.Sequential([keras.Input((3,)), hidden, keras.layers.Dense(1)])
    model.compile(keras.optimizers.Adam(hp.Float("rate", 1e-3, 0.1, sampling="log")), "mse")
    return model


def search_keras(folder):
    """A search of one Keras model at a time: its trials, and its best model's predictions."""
    x = np.arange(120).reshape(40, 3) % 7 / 4 - 1
    oracle = ORACLES["evolution"]("val_loss", max_trials=3, seed=0, keep_weights=1)
    tuner = Tuner(oracle, small_network, directory=folder, project_name="keras")
    tuner.search(x, x[:, 0] * x[:, 1], validation_split=0.25, epochs=2)
    best = tuner.get_best_models()[0]
    return {"history": tuner.history(), "predictions": best.predict(x[:5], verbose=0).tolist()}
