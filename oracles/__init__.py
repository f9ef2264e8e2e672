"""Swarm optimisers as KerasTuner oracles.

Names load on first use, so `OPTIMISERS`, `Search`, `Space` and `select_features` never import
TensorFlow.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "OPTIMISERS": "optimisers",
    "MASK_OPTIMISERS": "optimisers",
    "Search": "search.search",
    "Dimension": "search.space",
    "Space": "search.space",
    "select_features": "selection",
    "ResumeError": "storage",
    "ORACLES": "tuning.registry",
    "Tuner": "tuning.tuner",
    "BatchedHyperModel": "batched",
    "Plan": "batched",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    home = "tuning.registry" if name.endswith("Oracle") else _HOMES.get(name)
    if home is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{home}"), name)
