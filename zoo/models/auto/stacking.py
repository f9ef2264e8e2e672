"""Combining and calibrating the members by their out-of-fold evidence."""

import numpy as np
from scipy import optimize

from oncozoo.outcomes import Outcome

# Penalties, in units of one sample's log-likelihood, on leaving the expected mix and its sum.
MIX, TOTAL = 3.0, 2.0
FIRM_MIX = 40.0  # where members are many and much alike, or events are few
TAIL = 3.0  # past this the penalty grows as a logarithm, so clear evidence can overrule it
# Members on one modality each see other features, so their evidence adds up. Together they start
# with a little more weight than the members on all features, which repeat one another.
SINGLE_MODALITY_WEIGHT, JOINT_WEIGHT = 0.6, 0.5
LEAST_TOTAL = 0.7  # of the expected weights' sum


def expected_weights(sees_one_modality: np.ndarray) -> np.ndarray:
    """The members' weights before any evidence. Without single-modality members they sum to 1."""
    single, joint = sees_one_modality.sum(), (~sees_one_modality).sum()
    joint_total = JOINT_WEIGHT if single else 1.0
    return np.where(sees_one_modality, SINGLE_MODALITY_WEIGHT / max(1, single), joint_total / joint)


def stacking_weights(
    outcome: Outcome,
    evidence: np.ndarray,
    null: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    expected: np.ndarray,
    mix_penalty: float = MIX,
) -> np.ndarray:
    """Non-negative weights under which the scores `null + weights . evidence` best predict `y`.

    `evidence` is (member, sample, unit): each member's scores less `null`. The weights are free to
    shrink, which tempers overconfident members. A small cohort stays near the `expected` ones.
    A patient's samples are much alike, so n of them count as the root of n.
    """
    mix = expected / expected.sum()
    worth = np.sqrt(np.unique(groups, return_counts=True)[1]).sum() / len(y)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, slope = outcome.loss_and_gradient(null + np.tensordot(weights, evidence, 1), y)
        off_mix, off_total = weights - mix * weights.sum(), weights.sum() - expected.sum()
        distance = 1 + (mix_penalty * off_mix @ off_mix + TOTAL * off_total**2) / (2 * TAIL)
        penalty_slope = (mix_penalty * (off_mix - off_mix @ mix) + TOTAL * off_total) / distance
        loss_slope = np.tensordot(evidence, slope, 2)
        return TAIL * np.log(distance) + worth * loss, worth * loss_slope + penalty_slope

    bounds = [(0, None)] * len(expected)
    return optimize.minimize(objective, expected, jac=True, method="L-BFGS-B", bounds=bounds).x


def topped_up(weights: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The weights, with as much of the expected ones added as brings them to their least total.

    Few patients often hide a weak signal from the inner folds, and weights of zero would give every
    patient the same answer. Where there is no signal, the members themselves say little.
    """
    return weights + expected * max(0, LEAST_TOTAL - weights.sum() / expected.sum())
