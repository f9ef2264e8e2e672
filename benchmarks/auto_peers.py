"""AutoGluon's and GeneICL's predictions for some folds. It runs in the peers' own environment.

Usage: PEERS_PYTHON benchmarks/auto_peers.py FOLDS.pickle. The results replace that file.
"""

import pickle
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from autogluon.tabular import TabularPredictor
from geneicl import GeneICL

SECONDS = 60  # for AutoGluon in each fold; without a limit, one wide table takes it many minutes


def autogluon(x, y, new):
    training, test = (pd.DataFrame(table).add_prefix("f") for table in (x, new))
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("label", path=f"{folder}/models", verbosity=0)
        predictor.fit(training.assign(label=y), time_limit=SECONDS)
        return predictor.predict_proba(test).sort_index(axis=1).to_numpy()


def geneicl(x, y, new):
    return GeneICL().fit(x, y).predict_proba(new)


if __name__ == "__main__":
    path, results = Path(sys.argv[1]), {}
    folds = pickle.loads(path.read_bytes())
    for name, predict in {"AutoGluon": autogluon, "GeneICL": geneicl}.items():
        start = time.perf_counter()
        results[name] = [predict(*fold).tolist() for fold in folds], time.perf_counter() - start
    path.write_bytes(pickle.dumps(results))
