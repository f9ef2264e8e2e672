"""The linear models that every entry is scored beside."""

from typing import NamedTuple

import numpy as np

from oncozoo.learning.linear import tune
from oncozoo.learning.ridge import averaged_ridge
from oncozoo.learning.rows import Rows, never_together
from oncozoo.outcomes import Outcome, SingleScore
from oncozoo.preprocessing.clinical import clinical_columns, prior_scales
from oncozoo.preprocessing.tabular import Features, scaler
from oncozoo.statistics.linear import Linear


class Columns(NamedTuple):
    """Standardised features. The last axis of each array is the column."""

    training: np.ndarray
    test: np.ndarray
    modality: np.ndarray
    is_clinical: np.ndarray
    feature: np.ndarray  # the table's column that each comes from


class Baselines(NamedTuple):
    """The test rows' predictions."""

    linear: np.ndarray
    clinical: np.ndarray | None  # None if there are no clinical columns, or nothing but them
    clinical_columns: list[str]


def describe(encoded: np.ndarray) -> np.ndarray:
    """A vector per image: its features averaged over places, or for pixels a thumbnail."""
    if encoded.dtype != np.uint8:
        return encoded.reshape(len(encoded), -1, encoded.shape[-1]).mean(axis=1, dtype=np.float32)
    pixels = encoded.reshape(len(encoded), -1, *encoded.shape[-3:])
    cells = [
        cell.mean(axis=(1, 2, 3))
        for band in np.array_split(pixels, 4, axis=2)
        for cell in np.array_split(band, 4, axis=3)
    ]
    levels = np.quantile(pixels, np.linspace(0.05, 0.95, 7), axis=(1, 2, 3))
    return np.hstack([*cells, *levels]).astype(np.float32)


def linear_baseline(training: Rows, test: Rows) -> np.ndarray:
    """Test predictions from the outcome's ridge model on all modalities, tuned in `training`."""
    present = {m: training.present(m) for m in training.modalities}
    if not never_together(present):
        return predicted(training, standardised_columns(training, test, training.modalities))
    # Each of the separate cohorts has its own intercept.
    predictions = np.tile(training.outcome.null_prediction(training.truth)[0], (len(test), 1))
    for m, has in present.items():
        if has.any() and (asked := test.present(m)).any():
            cohort = training.take(has)
            predictions[asked] = predicted(
                cohort, standardised_columns(cohort, test.take(asked), [m])
            )
    return predictions


def fit_baselines(training: Rows, test: Rows) -> Baselines:
    """`linear_baseline`, and the same model of the clinical columns alone."""
    if never_together({m: training.present(m) for m in training.modalities}):
        return Baselines(linear_baseline(training, test), None, [])
    columns = standardised_columns(training, test, training.modalities)
    linear, kept = predicted(training, columns), columns.is_clinical
    if kept.all() or not kept.any():
        return Baselines(linear, None, [])
    clinical = predicted(training, Columns(*(array[..., kept] for array in columns)))
    return Baselines(linear, clinical, list(dict.fromkeys(columns.feature[kept].tolist())))


def standardised_columns(training: Rows, test: Rows, modalities: list[str]) -> Columns:
    blocks = []
    for modality in (m for m in training.tables if m in modalities):
        features = Features.learn(training, modality)
        pair = [features.transform(rows) for rows in (training, test)]
        is_clinical = clinical_columns(features, training)
        sources = np.array(features.sources(training), object)
        blocks.append((*pair, np.full(len(is_clinical), modality), is_clinical, sources))
    for modality in (m for m in training.images if m in modalities):
        if (has := training.present(modality)).any():
            means = [rows.means(modality, describe) for rows in (training, test)]
            scale, width = scaler(means[0][has], groups=training.groups[has]), means[0].shape[1]
            pair = [scale(x).numpy() for x in means]
            blocks.append(
                (*pair, np.full(width, modality), np.zeros(width, bool), np.full(width, ""))
            )
    return Columns(*map(np.hstack, zip(*blocks, strict=True)))


def predicted(training: Rows, columns: Columns) -> np.ndarray:
    """The test rows' predictions from the outcome's ridge model."""
    model, outcome = tuned_ridge(training, columns)
    return outcome.finish(outcome.link(model.scores(columns.test)))


def tuned_ridge(training: Rows, columns: Columns) -> tuple[Linear, Outcome]:
    """The outcome's ridge model, and the outcome as calibrated on its out-of-fold estimates."""
    outcome, x = training.outcome, columns.training
    if isinstance(outcome, SingleScore):
        scales = prior_scales(columns.modality, columns.is_clinical)
        likelihood = outcome.likelihood(training.targets)
        best = averaged_ridge(x, columns.is_clinical, lambda *_: scales, likelihood, training.folds)
    else:
        candidates = [tune(x, training)]
        # Thousands of columns of one modality can outweigh a few hundred of another. Against that,
        # the baseline may give each modality the same total variance.
        scales = prior_scales(columns.modality, np.zeros(x.shape[1], bool))
        if len(set(scales)) > 1:
            candidates.append(tune(x, training, scales))
        best = min(candidates, key=lambda candidate: candidate.loss)
    return best.model, outcome.calibrated(outcome.link(best.held_out), training.targets)
