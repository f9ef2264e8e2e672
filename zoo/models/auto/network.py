"""The member of small, strongly regularised networks."""

import keras_tuner
import numpy as np

from oncozoo.layers.perceptrons import Perceptrons
from oncozoo.learning.folds import fold_views, out_of_fold, thinned
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.schedules import bounded_batch, trials_for
from oncozoo.learning.training import cross_fit
from oncozoo.models.auto.members import Member
from oncozoo.oracles.batched import BatchedHyperModel, Dense, Dropout, Plan
from oncozoo.outcomes import Outcome

FEATURES_PER_ROW, EPOCHS = 0.5, 12
MOST_TRIALS = 12  # the space has three dimensions, and the networks are one member of several


class Network(BatchedHyperModel):
    portfolio = (  # from benchmarks/portfolio.py
        {"input_dropout": 0.44, "l2": 0.16, "learning_rate": 0.0086},
        {"input_dropout": 0.16, "l2": 0.115, "learning_rate": 0.0061},
        {"input_dropout": 0.11, "l2": 0.1, "learning_rate": 0.0082},
    )

    def __init__(
        self, shape: tuple[int, ...], outcome: Outcome, rows: int = 100, seed: int = 0
    ) -> None:
        super().__init__(shape, seed)
        self.outcome, self.batch_size = outcome, bounded_batch(rows // 8)

    def plan(self, hp: keras_tuner.HyperParameters) -> Plan:
        layers = [
            Dropout(hp.Float("input_dropout", 0.1, 0.8, default=0.3)),
            Dense(32, "relu", hp.Float("l2", 1e-3, 0.3, sampling="log", default=0.03)),
            Dropout(0.5),
            Dense(self.outcome.units),
        ]
        rate = hp.Float("learning_rate", 1e-3, 1e-2, sampling="log", default=3e-3)
        return Plan(layers, rate, "adam", EPOCHS, self.batch_size, loss=self.outcome.loss)


def networks(x: np.ndarray, best_columns: list[np.ndarray], rows: Rows, job: Job) -> Member:
    """The search's best few networks for each inner fold, on that fold's best columns."""
    views, y, folds = fold_views([x[:, best] for best in best_columns], rows.targets, rows.folds)
    weights = np.tile(rows.weights, len(folds))
    network = Network(views.shape[1:], rows.outcome, len(x), job.seed_for("search"))
    best = job.shortlist(
        "network",
        network,
        views,
        y,
        folds=thinned(folds, network.seed),
        sample_weight=weights,
        oracle="evolution",
        trials=trials_for(len(x), MOST_TRIALS),
    )
    plans = [network.plan(hp) for hp in best]
    estimates, trained = cross_fit(job, "networks", plans, views, y, folds, weights)
    layer = Perceptrons.of(best_columns, trained, rows.outcome.activation)
    return Member(out_of_fold(estimates, rows.folds), layer)
