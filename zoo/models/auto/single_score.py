"""`auto` for survival and quantities: ridge models, trees and networks that each give one score."""

from typing import Any

import keras
import numpy as np
from sklearn.tree import ExtraTreeRegressor

from oncozoo.entry import make_head
from oncozoo.learning.job import Job
from oncozoo.learning.linear import Tuned
from oncozoo.learning.ridge import averaged_ridge
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import members, network, pooled, trees
from oncozoo.models.auto.design import Design
from oncozoo.models.auto.stacking import FIRM_MIX, stacking_weights
from oncozoo.outcomes import SingleScore
from oncozoo.preprocessing.clinical import prior_scales
from oncozoo.statistics.likelihoods import Likelihood
from oncozoo.statistics.ridge import RidgePath

# The weights that stacking starts from. The separate ridge models each add their own part of the
# score, where any other member stands for the whole.
SEPARATE, JOINT, ADAPTIVE, TREES, NETWORKS = 0.3, 0.2, 0.2, 0.25, 0.05
TREES_ON_CLINICAL = 0.5  # where all columns are clinical, trees are as good as the ridge model

BEST_FEATURES = 200  # of the assays, that trees and networks see beside the clinical columns
CLINICAL_SHARE = 1 / 3  # clinical columns are repeated up to this share of those features
TREES_PER_FOLD = 30  # the head averages the forests of all inner folds
LEAF_ROWS = 5  # with fewer, most leaves would hold no event
SPLIT_SHARE = 0.25  # of the columns, that each split chooses among


def fit(rows: Rows, job: Job, outcome: SingleScore) -> keras.Model:
    """The head: the members' weighted sum, calibrated on their out-of-fold scores."""
    design, targets = Design.learn(rows), rows.targets
    likelihood = outcome.likelihood(targets)
    job.status("linear models")
    linear, expected = ridge_members(design, likelihood, rows)
    columns = [best_columns(design, rows, training) for training, _ in rows.folds]
    repeated = [with_repeats(design, best) for best in columns]
    others = {
        "trees": forests(design.x, repeated, rows, job, outcome),
        "networks": network.networks(design.x, columns, rows, job),
    }
    expected |= {"trees": TREES if design.assays else TREES_ON_CLINICAL, "networks": NETWORKS}
    of_tiles = pooled.members(rows, job, outcome.null_scores(targets))
    expected = of_tiles.sharing(expected)
    held_out = np.array(
        [tuned.held_out for tuned in linear.values()]
        + [other.held_out for other in others.values()]
        + list(of_tiles.evidence.values())
    )
    shares = stacking_weights(
        outcome,
        held_out,
        np.zeros(1),
        targets,
        rows.groups,
        np.array([*expected.values()]),
        FIRM_MIX,
    )
    weight = dict(zip(expected, shares.tolist(), strict=True))
    job.record.notes["stacking weights"] = weight

    inputs = rows.inputs()
    x, dense = design.keras(inputs), keras.layers.Dense(1)
    linear_score = dense(x)
    dense.kernel.assign(sum(weight[name] * tuned.model.kernel for name, tuned in linear.items()))
    linear_score = of_tiles.added(linear_score, inputs, weight)
    used = [name for name in others if weight[name] > 0]
    stack = outcome.stack_layer([weight[name] for name in used])
    score = stack([linear_score, *(others[name].keras(x) for name in used)])
    calibrated = outcome.calibrated(np.tensordot(shares, held_out, 1), targets)
    return make_head(inputs, calibrated.outputs(score))


def ridge_members(
    design: Design, likelihood: Likelihood, rows: Rows
) -> tuple[dict[str, Tuned], dict[str, float]]:
    """The linear members by name, and the weight that each is expected to get."""
    is_clinical, assays = design.is_clinical, design.assays
    factors = prior_scales(design.modality, is_clinical)

    def adaptive(x: np.ndarray, of_rows: Likelihood) -> np.ndarray:
        """Shrinks a column less, the larger its coefficient in a first ridge model."""
        sizes = np.abs(RidgePath(x * factors.astype(x.dtype), is_clinical, of_rows).fit(1.0))
        return np.where(is_clinical, factors, factors * sizes / (sizes[~is_clinical].mean() or 1))

    def ridge(columns: np.ndarray | bool) -> Tuned:
        return averaged_ridge(
            design.x, is_clinical, lambda *_: factors * columns, likelihood, rows.folds
        )

    tuned, expected = {"ridge": ridge(True)}, {"ridge": JOINT + SEPARATE}
    if assays:
        tuned["adaptive ridge"] = averaged_ridge(
            design.x, is_clinical, adaptive, likelihood, rows.folds
        )
        expected["adaptive ridge"] = ADAPTIVE
    # The assays of one tumour tell much the same, so they share one part.
    separate = {f"ridge on {name}": (mask, SEPARATE / len(assays)) for name, mask in assays.items()}
    if is_clinical.any():
        separate["ridge on the clinical columns"] = is_clinical, SEPARATE
    if len(separate) > 1:
        expected["ridge"] = JOINT
        for name, (columns, share) in separate.items():
            tuned[name], expected[name] = ridge(columns), share
    return tuned, expected


def best_columns(design: Design, rows: Rows, training: np.ndarray) -> np.ndarray:
    """The clinical columns, and the others that tell most in these training rows."""
    others = np.flatnonzero(~design.is_clinical)
    x = design.x[np.ix_(training, others)]
    best = rows.outcome.best_features(x, rows.targets[training], BEST_FEATURES)
    return np.append(np.flatnonzero(design.is_clinical), others[best])


def with_repeats(design: Design, columns: np.ndarray) -> np.ndarray:
    """The columns with the clinical ones repeated, so that a split is more often offered one."""
    is_clinical = design.is_clinical[columns]
    repeats = int(CLINICAL_SHARE * (~is_clinical).sum() / max(1, is_clinical.sum()))
    return np.repeat(columns, np.where(is_clinical, max(1, repeats), 1))


def forests(
    x: np.ndarray, columns: list[np.ndarray], rows: Rows, job: Job, outcome: SingleScore
) -> members.Member:
    """Extremely randomised trees on the likelihood's working response."""
    likelihood, to_score = outcome.likelihood(rows.targets), outcome.response_layer()

    def grow(features: np.ndarray, training: np.ndarray, seed: int) -> list[ExtraTreeRegressor]:
        width = features.shape[1]
        offered = max(round(width**0.5), int(SPLIT_SHARE * width))
        response, weights = likelihood.take(training).working_response()
        settings: dict[str, Any] = {"min_samples_leaf": LEAF_ROWS, "max_features": offered}
        return trees.grown(features, response, weights, TREES_PER_FOLD, seed, **settings)

    responses = trees.forests(grow, x, columns, rows, job)
    held_out = np.asarray(to_score(responses.held_out.astype(np.float32)))
    return members.Member(held_out, lambda features: to_score(responses.keras(features)))
