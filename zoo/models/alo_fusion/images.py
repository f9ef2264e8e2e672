"""The search over an image network's topology, in which poor candidates stop early."""

import math
from collections.abc import Sequence
from functools import partial

import keras
import keras_tuner
import numpy as np

from oncozoo.learning.folds import Folds
from oncozoo.models.alo_fusion.topology import Topology
from oncozoo.oracles.batched.hypermodel import MARGIN, Judge
from oncozoo.oracles.seeding import seeded
from oncozoo.outcomes import Outcome
from oncozoo.vision.acceleration import accelerated
from oncozoo.vision.pipeline import batches
from oncozoo.vision.training import extract

BATCH = 16  # images; ten candidates' activations must fit in memory


class ImageNetwork(keras_tuner.HyperModel):
    """Takes square images of 0 to 255 pixels. The defaults of "vgg16" are the printed topology."""

    candidates_per_batch = 10  # all are in memory at once

    def __init__(
        self,
        shape: tuple[int, ...],
        outcome: Outcome,
        family: str,
        epochs: int,
        paper: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.shape, self.outcome, self.family = shape, outcome, family
        self.epochs, self.paper, self.seed = epochs, paper, seed

    def declare(self, hp: keras_tuner.HyperParameters) -> Topology:
        return Topology.decode(hp, self.family, min(self.shape[:2]), normalise=not self.paper)

    def build(self, hp: keras_tuner.HyperParameters) -> keras.Model:
        return self.declare(hp).model(self.shape, self.outcome)

    def fit_batch(
        self,
        hps: Sequence[keras_tuner.HyperParameters],
        x: np.ndarray,
        y: np.ndarray,
        *,
        folds: Folds,
        sample_weight: np.ndarray | None = None,
        judge: Judge | None = None,
    ) -> list[dict[str, float]]:
        """Losses on the first fold. The worse half end after a third of the epochs."""
        training, validation = folds[0]
        weights = np.ones(len(y)) if sample_weight is None else sample_weight

        def advance(model: keras.Model, start: int, stop: int) -> float:
            seed = self.seed + start
            data = batches(x, y, BATCH, rows=training, weights=weights, seed=seed, augment=True)
            with seeded(seed):
                model.fit(data, epochs=stop - start, verbose=0, shuffle=False)
            estimates = extract(model, x[validation])
            if judge:
                return judge(estimates, validation)
            return self.outcome.loss.value(estimates, y[validation], weights[validation])

        models = []
        for hp in hps:
            with seeded(self.seed):
                models.append(accelerated(partial(self.build, hp)))
        early = math.ceil(self.epochs / 3)
        losses = np.array([advance(model, 0, early) for model in models])
        if early < self.epochs:
            kept, stopped = np.array_split(np.argsort(losses, kind="stable"), 2)
            losses[kept] = [advance(models[c], early, self.epochs) for c in kept]
            # A stopped candidate did not finish its training, so it must not beat one that did.
            losses[stopped] = np.maximum(losses[stopped], np.fmax.reduce(losses[kept]) + MARGIN)
        return [{"val_loss": float(loss)} for loss in losses]
