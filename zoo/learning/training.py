"""Training the networks that a search chose."""

from collections.abc import Sequence

import keras
import numpy as np

from oncozoo.learning.folds import Folds
from oncozoo.learning.job import Job
from oncozoo.oracles.batched import Batch, Plan


def refit(
    job: Job,
    name: str,
    plan: Plan,
    x: np.ndarray,
    y: np.ndarray,
    copies: int = 1,
    sample_weight: np.ndarray | None = None,
) -> list[keras.Model]:
    """Trains a plan on all rows.

    Args:
        job: Gives the seed, and counts the networks.
        name: The stage's name.
        plan: The network.
        x: Its inputs.
        y: Its targets.
        copies: The number of networks, each from another random start.
        sample_weight: Each row's weight in the loss.

    Returns:
        The networks.
    """
    job.status(name)
    batch = Batch([plan], x, y, [np.arange(len(y))] * copies, job.seed_for(name), sample_weight)
    batch.train()
    job.record.fits += copies
    return [plan.model(x.shape[1:], batch.weights(0, copy)) for copy in range(copies)]


def cross_fit(
    job: Job,
    name: str,
    plan: Plan,
    x: np.ndarray,
    y: np.ndarray,
    folds: Folds,
    sample_weight: np.ndarray | None = None,
    checks: int = 1,
) -> tuple[list[np.ndarray], list[keras.Model]]:
    """Trains a plan once for each inner fold. The other arguments are those of `refit`.

    Args:
        folds: The inner folds.
        checks: How often the validation loss is measured. The weights at its lowest are kept.

    Returns:
        Each fold's estimates for its validation rows, and each fold's network.
    """
    job.status(name)
    training, validation = zip(*folds, strict=True)
    batch = Batch([plan], x, y, training, job.seed_for(name), sample_weight)
    job.record.fits += len(folds)
    held_out = np.concatenate(validation)
    row_weights = None if sample_weight is None else sample_weight[held_out]
    lowest = np.inf
    for check in range(1, checks + 1):
        batch.train(check / checks)
        estimates = batch.predict(validation)[0]
        loss = plan.loss.value(np.concatenate(estimates), y[held_out], row_weights)
        if check == 1 or loss < lowest:
            lowest, best_estimates = loss, estimates
            best_weights = [batch.weights(0, fold) for fold in range(len(folds))]
    return best_estimates, [plan.model(x.shape[1:], weights) for weights in best_weights]


def mean(tensors: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    """The mean of one or more tensors."""
    return tensors[0] if len(tensors) == 1 else keras.layers.Average()(list(tensors))


def average(models: Sequence[keras.Model], x: keras.KerasTensor) -> keras.KerasTensor:
    """The mean of the models' outputs for `x`."""
    return mean([model(x) for model in models])
