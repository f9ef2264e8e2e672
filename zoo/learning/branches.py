"""Weighing the branches of a model by their out-of-fold predictions."""

from collections.abc import Sequence

import keras_tuner
import numpy as np

from oncozoo.layers.fusion import fuse
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.batched import log_loss


def per_sample(rows: Rows, branch: Rows, values: np.ndarray) -> np.ndarray:
    """A branch's values, one row for each of `rows.samples()`; NaN for those outside the branch."""
    samples = np.unique(rows.owners)
    found = np.full((len(samples), values.shape[1]), np.nan)
    found[np.searchsorted(samples, np.unique(branch.owners))] = branch.by_sample(values)
    return found


class Shares(keras_tuner.HyperModel):
    """The space of convex weights: each branch takes a share of what the earlier ones left."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = names

    def declare(self, hp: keras_tuner.HyperParameters) -> np.ndarray:
        weights = [1.0]
        for i, name in enumerate(self.names[:-1]):
            share = hp.Float(name, 0.0, 1.0, default=1 / (len(self.names) - i))
            weights[-1:] = weights[-1] * share, weights[-1] * (1 - share)
        return np.array(weights)

    def fit_batch(
        self, hps: Sequence[keras_tuner.HyperParameters], branches: np.ndarray, y: np.ndarray
    ) -> list[dict[str, float]]:
        present, known = np.isfinite(branches).all(axis=2), np.nan_to_num(branches)
        return [{"val_loss": log_loss(fuse(known, present, self.declare(hp)), y)} for hp in hps]


def fusion_weights(
    job: Job, branches: dict[str, np.ndarray], y: np.ndarray, oracle: str
) -> dict[str, float]:
    """Weights for `Fuse`, from each branch's `per_sample` out-of-fold probabilities.

    They are equal when no sample has two branches, since nothing then tells weights apart.
    """
    stacked = np.stack(list(branches.values()), axis=1)
    shared = np.isfinite(stacked).all(axis=2).sum(axis=1) > 1
    weights = np.full(len(branches), 1 / len(branches))
    if shared.any():
        space, trials = Shares(list(branches)), 20 * (len(branches) - 1)
        data = stacked[shared], y[shared]
        weights = space.declare(
            job.search("fusion", space, *data, oracle=oracle, trials=trials, networks=0)
        )
    job.record.notes["fusion weights"] = found = dict(zip(branches, weights.tolist(), strict=True))
    return found
