"""The paper's fitness of a candidate: the loss of its fusion with the other branch."""

import numpy as np
from scipy import optimize

from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Tiles
from oncozoo.oracles.batched import Loss
from oncozoo.oracles.batched.hypermodel import Judge

Partner = np.ndarray | None  # the other branch's out-of-fold estimate of each row, or NaN


def fused_loss(partner: Partner, examples: Rows | Tiles, loss: Loss) -> Judge | None:
    """Scores estimates by their mean with those of any partner, at the best weight."""
    if partner is None:
        return None
    others = partner[examples.owners] if isinstance(examples, Tiles) else partner
    targets, weights = examples.targets, examples.weights

    def judge(estimates: np.ndarray, validated: np.ndarray) -> float:
        other = np.where(np.isnan(others[validated]), estimates, others[validated])

        def at(share: float) -> float:
            mean = share * estimates + (1 - share) * other
            return loss.value(mean, targets[validated], weights[validated])

        return float(optimize.minimize_scalar(at, bounds=(0, 1)).fun)

    return judge
