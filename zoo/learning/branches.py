"""Weighing the branches of a model by their out-of-fold estimates."""

from collections.abc import Sequence

import keras_tuner
import numpy as np

from oncozoo.layers.fusion import fuse
from oncozoo.learning.job import Job
from oncozoo.oracles.batched import Loss

TRIALS_PER_WEIGHT = 20  # a trial trains nothing, and so many find one weight to about 0.02


class FusionSpace(keras_tuner.HyperModel):
    """Weights that are at least 0 and sum to 1.

    Each hyperparameter is a branch's fraction of the weight that earlier branches did not get.
    The last branch gets the rest.
    """

    def __init__(self, names: Sequence[str], loss: Loss) -> None:
        super().__init__()
        self.names, self.loss = names, loss

    def declare(self, hp: keras_tuner.HyperParameters) -> np.ndarray:
        weights, rest = [], 1.0
        for i, name in enumerate(self.names[:-1]):
            fraction = hp.Float(name, 0.0, 1.0, default=1 / (len(self.names) - i))
            weights.append(rest * fraction)
            rest *= 1 - fraction
        return np.array([*weights, rest])

    def fit_batch(
        self, hps: Sequence[keras_tuner.HyperParameters], estimates: np.ndarray, y: np.ndarray
    ) -> list[dict[str, float]]:
        present, finite = np.isfinite(estimates).all(axis=2), np.nan_to_num(estimates)
        fused = (fuse(finite, present, self.declare(hp)) for hp in hps)
        return [{"val_loss": self.loss.value(estimate, y)} for estimate in fused]


def fusion_weights(
    job: Job, branches: dict[str, np.ndarray], targets: np.ndarray, loss: Loss, oracle: str
) -> dict[str, float]:
    """Searches the weights for a `Fuse` layer.

    Args:
        job: Runs the search, and records the weights.
        branches: Each branch's out-of-fold estimates, with NaN for a row that it has none for.
        targets: Each row's target.
        loss: What the fused estimate should minimise.
        oracle: The entry's choice of oracle.

    Returns:
        Each branch's weight. They are equal if no row has two branches, as nothing then tells
        weights apart.
    """
    estimates = np.stack(list(branches.values()), axis=1)
    has_several = np.isfinite(estimates).all(axis=2).sum(axis=1) > 1
    weights = np.full(len(branches), 1 / len(branches))
    if has_several.any():
        space, trials = FusionSpace(list(branches), loss), TRIALS_PER_WEIGHT * (len(branches) - 1)
        data = estimates[has_several], targets[has_several]
        best = job.search("fusion", space, *data, oracle=oracle, trials=trials, networks=0)
        weights = space.declare(best)
    by_branch = dict(zip(branches, weights.tolist(), strict=True))
    job.record.notes["fusion weights"] = by_branch
    return by_branch
