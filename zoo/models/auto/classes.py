"""`auto` for classes: features, members, stacking, and all linear members in one layer."""

import keras
import numpy as np

from oncozoo.entry import Inputs, make_head, pool
from oncozoo.learning.inputs import present_name
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.models.auto import linear, members, network, pooled, stacking, trees
from oncozoo.models.auto.design import standardised
from oncozoo.preprocessing.tabular import Features, join
from oncozoo.vision.findings import pooling_for
from oncozoo.vision.lesions import is_annotated, lesion_branch


def fit(rows: Rows, job: Job) -> keras.Model:
    """The head: the softmax of the null model's scores plus the members' weighted evidence."""
    outcome, y, inputs = rows.outcome, rows.targets, rows.inputs()
    annotated = [m for m in rows.images if is_annotated(rows, m)]
    if annotated and len(rows.modalities) == 1:  # the pictures' means would add only noise
        estimate = lesion_branch(rows, annotated[0], inputs, job).estimate
        return make_head(inputs, outcome.outputs(estimate))
    lesions = {f"lesions in {m}": lesion_member(rows, m, inputs, job) for m in annotated}
    tables = [Features.learn(rows, m) for m in rows.modalities]
    x, null = np.hstack([table.transform(rows) for table in tables]), outcome.null_scores(y)

    job.status("linear models")
    linears = linear.members(x, tables, rows)
    best_columns = members.ranked(x, rows, network.FEATURES_PER_ROW)
    others = {
        "trees": trees.of_classes(x, rows, job),
        "networks": network.networks(x, best_columns, rows, job),
        **lesions,
    }
    of_tiles = pooled.members(rows, job, null)
    evidence = np.array(
        [member.evidence for member in linears.values()]
        + [outcome.unlink(member.held_out) - null for member in others.values()]
        + list(of_tiles.evidence.values())
    )
    sees_one = [member.sees_one_modality for member in linears.values()]
    before = stacking.expected_weights(np.array(sees_one + [name in lesions for name in others]))
    expected = of_tiles.sharing(dict(zip([*linears, *others], before, strict=True)))
    start = np.array([*expected.values()])
    mix = stacking.FIRM_MIX if of_tiles.evidence else stacking.MIX
    weights = stacking.stacking_weights(outcome, evidence, null, y, rows.groups, start, mix)
    weight = dict(zip(expected, stacking.topped_up(weights, start).tolist(), strict=True))
    job.record.notes["stacking weights"] = weight

    # A model of single images scores each tile of a slide, so that a few malignant ones count.
    first, *more = rows.modalities
    by_tile = None if more or rows.tables else pooling_for(outcome, rows.tiles(first))
    matrix = np.sum([weight[name] * member.matrix for name, member in linears.items()], axis=0)
    if by_tile:
        features = tables[0].keras(inputs)
        terms, kernel = [features], matrix[: x.shape[1]]
    else:
        features = join([standardised(table, inputs, rows) for table in tables])
        terms, kernel = [features, *(inputs[present_name(m)] for m in rows.modalities)], matrix[:-1]
    dense = keras.layers.Dense(outcome.units)
    scores = of_tiles.added(dense(join(terms)), inputs, weight)
    # The other members' estimates hold the null scores, which must count once in all.
    dense.set_weights([kernel, matrix[-1] + null * (1 - sum(weight[name] for name in others))])
    used = [name for name in others if weight[name] > 0]
    estimates = [others[name].keras(features) for name in used]
    stacked = outcome.stack_layer([weight[name] for name in used])([scores, *estimates])
    stacked = pool(inputs, first, stacked, by_tile) if by_tile else stacked
    return make_head(inputs, outcome.outputs(stacked))


def lesion_member(rows: Rows, modality: str, inputs: Inputs, job: Job) -> members.Member:
    """The detector of annotated lesions. A row without the modality gets the null estimate."""
    branch, flag = lesion_branch(rows, modality, inputs, job), inputs[present_name(modality)]
    null = rows.outcome.link(rows.outcome.null_scores(rows.targets)[None])[0]
    shift = keras.layers.Rescaling(1.0, (-null).tolist())(branch.estimate)
    estimate = keras.layers.Rescaling(1.0, null.tolist())(keras.layers.Multiply()([shift, flag]))
    held_out = np.where(np.isnan(branch.held_out), null, branch.held_out)
    return members.Member(held_out, lambda _: estimate)
