"""An oracle class for each optimiser: `AntLion` gives `AntLionOracle`, and so on."""

from oncozoo.oracles.optimisers import OPTIMISERS
from oncozoo.oracles.tuning.oracle import SwarmOracle

ORACLES: dict[str, type[SwarmOracle]] = {
    name: type(
        f"{rule.__name__}Oracle",
        (SwarmOracle,),
        {
            "optimiser": rule,
            "__module__": __name__,
            "__doc__": f"{rule.__doc__}\n\n{SwarmOracle.__doc__}",
        },
    )
    for name, rule in OPTIMISERS.items()
}
globals().update({oracle.__name__: oracle for oracle in ORACLES.values()})
