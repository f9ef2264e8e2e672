"""The branches of a model, which are weighed and calibrated by their out-of-fold estimates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import keras
import keras_tuner
import numpy as np

from oncozoo.layers.fusion import Fuse, Part, fuse
from oncozoo.learning.graphs import model_between
from oncozoo.learning.inference import outputs
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles.batched import Loss
from oncozoo.outcomes import Outcome

TRIALS_PER_WEIGHT = 20  # a trial trains nothing, and so many find one weight to about 0.02


@dataclass(frozen=True)
class Branch:
    """A trained model, or a part of one, and a way to validate it."""

    estimate: keras.KerasTensor
    # Trains again on the inner folds, so it is called only when `held_out` is needed.
    validate: Callable[[], np.ndarray]

    @cached_property
    def held_out(self) -> np.ndarray:
        """Each training row's estimate from a model that never saw it, or NaN."""
        return self.validate()

    def where(self, flag: keras.KerasTensor) -> Self:
        """The same branch, with an estimate of NaN for a row whose presence flag is 0."""
        return replace(self, estimate=Part()(self.estimate, flag), validate=lambda: self.held_out)


def calibrated_outputs(
    inputs: Mapping[str, keras.KerasTensor],
    rows: Rows,
    whole: Branch,
    parts: Mapping[str, Branch] | None = None,
) -> dict[str, keras.KerasTensor]:
    """A head's outputs, each calibrated on its out-of-fold estimates if the outcome needs that.

    Those estimates come from other networks than the final ones, and each network has its own
    offset. So they are first shifted to the mean that the final ones give for the same rows.

    Args:
        inputs: From `rows.inputs()`.
        rows: The training rows.
        whole: The model.
        parts: By name, the branches that are scored beside it.

    Returns:
        What `make_head` takes.

    Example:
        >>> from oncozoo.datasets import load
        >>> inputs = (rows := Rows.of(load("wdbc"))).inputs()
        >>> estimate = keras.layers.Dense(2, "softmax")(inputs["table"])
        >>> list(calibrated_outputs(inputs, rows, Branch(estimate, validate=lambda: 1 / 0)))
        ['probabilities']
    """
    branches = {rows.outcome.output: whole, **(parts or {})}
    estimates = {name: branch.estimate for name, branch in branches.items()}
    if not rows.outcome.needs_calibration:
        return {name: rows.outcome.finish(estimate) for name, estimate in estimates.items()}
    in_sample = outputs(model_between(inputs, estimates), rows)

    def calibrated(name: str) -> Outcome:
        offsets = in_sample[name] - branches[name].held_out
        if not (known := np.isfinite(offsets).all(axis=1)).any():
            return rows.outcome
        shifted = branches[name].held_out[known] + offsets[known].mean(axis=0)
        return rows.outcome.calibrated(shifted, rows.targets[known])

    return {name: calibrated(name).finish(estimate) for name, estimate in estimates.items()}


def fused(
    branches: Sequence[Branch],
    weights: Sequence[float],
    flags: Sequence[keras.KerasTensor],
    present: Sequence[np.ndarray],
) -> Branch:
    """The weighted mean of the branches that a row has.

    Args:
        branches: The branches.
        weights: Each one's weight.
        flags: Each one's presence flag inside the head.
        present: The same for the training rows.

    Returns:
        A branch. It has no out-of-fold estimate for a row if one of that row's branches has none.
    """

    def validate() -> np.ndarray:
        has = np.stack(present, axis=1)
        estimates = np.stack([branch.held_out for branch in branches], axis=1)
        return fuse(np.where(has[..., None], estimates, 0), has, np.array(weights))

    return Branch(Fuse(weights)([branch.estimate for branch in branches], list(flags)), validate)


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
        means = (fuse(finite, present, self.declare(hp)) for hp in hps)
        return [{"val_loss": self.loss.value(mean, y)} for mean in means]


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
