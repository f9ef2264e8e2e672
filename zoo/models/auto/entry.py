"""The stages: features, members, stacking, and folding all linear members into one layer."""

from dataclasses import dataclass

import keras
import numpy as np

from oncozoo.entry import Entry, make_head
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import linear, members, network, pooled, single_score, trees
from oncozoo.models.auto.design import standardised
from oncozoo.models.auto.stacking import (
    FIRM_MIX,
    MIX,
    expected_weights,
    stacking_weights,
    topped_up,
)
from oncozoo.outcomes import Outcome, SingleScore
from oncozoo.preprocessing.tabular import Features, join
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
        outcome, y = rows.outcome, rows.targets
        if isinstance(outcome, SingleScore):
            return single_score.fit(rows, job, outcome)
        tables = [Features.learn(rows, m) for m in rows.modalities]
        x = np.hstack([table.transform(rows) for table in tables])
        null = outcome.null_scores(y)

        job.status("linear models")
        linears = linear.members(x, tables, rows)
        best_columns = members.ranked(x, rows, network.FEATURES_PER_ROW)
        others = {
            "trees": trees.of_classes(x, rows, job),
            "networks": network.networks(x, best_columns, rows, job),
        }
        of_tiles = pooled.members(rows, job, null)
        evidence = np.array(
            [member.evidence for member in linears.values()]
            + [outcome.unlink(member.held_out) - null for member in others.values()]
            + list(of_tiles.evidence.values())
        )
        sees_one = [member.sees_one_modality for member in linears.values()] + [False] * len(others)
        names = [*linears, *others]
        expected = dict(zip(names, expected_weights(np.array(sees_one)), strict=True))
        expected = of_tiles.sharing(expected)
        start = np.array([*expected.values()])
        mix = FIRM_MIX if of_tiles.evidence else MIX
        weights = stacking_weights(outcome, evidence, null, y, rows.groups, start, mix)
        weights = topped_up(weights, start)
        weight = dict(zip(expected, weights.tolist(), strict=True))
        job.record.notes["stacking weights"] = weight

        inputs = rows.inputs()
        features = join([standardised(table, inputs, rows) for table in tables])
        dense = keras.layers.Dense(outcome.units)
        scores = dense(join([features, *(inputs[present_name(m)] for m in rows.modalities)]))
        matrix = np.sum([weight[name] * member.matrix for name, member in linears.items()], axis=0)
        # The other members' estimates hold the null scores, which must count once in all.
        null_share = 1 - sum(weight[name] for name in others)
        dense.set_weights([matrix[:-1], matrix[-1] + null * null_share])
        scores = of_tiles.added(scores, inputs, weight)
        used = [name for name in others if weight[name] > 0]
        estimates = [others[name].keras(features) for name in used]
        stacked = outcome.stack_layer([weight[name] for name in used])([scores, *estimates])
        held_out = outcome.link(null + np.tensordot(weights, evidence, 1))
        return make_head(inputs, outcome.calibrated(held_out, y).outputs(stacked))


ENTRY = Auto
