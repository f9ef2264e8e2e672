"""The two stages: WWO tunes the extractor, and CGSO the VAE on its features."""

from dataclasses import dataclass
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.entry import Entry, make_head, pool
from oncozoo.layers.image_fuzzy import FuzzyFilter
from oncozoo.learning.branches import Branch, calibrated_outputs
from oncozoo.learning.folds import Folds, thinned
from oncozoo.learning.job import Job
from oncozoo.learning.probe import Probe
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import USUAL_EPOCHS, epochs_for
from oncozoo.learning.tiles import Tiles
from oncozoo.learning.training import average, cross_fit, refit
from oncozoo.models.idl_ccdc.vae import VAEClassifier
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.tabular import scaler
from oncozoo.vision.encoders import backbone_encoder, map_encoder
from oncozoo.vision.findings import pooling_for
from oncozoo.vision.fine_tuning import FIRST, TopBlocks
from oncozoo.vision.training import extract, train

# What two cores can afford on frozen features, and where each trial trains the backbone's top.
TRIALS, TUNING_TRIALS = 12, 4
PAPER_VAE_TRIALS, PAPER_TUNING_TRIALS = (
    100,
    40,
)  # the paper prints no budget; these let a swarm move
SIDE = 224  # pixels, as EfficientNet-B0 was trained on


@dataclass(frozen=True)
class Extracted:
    """What the first stage hands to the second."""

    best: keras_tuner.HyperParameters
    folds: Folds
    search_folds: Folds  # the same, or a sample of their tiles
    searched: np.ndarray  # features from an extractor that saw no validation row of `folds`
    final: np.ndarray  # features from `extractor`
    extractor: keras.Layer


@dataclass(frozen=True)
class IdlCcdc(Entry):
    fuzzy: bool = True
    fine_tune: bool = False  # train the backbone's top blocks; `paper` always does
    tune_epochs: int = 0  # of that training: 5, or 20 for `paper`
    epochs: int = 0  # of the VAE: by the number of rows
    copies: int = 0  # VAEs averaged: 5, or 1 for `paper`
    weights: str = ""  # a local file in place of the public backbone

    @property
    def _tunes(self) -> bool:
        return self.fine_tune or self.paper

    def is_thread_safe(self) -> bool:
        return not self._tunes

    def encoder(self, modality: str) -> keras.Model:
        filters = [FuzzyFilter()] if self.fuzzy else []
        if self._tunes:
            return map_encoder(FIRST, SIDE, self.weights, filters=filters)
        return backbone_encoder(self.weights, filters=filters)

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> keras_tuner.HyperModel:
        return VAEClassifier(shape, outcome, self.epochs or USUAL_EPOCHS)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        (modality,) = rows.images
        tiles, outcome = rows.tiles(modality), rows.outcome
        stage = self._fine_tuned if self._tunes else self._frozen
        extracted = stage(tiles, outcome, job)
        y, weights = tiles.targets, tiles.weights
        vae = VAEClassifier(
            extracted.final.shape[1:],
            outcome,
            self.epochs or epochs_for(len(tiles)),
            extracted.best["dropout"],
            extracted.best["batch_size"],
            job.seed_for("vae"),
        )
        searched = scaler(extracted.searched, groups=tiles.groups)(extracted.searched).numpy()
        settings: dict[str, Any] = {"folds": extracted.search_folds, "sample_weight": weights}
        trials = PAPER_VAE_TRIALS if self.paper else TRIALS
        best = job.shortlist("vae", vae, searched, y, oracle="cgso", trials=trials, **settings)
        scale = scaler(extracted.final, groups=tiles.groups)
        copies = self.copies or (1 if self.paper else 5)
        plans = [vae.plan(hp) for hp in best[:copies]]
        models = refit(job, "final", plans, scale(extracted.final).numpy(), y, copies, weights)

        def validate() -> np.ndarray:
            data = searched, y, extracted.folds, weights
            estimates, _ = cross_fit(job, "validation", plans, *data)
            return tiles.held_out_by_row(estimates, extracted.folds)

        inputs = rows.inputs()
        per_tile = average(models, scale(extracted.extractor(inputs[modality])))
        whole = Branch(pool(inputs, modality, per_tile, pooling_for(outcome, tiles)), validate)
        return make_head(inputs, calibrated_outputs(inputs, rows, whole))

    def _frozen(self, tiles: Tiles, outcome: Outcome, job: Job) -> Extracted:
        x = tiles.encoded()
        seed = job.seed_for("extractor")
        folds = thinned(tiles.folds, seed)
        probe = Probe(x.shape[1:], outcome, self.epochs or epochs_for(len(tiles)), seed)
        settings: dict[str, Any] = {"folds": folds, "sample_weight": tiles.weights}
        scaled = scaler(x, groups=tiles.groups)(x).numpy()
        best = job.search(
            "extractor", probe, scaled, tiles.targets, oracle="wwo", trials=TRIALS, **settings
        )
        return Extracted(best, tiles.folds, folds, x, x, keras.layers.Identity())

    def _fine_tuned(self, tiles: Tiles, outcome: Outcome, job: Job) -> Extracted:
        x = tiles.encoded()
        epochs = self.tune_epochs or (20 if self.paper else 5)
        seed, y, weights = job.seed_for("extractor"), tiles.targets, tiles.weights
        top = TopBlocks(x.shape[1:], outcome, epochs, self.weights, seed)
        folds = tiles.folds[:1]
        settings: dict[str, Any] = {"folds": folds, "sample_weight": weights}
        trials = PAPER_TUNING_TRIALS if self.paper else TUNING_TRIALS
        best = job.search("extractor", top, x, y, oracle="wwo", trials=trials, **settings)

        def tuned(name: str, seen: np.ndarray) -> keras.Model:
            sizes = {"epochs": epochs, "batch_size": best["batch_size"]}
            return train(job, name, lambda: top.network(best), x, y, weights, seen, **sizes)

        searched = extract(tuned("extractor-inner", folds[0][0]), x)
        extractor = tuned("extractor-final", np.arange(len(y)))
        return Extracted(best, folds, folds, searched, extract(extractor, x), extractor)


ENTRY = IdlCcdc
