"""Learns an entry's portfolio: the few candidates of which some do well on every cohort.

    python benchmarks/portfolio.py ENTRY DATA [--candidates N]

The same random candidates are cross-validated on the tasks that are not set aside, at 80 patients
and at up to 300. Each next one is that which most lowers the mean loss of the best three so far.
"""

import argparse
import tempfile
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import keras_tuner
import numpy as np
import table_tasks
from joblib import Parallel, delayed

from oncozoo import models
from oncozoo.evaluation.nested import INNER_FOLDS
from oncozoo.learning.job import SHORTLIST, Job
from oncozoo.learning.rows import Rows
from oncozoo.oracles import Space
from oncozoo.oracles.threads import one_thread
from oncozoo.oracles.tuning import hyperparameters

SIZES, LENGTH = (80, 300), 7


class Scored(Exception):
    """Ends an entry's fit at its first search."""


@dataclass
class ScoringJob(Job):
    candidates: int = 0
    values: list[dict] = field(default_factory=list)  # the declared defaults come first
    losses: list[float] = field(default_factory=list)

    def shortlist(self, name, hypermodel, *args, oracle, trials, **kwargs):
        hypermodel.declare(defaults := keras_tuner.HyperParameters())
        space = Space([hyperparameters.dimension(parameter) for parameter in defaults.space])
        points = np.random.default_rng(0).random((self.candidates, space.size))
        self.values = [defaults.values, *map(space.values, points)]
        hps = [hyperparameters.HyperParameters.of(defaults.space, each) for each in self.values]
        self.losses = [each["val_loss"] for each in hypermodel.fit_batch(hps, *args, **kwargs)]
        raise Scored


def scored(name: str, given: argparse.Namespace) -> list[ScoringJob]:
    cohort, entry, jobs = table_tasks.task(name, given.data), models.entry(given.entry), []
    for seed, size in enumerate(SIZES):
        rows = Rows.of(table_tasks.subsample(cohort, size, seed)).refolded(INNER_FOLDS, seed)
        with tempfile.TemporaryDirectory() as folder, one_thread():
            jobs.append(ScoringJob(Path(folder), seed, candidates=given.candidates))
            try:
                entry.fit(entry.intake(rows).prepare(rows), jobs[-1])
            except Scored:
                continue
    return jobs


def greedy(losses: np.ndarray, length: int) -> list[int]:
    """Candidates in the order to try them, from (cohort, candidate) losses."""
    chosen: list[int] = []
    for _ in range(length):
        rest = [number for number in range(losses.shape[1]) if number not in chosen]
        means = [np.sort(losses[:, [*chosen, new]])[:, :SHORTLIST].mean() for new in rest]
        chosen.append(rest[np.argmin(means)])
    return chosen


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("entry")
    parser.add_argument("data", type=Path)
    parser.add_argument("--candidates", type=int, default=48, help="32 were used for auto")
    given = parser.parse_args()
    names = [name for name in table_tasks.TASKS if name not in table_tasks.SET_ASIDE]
    jobs = list(chain(*Parallel(-1)(delayed(scored)(name, given) for name in names)))
    losses = np.array([job.losses for job in jobs])
    print(f"Mean loss: declared defaults {losses[:, 0].mean():.4f}, all {losses.mean():.4f}")
    for number in greedy(losses, LENGTH):
        values = {name: float(f"{value:.3g}") for name, value in jobs[0].values[number].items()}
        print(f"{losses[:, number].mean():.4f}", values)
