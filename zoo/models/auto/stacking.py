"""Combining and calibrating the members by their out-of-fold evidence."""

import numpy as np
from scipy import optimize, special

# Penalties, in units of one sample's log-likelihood, on leaving the expected mix and its sum.
MIX, TOTAL = 3.0, 2.0
TAIL = 3.0  # past this the penalty grows as a logarithm, so clear evidence can overrule it


def stacking_weights(
    evidence: np.ndarray, prior: np.ndarray, y: np.ndarray, expected: np.ndarray
) -> np.ndarray:
    """Non-negative weights under which softmax(prior + weights . evidence) best predicts y.

    `evidence` is (member, sample, class): logits less the log `prior`. The weights are free to
    shrink, which tempers overconfident members. A small cohort stays near the `expected` mix.
    """
    target, mix = np.eye(len(prior))[y], expected / expected.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = special.log_softmax(prior + np.tensordot(weights, evidence, 1), axis=1)
        off, excess = weights - mix * weights.sum(), weights.sum() - expected.sum()
        distance = 1 + (MIX * off @ off + TOTAL * excess**2) / (2 * TAIL)
        value = TAIL * np.log(distance) - (log_p * target).sum()
        pull = (MIX * (off - off @ mix) + TOTAL * excess) / distance
        return value, np.tensordot(evidence, np.exp(log_p) - target, 2) + pull

    bounds = [(0, None)] * len(expected)
    return optimize.minimize(loss, expected, jac=True, method="L-BFGS-B", bounds=bounds).x
