"""The optimisers, as NumPy ask/tell classes that know nothing of Keras."""

from oncozoo.oracles.optimisers.alo import AntLion
from oncozoo.oracles.optimisers.base import Move, Optimiser
from oncozoo.oracles.optimisers.bat import Bat
from oncozoo.oracles.optimisers.bees import BeeColony
from oncozoo.oracles.optimisers.crow import Crow
from oncozoo.oracles.optimisers.de import DifferentialEvolution
from oncozoo.oracles.optimisers.eosa import BinaryEbola, Ebola
from oncozoo.oracles.optimisers.evolution import Evolution
from oncozoo.oracles.optimisers.ga import Genetic
from oncozoo.oracles.optimisers.gso import ChaoticGlowworm, Glowworm
from oncozoo.oracles.optimisers.gwo import GreyWolf
from oncozoo.oracles.optimisers.iwo import ChaoticInvasiveWeed, InvasiveWeed
from oncozoo.oracles.optimisers.pso import ParticleSwarm
from oncozoo.oracles.optimisers.random import RandomSearch
from oncozoo.oracles.optimisers.salp import Salp
from oncozoo.oracles.optimisers.woa import Whale
from oncozoo.oracles.optimisers.wwo import WaterWave

__all__ = ["MASK_OPTIMISERS", "OPTIMISERS", "Move", "Optimiser"]

OPTIMISERS: dict[str, type[Optimiser]] = {
    "evolution": Evolution,
    "alo": AntLion,
    "wwo": WaterWave,
    "gso": Glowworm,
    "cgso": ChaoticGlowworm,
    "iwo": InvasiveWeed,
    "ciwo": ChaoticInvasiveWeed,
    "eosa": Ebola,
    "ga": Genetic,
    "pso": ParticleSwarm,
    "de": DifferentialEvolution,
    "bat": Bat,
    "abc": BeeColony,
    "woa": Whale,
    "gwo": GreyWolf,
    "crow": Crow,
    "salp": Salp,
    "random": RandomSearch,
}
#: Those that can select features.
MASK_OPTIMISERS = OPTIMISERS | {"beosa": BinaryEbola}
