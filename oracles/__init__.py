"""Swarm optimisers as KerasTuner oracles, and the training that makes their trials cheap.

Each folder imports only those above it:

    optimisers/  each paper's rule for moving a swarm
    search/      a rule over a space of parameters, with a surrogate model that screens its moves
    selection/   the same search over masks of features
    batched/     many small networks trained in one TensorFlow graph
    tuning/      searches as KerasTuner oracles, and a tuner

The first three need no TensorFlow, and names load on first use so that they never import it.
`storage`, `threads` and `seeding` are public helpers, which the zoo uses too.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oncozoo.oracles.batched import BatchedHyperModel, Plan
    from oncozoo.oracles.optimisers import MASK_OPTIMISERS, OPTIMISERS
    from oncozoo.oracles.search.loop import Search
    from oncozoo.oracles.search.space import Dimension, Space
    from oncozoo.oracles.selection import select_features
    from oncozoo.oracles.storage import ResumeError
    from oncozoo.oracles.tuning.classes import (
        ORACLES,
        AntLionOracle,
        BatOracle,
        BeeColonyOracle,
        ChaoticGlowwormOracle,
        ChaoticInvasiveWeedOracle,
        CrowOracle,
        DifferentialEvolutionOracle,
        EbolaOracle,
        EvolutionOracle,
        GeneticOracle,
        GlowwormOracle,
        GreyWolfOracle,
        InvasiveWeedOracle,
        ParticleSwarmOracle,
        RandomSearchOracle,
        SalpOracle,
        WaterWaveOracle,
        WhaleOracle,
    )
    from oncozoo.oracles.tuning.tuner import Tuner

__all__ = [
    "MASK_OPTIMISERS",
    "OPTIMISERS",
    "ORACLES",
    "AntLionOracle",
    "BatOracle",
    "BatchedHyperModel",
    "BeeColonyOracle",
    "ChaoticGlowwormOracle",
    "ChaoticInvasiveWeedOracle",
    "CrowOracle",
    "DifferentialEvolutionOracle",
    "Dimension",
    "EbolaOracle",
    "EvolutionOracle",
    "GeneticOracle",
    "GlowwormOracle",
    "GreyWolfOracle",
    "InvasiveWeedOracle",
    "ParticleSwarmOracle",
    "Plan",
    "RandomSearchOracle",
    "ResumeError",
    "SalpOracle",
    "Search",
    "Space",
    "Tuner",
    "WaterWaveOracle",
    "WhaleOracle",
    "select_features",
]

# Where each name is defined, but for the oracle classes and their table.
_MODULES = {
    "OPTIMISERS": "optimisers",
    "MASK_OPTIMISERS": "optimisers",
    "Search": "search.loop",
    "Dimension": "search.space",
    "Space": "search.space",
    "select_features": "selection",
    "ResumeError": "storage",
    "Tuner": "tuning.tuner",
    "BatchedHyperModel": "batched",
    "Plan": "batched",
}


def __getattr__(name: str) -> Any:
    if name == "batched":
        return import_module(f"{__name__}.batched")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'tuning.classes')}"), name)


def __dir__() -> list[str]:
    return __all__
