"""Features' effects, on heads whose weights are known."""

import cohorts
import keras
import numpy as np
import pytest

from oncozoo.datasets import Table
from oncozoo.entry import make_head
from oncozoo.evaluation.importance import direction, effects
from oncozoo.learning.rows import Rows
from oncozoo.preprocessing.tabular import Features


def effects_of(weights, kind, width=2, classes=2):
    """Of a linear head, given each standardised feature's weight in each of its scores."""
    rng, y = np.random.default_rng(0), np.arange(300) % classes
    values = rng.normal(50, 10, (300, width)).astype(np.float32)
    values[::9, 0] = np.nan
    text = np.column_stack([rng.choice(["I", "II", "IV"], 300), rng.choice(["F", "M", ""], 300)])
    names = ("age", *(f"gene{i}" for i in range(1, width)))
    table = Table(values, names, text.astype(object), ("stage", "sex"))
    rows = Rows.of(cohorts.with_outcome(cohorts.of_arrays(y, sheet=table), kind)).for_training()
    training, test = rows.take(slice(200)), rows.take(slice(200, None))
    features, inputs, outcome = Features.learn(training, "sheet"), rows.inputs(), rows.outcome
    dense = keras.layers.Dense(outcome.units, outcome.activation, use_bias=False)
    head = make_head(inputs, outcome.outputs(dense(features.keras(inputs))))
    lowered = [name.lower() for name in features.names]
    dense.set_weights([np.array([weights.get(name, [0] * outcome.units) for name in lowered])])
    sizes, trends = effects(head, training, test)
    directions = {name: direction(trend) for name, trend in trends["sheet"].items()}
    return sizes["sheet"], directions, dict(zip(lowered, features.transform(test).T, strict=True))


@pytest.mark.parametrize("width", [2, 80])
def test_text_and_numbers_are_on_one_scale_and_have_directions(width):
    weights = {"age": [0.1], "gene1": [-0.3], "stage=iv": [0.4], "stage=i": [-0.4]}
    sizes, directions, z = effects_of(weights, "survival", width)
    expected = {
        "stage": np.abs(0.4 * z["stage=iv"] - 0.4 * z["stage=i"]).mean(),
        "gene1": 0.3 * np.abs(z["gene1"]).mean(),
        "age": 0.1 * np.abs(z["age"]).mean(),
    }
    assert list(sizes)[:3] == list(expected) and sum(list(sizes.values())[3:]) < 1e-6
    assert {name: sizes[name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert directions["stage"] == "“IV” raises the risk most, and “I” lowers it most"
    assert directions["age"] == "Higher raises the risk"
    assert directions["gene1"] == "Higher lowers the risk"


def test_directions_name_the_class_or_the_prediction():
    directions = effects_of({"age": [1, 0], "sex=m": [0, 1]}, "classes")[1]
    assert directions["age"] == "Higher lowers the chance of “class 1”"
    assert directions["sex"] == "“M” raises the chance of “class 1”, and “F” lowers it"
    directions = effects_of({"age": [0, 0, 2], "gene1": [1, 0, 0]}, "classes", classes=3)[1]
    assert directions["age"] == "Higher raises the chance of “class 2”"
    assert effects_of({"age": [1]}, "quantity")[1]["age"] == "Higher raises the prediction"
