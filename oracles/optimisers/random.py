"""Random search. Bergstra and Bengio, "Random Search for Hyper-Parameter Optimization", 2012."""

from typing import Any

import numpy as np

from oncozoo.oracles.optimisers.base import Optimiser


class RandomSearch(Optimiser):
    """Uniform draws. It is what the others are measured against, so it is never screened."""

    title = "random search"
    screenable = False

    def step(self, agents: np.ndarray, t: Any) -> np.ndarray:
        return self.uniform(len(agents))
