"""The linear baseline as an entry, so that it can be kept beside a model."""

from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.evaluation.baselines import standardised_columns, tuned_ridge
from oncozoo.evaluation.nested import INNER_FOLDS
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.tabular import Features, join


@dataclass(frozen=True)
class LinearBaseline(Entry):
    """A ridge model on all features of the tables.

    Its penalty was set by inner folds.
    """

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        rows = rows.refolded(INNER_FOLDS, job.seed)
        columns = standardised_columns(rows, rows.take(slice(1)), rows.tables)
        linear, outcome = tuned_ridge(rows, columns)
        inputs, dense = rows.inputs(), keras.layers.Dense(outcome.units, outcome.activation)
        estimate = dense(join([Features.learn(rows, m).keras(inputs) for m in rows.tables]))
        dense.set_weights([linear.kernel, np.broadcast_to(linear.bias, outcome.units)])
        return make_head(inputs, outcome.outputs(estimate))
