"""Training the networks that a search chose."""

from collections.abc import Sequence
from itertools import cycle, islice

import keras
import numpy as np

from oncozoo.learning.folds import Folds
from oncozoo.learning.job import Job
from oncozoo.oracles.batched import Batch, Plan, accelerators
from oncozoo.oracles.batched.devices import DeviceArray
from oncozoo.oracles.threads import side_by_side


def refit(
    job: Job,
    name: str,
    plans: Plan | Sequence[Plan],
    x: np.ndarray,
    y: np.ndarray,
    copies: int = 1,
    sample_weight: np.ndarray | None = None,
) -> list[keras.Model]:
    """Trains networks on all rows, each from another random start.

    Args:
        job: Gives the seed, and counts the networks.
        name: The stage's name.
        plans: A network, or several with the best first.
        x: Their inputs.
        y: Their targets.
        copies: The number of networks. They take the plans in turn.
        sample_weight: Each row's weight in the loss.

    Returns:
        The networks.
    """
    job.status(name)
    job.record.fits += copies
    table, all_rows = DeviceArray(x), [np.arange(len(y))]

    def trained(copy: int, plan: Plan) -> list[np.ndarray]:
        batch = Batch([plan], table, y, all_rows, job.seed_for(f"{name}-{copy}"), sample_weight)
        batch.train()
        return batch.weights(0, 0)

    in_turn = list(islice(cycle(_listed(plans)), copies))
    weights = side_by_side(trained, range(copies), in_turn, cells=0 if accelerators() else x.size)
    return [plan.model(x.shape[1:], each) for plan, each in zip(in_turn, weights, strict=True)]


def cross_fit(
    job: Job,
    name: str,
    plans: Plan | Sequence[Plan],
    x: np.ndarray,
    y: np.ndarray,
    folds: Folds,
    sample_weight: np.ndarray | None = None,
    checks: int = 1,
) -> tuple[list[np.ndarray], list[list[list[np.ndarray]]]]:
    """Trains each plan once for each inner fold. The other arguments are those of `refit`.

    Args:
        folds: The inner folds.
        checks: How often the validation loss is measured. The weights at its lowest are kept.

    Returns:
        Each fold's mean estimate for its validation rows, and its weights for each `Plan.model`.
    """
    job.status(name)
    plans, (training, validation) = _listed(plans), zip(*folds, strict=True)
    batch = Batch(plans, x, y, training, job.seed_for(name), sample_weight)
    job.record.fits += len(folds) * len(plans)
    held_out = np.concatenate(validation)
    row_weights = None if sample_weight is None else sample_weight[held_out]
    lowest = np.inf
    for check in range(1, checks + 1):
        batch.train(check / checks)
        by_fold = zip(*batch.predict(validation).values(), strict=True)
        estimates = [np.mean(of_plans, axis=0) for of_plans in by_fold]
        loss = batch.loss.value(np.concatenate(estimates), y[held_out], row_weights)
        if check == 1 or loss < lowest:
            lowest, best_estimates = loss, estimates
            best_weights = [
                [batch.weights(plan, fold) for plan in range(len(plans))]
                for fold in range(len(folds))
            ]
    return best_estimates, best_weights


def _listed(plans: Plan | Sequence[Plan]) -> Sequence[Plan]:
    return [plans] if isinstance(plans, Plan) else plans


def mean(tensors: Sequence[keras.KerasTensor]) -> keras.KerasTensor:
    """The mean of one or more tensors."""
    return tensors[0] if len(tensors) == 1 else keras.layers.Average()(list(tensors))


def average(models: Sequence[keras.Model], x: keras.KerasTensor) -> keras.KerasTensor:
    """The mean of the models' outputs for `x`."""
    return mean([model(x) for model in models])
