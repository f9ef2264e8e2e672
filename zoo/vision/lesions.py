"""Learning from annotations: a detector of lesions in tiles, and from it each sample's class."""

from collections.abc import Mapping

import keras
import numpy as np
from scipy import linalg, special

from oncozoo.datasets import InputError
from oncozoo.layers.findings import LARGEST_SCORE, SoftMaximum
from oncozoo.layers.tables import Standardize
from oncozoo.learning.branches import Branch
from oncozoo.learning.inputs import owners_name
from oncozoo.learning.job import Job
from oncozoo.learning.rows import Rows
from oncozoo.learning.tiles import Tiles
from oncozoo.statistics.linear import Linear

BACKGROUND, UNKNOWN = -1, -2  # the labels of tiles that are no class's lesion
LEAST_COVER = 0.5  # a tile that only touches a lesion is neither lesion nor background
MOST_TILES = 12_000  # of lesion and of background: eight for each of the default's features
SHRINKAGE = 0.1  # added to each standardised feature's variance
SHARPNESS = 2.0  # of the soft maximum, for each deviation of the background's scores
LEAST_SPREAD = 1e-6
PRIOR_VARIANCE = 4.0  # of the calibrated scores. For so few slopes, a tuned penalty is only noise


def is_annotated(rows: Rows, modality: str) -> bool:
    """Whether the cohort's pictures of this modality came with annotations."""
    return modality in rows.images and rows.tiles(modality).lesions is not None


def lesion_branch(
    rows: Rows, modality: str, inputs: Mapping[str, keras.KerasTensor], job: Job
) -> Branch:
    """Trains on annotated tiles, and answers from a sample's most suspicious ones.

    Args:
        rows: Training rows of classes, for which `is_annotated` holds.
        modality: The name of the annotated pictures, whose encoder gives vectors.
        inputs: From `rows.inputs()`.
        job: Gives the seed, and records how many tiles were labelled.

    Returns:
        The branch, whose estimate is class probabilities.
    """
    job.status("lesions")
    having, outcome = rows.having(modality), rows.outcome
    tiles, rng = having.tiles(modality), np.random.default_rng(job.seed_for("lesions"))
    labels = tile_labels(tiles)
    if not (labels >= 0).any() or not (labels == BACKGROUND).any():
        raise InputError(
            f"The annotations of {modality} leave a training fold with no tile of a lesion, or "
            "none without. Annotate more patients, or leave out --annotations."
        )
    counts = {"lesion": int((labels >= 0).sum()), "background": int((labels == BACKGROUND).sum())}
    job.record.notes[f"{modality}: annotated tiles"] = counts
    groups = (np.flatnonzero(labels >= 0), np.flatnonzero(labels == BACKGROUND))
    chosen = np.sort(np.concatenate([rng.permutation(group)[:MOST_TILES] for group in groups]))
    x, y, owners = tiles.take(chosen).encoded(), labels[chosen], tiles.owners[chosen]
    classes = np.unique(y[y >= 0])

    pooled = np.zeros((len(having), 1 + len(classes) * (len(classes) > 1)))
    for training, validation in having.folds:
        seen = np.isin(owners, training)
        detector = _detector(x[seen], y[seen], owners[seen], classes)
        pooled[validation] = _soft_maxima(having.take(validation).tiles(modality), detector)
    # A few large lesions score far above the rest, and without a logarithm would flatten the slope.
    middle = np.median(pooled, axis=0)
    logged = np.arcsinh((pooled - middle) / SHARPNESS)
    spread = np.maximum(logged.std(axis=0), LEAST_SPREAD)
    state = {"floor": np.full(len(middle), SHARPNESS), "mean": 0 * middle, "deviation": spread}
    scale = Standardize.holding({"columns": np.arange(len(middle)), **state})
    z = scale(pooled - middle).numpy()
    solver = outcome.ridge_solver(z, having.targets, outcome.units, having.weights)
    calibration = solver.path(np.array([1 / (len(z) * PRIOR_VARIANCE)]))[0]

    detector = _detector(x, y, owners, classes)
    scores = _dense(Linear(detector.kernel, detector.bias - middle), inputs[modality])
    maxima = scale(SoftMaximum()([scores, inputs[owners_name(modality)]]))
    estimate = _dense(calibration, maxima, outcome.activation)
    held_out = np.full((len(rows), outcome.units), np.nan)
    held_out[rows.present(modality)] = outcome.link(calibration.scores(z))
    return Branch(estimate, lambda: held_out)


def tile_labels(tiles: Tiles) -> np.ndarray:
    """For each tile, its sample's class if it shows a lesion, or else `BACKGROUND` or `UNKNOWN`.

    A picture without an annotation is background if no picture of its class has a lesion.
    """
    cover, classes = tiles.lesions, tiles.targets
    assert cover is not None
    is_clear = (cover == 0) | ~np.isin(classes, classes[cover > 0])
    return np.select([cover >= LEAST_COVER, is_clear], [classes, BACKGROUND], UNKNOWN)


def _detector(x: np.ndarray, labels: np.ndarray, owners: np.ndarray, classes: np.ndarray) -> Linear:
    """Scores against the background: for any lesion and, if there are several, for each class's."""
    kinds = [labels >= 0, *(labels == c for c in classes if len(classes) > 1)]
    if not len(background := x[labels == BACKGROUND]):
        return Linear(np.zeros((x.shape[1], len(kinds))), np.zeros(len(kinds)))
    mean, spread = background.mean(axis=0), np.maximum(x.std(axis=0), LEAST_SPREAD)
    background -= mean
    background /= spread
    covariance = background.T @ background / len(background)
    shifts = np.stack([_mean_of_samples(x[k] - mean, owners[k]) for k in kinds], axis=1)
    shrunk = covariance + SHRINKAGE * np.eye(len(mean), dtype=covariance.dtype)
    kernel = linalg.cho_solve(linalg.cho_factor(shrunk), shifts / spread[:, None])
    deviations = np.sqrt((kernel * (covariance @ kernel)).sum(axis=0).clip(0))
    kernel *= SHARPNESS / np.maximum(deviations, LEAST_SPREAD) / spread[:, None]
    return Linear(kernel, -mean @ kernel)


def _mean_of_samples(x: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """A mean in which each sample counts once, so that a few large lesions cannot set it."""
    weights = 1 / np.bincount(owners)[owners]
    return (weights @ x / max(weights.sum(), 1)).astype(x.dtype)


def _soft_maxima(tiles: Tiles, detector: Linear) -> np.ndarray:
    """What `SoftMaximum` gives for each row's scores."""
    rows = np.split(np.arange(len(tiles)), np.flatnonzero(np.diff(tiles.owners)) + 1)
    scores = (detector.scores(tiles.take(row).encoded()) for row in rows)
    return np.array([special.logsumexp(s.clip(-LARGEST_SCORE, LARGEST_SCORE), 0) for s in scores])


def _dense(
    linear: Linear, x: keras.KerasTensor, activation: str | None = None
) -> keras.KerasTensor:
    layer = keras.layers.Dense(len(linear.bias), activation)
    result = layer(x)
    layer.set_weights([linear.kernel, linear.bias])
    return result
