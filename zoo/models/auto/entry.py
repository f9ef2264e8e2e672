"""The entry. Classes have their own members, and survival and quantities share theirs."""

from dataclasses import dataclass

import keras

from oncozoo.entry import Entry
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import classes, network, single_score
from oncozoo.outcomes import Outcome, SingleScore
from oncozoo.vision.encoders import backbone_encoder

INNER_FOLDS = 4  # the folds' networks and trees are the final ones, so each should see most rows


@dataclass(frozen=True)
class Auto(Entry):
    weights: str = ""  # a local file of the backbone's weights

    def is_thread_safe(self) -> bool:
        return True

    def encoder(self, modality: str) -> keras.Model:
        return backbone_encoder(self.weights or None)

    def hypermodel(self, shape: tuple[int, ...], outcome: Outcome) -> network.Network:
        return network.Network(shape, outcome)

    def fit(self, rows: Rows, job: Job) -> keras.Model:
        rows = job.refold("stacking", rows, INNER_FOLDS)
        if isinstance(rows.outcome, SingleScore):
            return single_score.fit(rows, job, rows.outcome)
        return classes.fit(rows, job)


ENTRY = Auto
