"""GeneICL's predictions for the test rows of some folds. It runs in the peers' own environment.

Usage: PEERS_PYTHON benchmarks/survival_geneicl.py FOLDS.pickle PREDICTIONS.pickle
"""

import pickle
import sys
from pathlib import Path

from geneicl import GeneICL


def predict(x, target, new):
    return GeneICL(mode="regression").fit(x, target).predict(new)


if __name__ == "__main__":
    folds = pickle.loads(Path(sys.argv[1]).read_bytes())
    Path(sys.argv[2]).write_bytes(pickle.dumps([predict(*fold).tolist() for fold in folds]))
