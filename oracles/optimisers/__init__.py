"""The optimisers, as NumPy ask/tell classes that know nothing of Keras."""

from oncozoo.oracles.optimisers.alo import AntLion
from oncozoo.oracles.optimisers.base import Move, Optimiser
from oncozoo.oracles.optimisers.evolution import Evolution
from oncozoo.oracles.optimisers.iwo import ChaoticInvasiveWeed, InvasiveWeed
from oncozoo.oracles.optimisers.random import RandomSearch

__all__ = ["OPTIMISERS", "Move", "Optimiser"]

OPTIMISERS: dict[str, type[Optimiser]] = {
    "evolution": Evolution,
    "alo": AntLion,
    "iwo": InvasiveWeed,
    "ciwo": ChaoticInvasiveWeed,
    "random": RandomSearch,
}
