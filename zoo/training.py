"""Training the networks that a search chose."""

from collections.abc import Sequence

import keras
import numpy as np

from oncozoo.job import Job
from oncozoo.oracles.batched import Batch, Plan
from oncozoo.rows import Folds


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


def average(models: Sequence[keras.Model], x: keras.KerasTensor) -> keras.KerasTensor:
    outputs = [model(x) for model in models]
    return outputs[0] if len(outputs) == 1 else keras.layers.Average()(outputs)


def stack(
    views: Sequence[np.ndarray], y: np.ndarray, folds: Folds
) -> tuple[np.ndarray, np.ndarray, Folds]:
    """Rows, labels and folds for a search in which each inner fold has its own view of the rows."""
    moved = [(a + i * len(y), b + i * len(y)) for i, (a, b) in enumerate(folds)]
    return np.concatenate(views), np.tile(y, len(folds)), moved
