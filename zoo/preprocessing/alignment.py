"""Fixing an intake to another laboratory, from the statistics of a cohort of its patients."""

import numpy as np

from oncozoo.datasets import Cohort, InputError, Table
from oncozoo.layers.expression import Factors, Rescale
from oncozoo.layers.tables import CLIP, signed_log
from oncozoo.preprocessing import checks, drift, expression
from oncozoo.preprocessing.intake import Intake
from oncozoo.preprocessing.scaling import column_statistics, log_floor

FEWEST_PATIENTS = 10  # the mean of fewer is off by over a third of a deviation
OTHER_LABORATORY = (
    "The model is aligned to one laboratory. Prepare it as that laboratory's table was, or align "
    "the original model anew."
)


def aligned(intake: Intake, cohort: Cohort) -> Intake:
    """Gives each measured feature its training mean and deviation in this cohort.

    Args:
        intake: A model's intake.
        cohort: The new patients, with that model's modalities and columns. Labels play no part.

    Returns:
        The intake for that laboratory. Clinical columns and text are treated as before.

    Raises:
        InputError: There are too few patients, or the model has nothing to align.
    """
    tables = [m for m, layers in intake.layers.items() if "factors" in layers]
    if not tables:
        raise InputError(
            "This model has nothing to align: it takes no table of assay measurements, or it was "
            "stored by version 0.1.0. Leave out --align, or fit the model again."
        )
    for m in tables:
        if len(having := cohort.only(m)):
            table = having.modalities[m]
            assert isinstance(table, Table)
            intake = _align_table(intake, m, table, having.groups)
    return intake


def _align_table(intake: Intake, m: str, table: Table, groups: np.ndarray) -> Intake:
    if (patients := len(set(groups))) < FEWEST_PATIENTS:
        raise InputError(
            f"--align needs {FEWEST_PATIENTS} or more patients with {m}, and here are {patients}. "
            "Align the model on a cohort of that laboratory with `oncozoo validate --align`, and "
            "give single patients to the model that it saves."
        )
    factors = intake.layers[m]["factors"]
    is_assay = factors.is_assay.numpy() > 0
    given = values = intake.measure(m, table, "given")["given"]
    is_measured = is_assay & np.isfinite(given).any(axis=0)
    levels = scale = None
    if ranks := expression.learn_ranks(given, groups, is_measured):
        stages = intake.having(m, ranks=ranks, rescale=None, factors=None).measure(
            m, table, "rescaled", "agreement"
        )
        values, levels = stages["rescaled"], checks.levels(m, stages["agreement"])
    else:
        watched = checks.bounds(drift.profile(Table.of(given), groups, np.flatnonzero(is_measured)))
        scale = checks.scale(m, watched, OTHER_LABORATORY, checks.least_size(watched, given))
    floor = log_floor(values[:, is_measured])
    mean, deviation = column_statistics(values, groups, floor)
    if 2 * np.sum(deviation[is_measured] > 0) < is_measured.sum():
        raise InputError(
            f"Most {m} features are the same in all these patients, so --align cannot tell their "
            "spread. Give a cohort of different patients."
        )
    state = {
        "is_assay": is_assay.astype(int),
        "mean": mean,
        # A feature that does not vary here counts as absent.
        "factor": factors.deviation.numpy() / np.where(deviation > 0, deviation, np.nan),
        "target_mean": factors.mean.numpy(),
    }
    rescale = Rescale.holding(state, floor=floor, target_floor=factors.floor)
    if factors.fills:
        moved = (np.asarray(signed_log(values, floor)) if floor else values) - mean
        z = (moved / np.where(deviation > 0, deviation, np.nan)).astype(np.float32)
        intake = intake.having(m, factors=_with_lab_noise(factors, z))
    return intake.having(m, ranks=ranks, levels=levels, lab_scale=scale, rescale=rescale)


def _with_lab_noise(factors: Factors, z: np.ndarray) -> Factors:
    """Trusts each gene less, as far as it follows the factors less in these z-scores.

    Standardising gives a probe that measures only noise the same spread as a good one.
    """
    state = {name: getattr(factors, name).numpy() for name in factors.arrays}
    known = np.isfinite(z)
    z = np.where(known, z, 0).clip(-CLIP, CLIP)
    reference = state["reference"][known[:, state["reference"]].any(axis=0)]
    loadings = state["loadings"][reference]
    weighted = loadings.T / state["noise"][reference]
    scores = np.linalg.solve(
        weighted @ loadings + np.eye(len(weighted)), weighted @ z[:, reference].T
    )
    errors = np.square(z - scores.T.astype(np.float32) @ state["loadings"].T)
    noise = errors.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return Factors.holding(state | {"lab_noise": np.maximum(noise - state["noise"], 0)}, fills=True)
