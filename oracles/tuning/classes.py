"""An oracle class for each optimiser. All take the arguments of `SwarmOracle`."""

from oncozoo.oracles.optimisers import OPTIMISERS
from oncozoo.oracles.tuning.oracle import SwarmOracle


class EvolutionOracle(SwarmOracle):
    """Crossovers and mutations of every size. Use this one unless you are repeating a paper."""

    optimiser = OPTIMISERS["evolution"]


class AntLionOracle(SwarmOracle):
    """The ant lion optimiser."""

    optimiser = OPTIMISERS["alo"]


class WaterWaveOracle(SwarmOracle):
    """Water wave optimisation."""

    optimiser = OPTIMISERS["wwo"]


class GlowwormOracle(SwarmOracle):
    """Glowworm swarm optimisation."""

    optimiser = OPTIMISERS["gso"]


class ChaoticGlowwormOracle(SwarmOracle):
    """Glowworm swarm optimisation, from chaotic first positions."""

    optimiser = OPTIMISERS["cgso"]


class InvasiveWeedOracle(SwarmOracle):
    """Invasive weed optimisation."""

    optimiser = OPTIMISERS["iwo"]


class ChaoticInvasiveWeedOracle(SwarmOracle):
    """Invasive weed optimisation, from chaotic first positions."""

    optimiser = OPTIMISERS["ciwo"]


class EbolaOracle(SwarmOracle):
    """Ebola optimisation search."""

    optimiser = OPTIMISERS["eosa"]


class GeneticOracle(SwarmOracle):
    """A genetic algorithm."""

    optimiser = OPTIMISERS["ga"]


class ParticleSwarmOracle(SwarmOracle):
    """Particle swarm optimisation."""

    optimiser = OPTIMISERS["pso"]


class DifferentialEvolutionOracle(SwarmOracle):
    """Differential evolution."""

    optimiser = OPTIMISERS["de"]


class BatOracle(SwarmOracle):
    """The bat algorithm."""

    optimiser = OPTIMISERS["bat"]


class BeeColonyOracle(SwarmOracle):
    """An artificial bee colony."""

    optimiser = OPTIMISERS["abc"]


class WhaleOracle(SwarmOracle):
    """Whale optimisation."""

    optimiser = OPTIMISERS["woa"]


class GreyWolfOracle(SwarmOracle):
    """The grey wolf optimiser."""

    optimiser = OPTIMISERS["gwo"]


class CrowOracle(SwarmOracle):
    """Crow search."""

    optimiser = OPTIMISERS["crow"]


class SalpOracle(SwarmOracle):
    """A salp swarm."""

    optimiser = OPTIMISERS["salp"]


class RandomSearchOracle(SwarmOracle):
    """Random search, which is never screened."""

    optimiser = OPTIMISERS["random"]


ORACLES: dict[str, type[SwarmOracle]] = {
    "evolution": EvolutionOracle,
    "alo": AntLionOracle,
    "wwo": WaterWaveOracle,
    "gso": GlowwormOracle,
    "cgso": ChaoticGlowwormOracle,
    "iwo": InvasiveWeedOracle,
    "ciwo": ChaoticInvasiveWeedOracle,
    "eosa": EbolaOracle,
    "ga": GeneticOracle,
    "pso": ParticleSwarmOracle,
    "de": DifferentialEvolutionOracle,
    "bat": BatOracle,
    "abc": BeeColonyOracle,
    "woa": WhaleOracle,
    "gwo": GreyWolfOracle,
    "crow": CrowOracle,
    "salp": SalpOracle,
    "random": RandomSearchOracle,
}
