"""The linear model that every entry is scored beside."""

import numpy as np

from oncozoo.learning.linear import tune
from oncozoo.learning.rows import Rows, never_together
from oncozoo.preprocessing.tabular import Features, scaler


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
        return ridge(training, test, training.modalities)
    # Each of the separate cohorts has its own intercept.
    predictions = np.tile(training.outcome.null_prediction(training.truth)[0], (len(test), 1))
    for m, has in present.items():
        if has.any() and (asked := test.present(m)).any():
            predictions[asked] = ridge(training.take(has), test.take(asked), [m])
    return predictions


def ridge(training: Rows, test: Rows, modalities: list[str]) -> np.ndarray:
    columns = []
    for modality in (m for m in training.tables if m in modalities):
        features = Features.learn(training, modality)
        columns.append([features.transform(rows) for rows in (training, test)])
    for modality in (m for m in training.images if m in modalities):
        if training.present(modality).any():
            pair = [rows.tiles(modality).mean_of(describe) for rows in (training, test)]
            has = training.present(modality)
            scale = scaler(pair[0][has], groups=training.groups[has])
            columns.append([scale(x).numpy() for x in pair])
    x, new = (np.hstack(parts) for parts in zip(*columns, strict=True))
    candidates = [tune("ridge", x, training)]
    # Thousands of columns of one modality can drown a few hundred of another. Against that, the
    # baseline may give each modality the same total variance.
    widths = [block.shape[1] for block, _ in columns]
    if len(set(widths)) > 1:
        candidates.append(tune("ridge", x, training, lambda *_: np.repeat(widths, widths) ** -0.5))
    best = min(candidates, key=lambda candidate: candidate.loss)
    outcome = training.outcome
    outcome = outcome.calibrated(outcome.link(best.held_out), training.targets)
    return outcome.finish(outcome.link(best.model.scores(new)))
