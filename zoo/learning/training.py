"""Training the networks that a search chose."""

from collections.abc import Sequence

import keras
import numpy as np

from oncozoo.learning.job import Job
from oncozoo.learning.rows import Folds
from oncozoo.oracles.batched import Batch, Plan, log_loss


def refit(
    job: Job,
    name: str,
    plan: Plan,
    x: np.ndarray,
    y: np.ndarray,
    copies: int = 1,
    sample_weight: np.ndarray | None = None,
) -> list[keras.Model]:
    """Networks trained on all rows, each from another random start."""
    job.status(name)
    batch = Batch([plan], x, y, [np.arange(len(y))] * copies, job.seed_for(name), sample_weight)
    batch.train()
    job.record.fits += copies
    return [plan.model(x.shape[1:], batch.weights(0, s)) for s in range(copies)]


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
    """A network per inner fold, and the probabilities that each gives its validation rows.

    Training is looked at `checks` times, and the point of lowest validation loss is kept.
    """
    job.status(name)
    training, validation = zip(*folds, strict=True)
    batch = Batch([plan], x, y, training, job.seed_for(name), sample_weight)
    job.record.fits += len(folds)
    held = np.concatenate(validation)
    weights = None if sample_weight is None else sample_weight[held]
    best = None
    for check in range(1, checks + 1):
        batch.train(check / checks)
        parts = batch.predict(validation)[0]
        loss = log_loss(np.concatenate(parts), y[held], weights)
        if best is None or loss < best[0]:
            best = loss, parts, [batch.weights(0, s) for s in range(len(folds))]
    assert best is not None
    return best[1], [plan.model(x.shape[1:], own) for own in best[2]]


def out_of_fold(parts: Sequence[np.ndarray], folds: Folds) -> np.ndarray:
    """The folds' validation values, in the order of the rows."""
    return np.concatenate(parts)[np.argsort(np.concatenate([held for _, held in folds]))]


def average(models: Sequence[keras.Model], x: keras.KerasTensor) -> keras.KerasTensor:
    outputs = [model(x) for model in models]
    return outputs[0] if len(outputs) == 1 else keras.layers.Average()(outputs)


def stack(
    views: Sequence[np.ndarray], y: np.ndarray, folds: Folds
) -> tuple[np.ndarray, np.ndarray, Folds]:
    """Rows, labels and folds for a search in which each inner fold has its own view of the rows."""
    moved = [(a + i * len(y), b + i * len(y)) for i, (a, b) in enumerate(folds)]
    return np.concatenate(views), np.tile(y, len(folds)), moved
