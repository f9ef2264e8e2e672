"""Fusing and calibrating branches, against values worked by hand."""

from dataclasses import replace

import cohorts
import keras
import numpy as np
import pytest

from oncozoo.entry import make_head
from oncozoo.learning.branches import Branch, calibrated_outputs, fused
from oncozoo.learning.rows import Rows


def branch_of(held_out):
    return Branch(keras.Input((1,)), lambda: np.array(held_out, float)[:, None])


def test_a_fused_row_is_validated_only_if_each_branch_that_it_has_was():
    branches = [branch_of([1, 1, 1, np.nan]), branch_of([5, np.nan, np.nan, 5])]
    present = [np.array([True, True, True, False]), np.array([True, False, True, True])]
    whole = fused(branches, [0.75, 0.25], [keras.Input((1,)) for _ in branches], present)
    np.testing.assert_allclose(whole.held_out[:, 0], [2, 1, np.nan, 5], atol=1e-4)


def test_each_output_has_the_interval_of_its_own_errors():
    rng = np.random.default_rng(0)
    signal, error = rng.normal(size=(2, 2000))
    cohort = cohorts.of_arrays(np.arange(2000) % 2, table=signal[:, None])
    rows = Rows.of(replace(cohort, labels=50 + 8 * signal + 6 * error, classes=())).for_training()
    inputs = rows.inputs()
    # The inner folds' networks are offset by 3 from the final one, and validate half of the rows.
    estimate = keras.layers.Identity()(inputs["table"])
    whole = Branch(estimate, lambda: np.where(np.arange(2000) % 2, signal + 3, np.nan)[:, None])
    memorised = Branch(estimate, lambda: rng.normal(size=(2000, 1)))
    head = make_head(inputs, calibrated_outputs(inputs, rows, whole, {"part": memorised}))
    answers = head({"table": np.ones((1, 1))})
    of_whole, of_part = (answers[name].numpy()[0] for name in (rows.outcome.output, "part"))
    ends = 1.645 * np.array([0, -1, 1])
    assert of_whole == pytest.approx(58 + 6 * ends, abs=1)
    assert of_part == pytest.approx(50 + 10 * ends, abs=1.2)


def test_a_branch_is_validated_once():
    calls = []
    branch = Branch(keras.Input((1,)), lambda: calls.append(1) or np.zeros((3, 1)))
    assert branch.where(keras.Input((1,))).held_out is branch.held_out and calls == [1]
