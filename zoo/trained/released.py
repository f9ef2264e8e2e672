"""The intake of a model that version 0.1.0 stored. It changes no value that the model knew."""

from collections.abc import Mapping

import keras
import numpy as np

from oncozoo.layers.categories import Spelling
from oncozoo.layers.tables import OneHotText
from oncozoo.learning.graphs import inputs_behind
from oncozoo.learning.inputs import text_name
from oncozoo.preprocessing import checks
from oncozoo.preprocessing.guarding import MOST_ABSENT, modalities_read, modality_is_read
from oncozoo.preprocessing.intake import Intake
from oncozoo.preprocessing.usage import columns_read
from oncozoo.storage.manifest import Input

# Only means and deviations were stored, so these limits cannot come from the training rows.
MANY_WATCHED = 50
MOST_SHIFT = 2.5  # deviations, on average over so many features
# Values of this usual size are not logs, and a row with less than this share of it holds logs.
UNLOGGED_SIZE, LEAST_SIZE = 30, 0.2


def released_intake(inputs: Mapping[str, Input], head: keras.Model) -> Intake:
    """The checks that a model's stored profiles allow, and the spelling of its categories."""
    tables = [m for m, given in inputs.items() if given["kind"] == "table"]
    intake = Intake({m: {} for m in tables}, modalities_read(head, list(inputs)))
    read = columns_read(head)
    for m in filter(lambda m: modality_is_read(head, m), tables):
        widths = {m: len(inputs[m]["features"]), text_name(m): len(inputs[m]["text"])}
        is_read = np.concatenate([read.get(name, np.zeros(n, bool)) for name, n in widths.items()])
        weights = is_read[:, None] / is_read.sum()
        intake = intake.having(
            m,
            coverage=checks.coverage(m, weights, np.array([MOST_ABSENT])),
            scale=_scale(m, inputs[m]["scale"]),
            spelling=_spelling(head, text_name(m)),
        )
    return intake


def _scale(modality: str, profile: Mapping[str, list]) -> keras.Layer | None:
    watched = checks.bounds(profile)
    if len(watched["columns"]) < MANY_WATCHED:
        return checks.scale(modality, watched, checks.PREPARE)
    is_unlogged = np.mean(np.abs(watched["mean"]) + watched["spread"]) > UNLOGGED_SIZE
    return checks.scale(modality, watched, checks.PREPARE, LEAST_SIZE * is_unlogged, MOST_SHIFT)


def _spelling(head: keras.Model, name: str) -> Spelling | None:
    pairs = {
        pair: None
        for layer in head.layers
        if isinstance(layer, OneHotText) and name in inputs_behind(layer.output, head.input)
        for pair in zip(layer.columns, layer.categories, strict=True)
        if pair[1]
    }
    return Spelling(*zip(*pairs, strict=True)) if pairs else None
