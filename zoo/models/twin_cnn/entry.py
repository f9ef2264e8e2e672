"""Each branch learns from the patients who have its modality; the fusion from those with both."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import keras
import keras_tuner
import numpy as np

from oncozoo.datasets import InputError
from oncozoo.entry import Entry, Inputs, make_head, pool
from oncozoo.layers.fusion import FuseByClass
from oncozoo.layers.image_clahe import CLAHE
from oncozoo.layers.image_size import Grey, Square
from oncozoo.layers.image_stain import Reinhard
from oncozoo.layers.image_wavelet import Haar
from oncozoo.learning.branches import Branch, calibrated_outputs, fused
from oncozoo.learning.folds import thinned
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.probe import Probe
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import epochs_for
from oncozoo.learning.training import average, cross_fit, refit
from oncozoo.models.twin_cnn import fusion, rivals
from oncozoo.models.twin_cnn.network import BLOCKS, Network, network
from oncozoo.outcomes import Outcome
from oncozoo.preprocessing.tabular import scaler
from oncozoo.vision.encoders import backbone_encoder, encoder, pixel_encoder
from oncozoo.vision.findings import pooling_for
from oncozoo.vision.lesions import is_annotated, lesion_branch
from oncozoo.vision.training import extract, train

NETWORKS = {"choices": ("", "pretrained", "cnn")}
TRIALS = 12  # for the last layer, which has only four settings
COPIES = 3  # of the last layer, averaged to smooth out its dropout and its order of rows
CNN_FOLDS = 5  # a CNN from scratch trains on one split, so that split should hold most patients
NO_FILMS = "none"  # the value of `films` under which every modality is histology


@dataclass(frozen=True)
class TwinCnn(Entry):
    histology: str = field(default="", metadata=NETWORKS)  # pretrained, or cnn for `paper`
    mammogram: str = field(default="", metadata=NETWORKS)
    films: str = ""  # the modality of mammograms, or "none"; by default any with "mammo" in it
    stain: bool = False  # Reinhard normalisation of histology; `paper` always does it
    size: int = 0  # of a cnn's input: 64, or 224 and 299 for `paper`
    width: int = 0  # of a cnn's first block: 16, or 32 for `paper`
    epochs: int = 0  # of a cnn: 20, or 40 for `paper`
    masks: int = 0  # that BEOSA tries: 200, or 2,000 for `paper`
    compare: bool = True  # score the paper's four other classifiers too
    weights: str = ""  # a local file in place of the public backbone

    def __post_init__(self) -> None:
        if 0 < self.size < 2**BLOCKS:
            raise InputError(f"Option size is {self.size}. Give at least {2**BLOCKS} pixels.")

    def is_thread_safe(self) -> bool:
        return not self.paper and "cnn" not in (self.histology, self.mammogram)

    def encoder(self, modality: str) -> keras.Model:
        is_film = self._is_film(modality)
        stain = [Reinhard()] if self.stain or self.paper else []
        if not self._from_scratch(modality):
            filters = [Grey(), CLAHE(), Grey(3)] if is_film else stain
            return backbone_encoder(self.weights, filters=filters)
        size = self.size or ((299 if is_film else 224) if self.paper else 64)
        if is_film:
            return encoder([Square(2 * size), Grey(), CLAHE(), Haar()], "uint8")
        return pixel_encoder(size, filters=stain)

    def lesion_encoder(self, modality: str) -> keras.Model:
        """Without CLAHE, which inside a window would level a mass with its surroundings."""
        return backbone_encoder(self.weights)

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> keras_tuner.HyperModel:
        """The CNN for a shape of pixels, and the last layer for one of features."""
        return Network(shape, outcome, self._width) if len(shape) == 3 else Probe(shape, outcome)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        if self.films not in ("", NO_FILMS, *rows.images):
            raise InputError(
                f"Option films is {self.films!r}, but no images have that name. The images are: "
                f"{', '.join(rows.images)}."
            )
        modalities = [m for m in rows.images if rows.present(m).any()]
        treated_as = {m: "mammogram" if self._is_film(m) else "histology" for m in modalities}
        job.record.notes["images treated as"] = treated_as
        if any(map(self._from_scratch, modalities)):
            rows = job.refold("split", rows, CNN_FOLDS)
        inputs = rows.inputs()
        branches = {m: self._branch(rows, m, inputs, job) for m in modalities}
        if len(modalities) == 1:
            return make_head(inputs, calibrated_outputs(inputs, rows, branches[modalities[0]]))
        validated = {m: branch.held_out for m, branch in branches.items()}
        weights = fusion.weights(job, validated, rows)
        flags = [inputs[present_name(m)] for m in modalities]
        whole = fused([*branches.values()], weights, flags, [rows.present(m) for m in modalities])
        if self.paper and rows.outcome.class_names:
            shares = fusion.selected_shares(job, validated, weights, rows)
            estimates = [branch.estimate for branch in branches.values()]
            whole = replace(
                whole, estimate=FuseByClass.holding({"shares": shares})(estimates, flags)
            )
        parts = {m: branches[m].where(flag) for m, flag in zip(modalities, flags, strict=True)}
        parts["fusion"] = whole.where(keras.layers.Minimum()(flags))
        return make_head(inputs, calibrated_outputs(inputs, rows, whole, parts))

    @property
    def _width(self) -> int:
        return self.width or (32 if self.paper else 16)

    def _is_film(self, modality: str) -> bool:
        return modality == self.films if self.films else "mammo" in modality.lower()

    def _from_scratch(self, modality: str) -> bool:
        kind = self.mammogram if self._is_film(modality) else self.histology
        return kind == "cnn" if kind else self.paper

    def _branch(self, rows: Rows, modality: str, inputs: Inputs, job: Job) -> Branch:
        if is_annotated(rows, modality):
            return lesion_branch(rows, modality, inputs, job)
        tiles = rows.tiles(modality)
        name = modality if modality.isalnum() else f"branch{rows.images.index(modality)}"
        # The branch knows only the classes that its modality has.
        outcome, y, to_all_classes = rows.outcome.restricted(tiles.targets)
        weights, folds, seed = tiles.weights, tiles.folds, job.seed_for(name)

        x = tiles.encoded()
        features = encoded = rows.inputs()[modality]
        if self._from_scratch(modality):
            # The network learns labels, so later stages validate only on rows that it never saw.
            folds = folds[:1]
            build = partial(network, x.shape[1:], outcome, self._width)
            epochs = self.epochs or (40 if self.paper else 20)
            data = x, y, weights, folds[0][0]
            cnn = train(job, f"{name}-cnn", build, *data, epochs=epochs, augment=True)
            features = keras.layers.GlobalAveragePooling2D()(cnn(encoded))
            x = extract(keras.Model(encoded, features), x)

        z = scaler(x, groups=tiles.groups)(x).numpy()
        masks = self.masks or (2000 if self.paper else 200)
        # From a random half of the features, so few masks do not win back what was lost.
        start, stand_in = None if self.paper else np.ones(z.shape[1], bool), outcome.stand_in(y)
        mask = job.select(f"{name}-features", z, stand_in, folds, "beosa", masks, start=start)
        z, selected = z[:, mask], scaler(x, np.flatnonzero(mask), tiles.groups)(features)
        if self.compare:
            extractor = keras.Model(encoded, selected)
            for rival in rivals.RIVALS:
                estimate = partial(rivals.estimate, rival, rows.outcome, z, tiles.targets, seed)
                job.rivals[f"{modality}: {rival}"] = partial(_rival, modality, extractor, estimate)

        probe = Probe(
            z.shape[1:], outcome, epochs_for(len(y)), seed, outcome.null_scores(y).tolist()
        )
        settings: dict[str, Any] = {"folds": thinned(folds, seed), "sample_weight": weights}
        best = job.shortlist(name, probe, z, y, oracle="eosa", trials=TRIALS, **settings)
        plans = [probe.plan(hp) for hp in best]
        last = average(refit(job, f"{name}-final", plans, z, y, COPIES, weights), selected)
        widen = keras.layers.Dense(rows.outcome.units, use_bias=False, trainable=False)
        model = keras.Model(encoded, widen(last))
        widen.set_weights([to_all_classes])

        def validate() -> np.ndarray:
            if not rows.having(modality).can_hold_out:
                return np.full((len(rows), rows.outcome.units), np.nan)
            estimates, _ = cross_fit(job, f"{name}-validation", plans, z, y, folds, weights)
            return tiles.held_out_by_row(estimates, folds) @ to_all_classes

        pooling = pooling_for(rows.outcome, tiles)
        return Branch(pool(inputs, modality, model(inputs[modality]), pooling), validate)


def _rival(
    modality: str, extractor: keras.Model, estimate: Callable[..., np.ndarray], rows: Rows
) -> np.ndarray:
    """A rival's estimate for each row, as the mean over its tiles."""
    if not len(tiles := rows.tiles(modality)):
        return np.full((len(rows), rows.outcome.units), np.nan)
    return tiles.mean_by_row(estimate(extract(extractor, tiles.encoded())))


ENTRY = TwinCnn
