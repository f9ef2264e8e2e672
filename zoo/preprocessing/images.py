"""What is learned from encoded tiles without their labels: to ignore mild changes, and limits."""

from collections.abc import Callable, Mapping

import keras
import numpy as np

from oncozoo.layers.image_guard import MostTiles, Steady, Strangeness, described
from oncozoo.learning.inputs import owners_name
from oncozoo.learning.tiles import TILES_PER_CHUNK, Examples, StoredVectors, Tiles

MOST_TILES = 480  # that stand for a cohort: enough for a few components and a high quantile
FEWEST_PATIENTS = 5  # with fewer, a mean or a direction would be close to one patient's own
LEAST_SPREAD = 0.1  # of the usual feature's, so that a nearly constant one cannot decide

DIRECTIONS = 24  # of mild changes: blur, each stain and the lamp act through a few each
STEADINESS = 1.0  # a change then moves a vector by at most one deviation in any direction

COMPONENTS = 16  # the kinds of tissue in a cohort; more would begin to hold single patients
PATIENTS_PER_COMPONENT = 2
LIMIT_FOLDS = 5
# A limit is this quantile of held-out tiles' measures, times a margin for patients yet to come.
QUANTILE = 0.97
MARGINS = (1.07, 1.25)  # of the misfit, and of the magnification, whose estimate is noisier
# Given features: another encoder's are told by their correlations, which takes more components.
FEATURE_COMPONENTS, FEATURE_MARGIN = 64, 1.3
LEAST_ZOOM = 0.6  # doublings; a smaller difference is that between two scanners' 20x
ZOOM_PENALTY = 0.3  # for each feature, in the ridge regression on magnification
BLANK_SHARE = 0.5  # of the way from a blank image to the training tiles nearest to it


def reasons(modality: str, strangeness: Strangeness) -> list[str]:
    """Why a row is withheld, for each measure of `Strangeness`."""
    if np.isinf(strangeness.limits.numpy()[1]):  # only given features have no magnification
        return [f"{modality} is unlike the training tiles' features. Check the encoder."] * 3
    return [
        f"{modality} is blank, or has no tissue that is free of pen and blur.",
        f"{modality} is unlike the training images. Check its kind, organ, stain, focus and scale.",
        f"{modality} has another magnification than the training images. Give --mpp, or resize it.",
    ]


def learn_steady(tiles: Tiles) -> Steady | None:
    """The layer under which these tiles' vectors hardly move with blur and staining.

    For a linear model this does what training on changed copies of every tile would, and it needs
    the copies of only a few.
    """
    examples = tiles.examples
    if examples is None or len(set(tiles.groups[examples.tiles])) < FEWEST_PATIENTS:
        return None
    mean, spread = _scale(_sample(tiles).encoded())
    changes = (examples.mild - tiles.take(examples.tiles).encoded()[:, None]) / spread
    count = min(DIRECTIONS, len(examples.tiles))
    directions, variances = _components(changes.reshape(-1, len(mean)), count)
    removed = 1 - 1 / np.sqrt(1 + STEADINESS * variances)
    shrinkage = removed[:, None] * directions * spread
    return Steady.holding(
        {"mean": mean, "directions": (directions / spread).T, "shrinkage": shrinkage}
    )


def as_function(steady: Steady) -> Callable[[np.ndarray], np.ndarray]:
    """What the layer computes, on arrays."""
    weights = steady.mean, steady.directions, steady.shrinkage
    mean, directions, shrinkage = (weight.numpy() for weight in weights)
    return lambda x: x - (x - mean) @ directions @ shrinkage


def learn_strangeness(tiles: Tiles) -> Strangeness | None:
    """The measures by which a new tile is refused, with limits from held-out patients."""
    if isinstance(tiles.bags.values, StoredVectors):
        return _strangeness_of_features(_sample(tiles))
    if (examples := tiles.examples) is None or len(set(tiles.groups)) < FEWEST_PATIENTS:
        return None
    sample = _sample(tiles)
    x, groups = _described(sample), sample.groups
    originals, altered_groups = _described(tiles.take(examples.tiles)), tiles.groups[examples.tiles]

    def fitted(patients: np.ndarray) -> dict[str, np.ndarray]:
        seen, is_altered = x[np.isin(groups, patients)], np.isin(altered_groups, patients)
        mean, spread = _scale(seen)
        count = min(COMPONENTS, len(patients) // PATIENTS_PER_COMPONENT, len(mean) // 3)
        components, _ = _components((seen - mean) / spread, count)
        zoom = _zoom_direction(originals, examples, is_altered, mean, spread)
        return {"mean": mean, "spread": spread, "components": components.T, "zoom": zoom}

    patients, measures = np.random.default_rng(0).permutation(np.unique(groups)), []
    for held_out in np.array_split(patients, min(LIMIT_FOLDS, len(patients))):
        arrays = fitted(np.setdiff1d(patients, held_out))
        z = (x[np.isin(groups, held_out)] - arrays["mean"]) / arrays["spread"]
        misfit = z - z @ arrays["components"] @ arrays["components"].T
        measures.append(np.c_[np.linalg.norm(misfit, axis=1), np.abs(z @ arrays["zoom"])])
    limits = np.quantile(np.concatenate(measures), QUANTILE, axis=0) * MARGINS

    arrays = fitted(patients)
    blanks, z = (
        (v - arrays["mean"]) / arrays["spread"] for v in (described(examples.blanks).numpy(), x)
    )
    nearest = [np.quantile(np.linalg.norm(z - blank, axis=1), 1 - QUANTILE) for blank in blanks]
    arrays |= {"blanks": blanks, "blank_radii": BLANK_SHARE * np.array(nearest)}
    return Strangeness.holding({**arrays, "limits": np.maximum(limits, [1e-6, LEAST_ZOOM])})


def _strangeness_of_features(sample: Tiles) -> Strangeness | None:
    """Half of the patients set the limit. Zeros stand for a blank, and so for a shrunken scale."""
    x = sample.encoded()
    is_complete = np.isfinite(x).all(axis=1)
    x, patients = x[is_complete], np.unique(sample.groups[is_complete], return_inverse=True)[1]
    if (half := patients.max(initial=0) // 2) < FEWEST_PATIENTS:
        return None
    is_seen, width = patients % 2 == 0, x.shape[1]
    mean, spread = _scale(x[is_seen])
    z = (x - mean) / spread
    count = min(FEATURE_COMPONENTS, half // PATIENTS_PER_COMPONENT, width // 3)
    components = _components(z[is_seen], count)[0][:count]
    misfit = np.linalg.norm(z - z @ components.T @ components, axis=1)[~is_seen]
    limit = max(FEATURE_MARGIN * np.quantile(misfit, QUANTILE), 1e-6)
    arrays = {"mean": mean, "spread": spread, "components": components.T, "zoom": np.zeros(width)}
    nearest = np.quantile(np.linalg.norm(x / spread, axis=1), 1 - QUANTILE)
    arrays |= {"blanks": -(mean / spread)[None], "blank_radii": np.array([BLANK_SHARE * nearest])}
    return Strangeness.holding({**arrays, "limits": np.array([limit, np.inf])})


def refused(strangeness: Strangeness, tiles: Tiles) -> np.ndarray:
    """For each of the tiles' rows, whether a model would withhold it."""
    vote, tiles = MostTiles(), tiles.sampled(MOST_TILES, seed=0)
    mean_terms = tiles.mean_of(lambda encoded: vote.terms(strangeness(encoded)).numpy())
    return (vote.from_sums(mean_terms).numpy() > 0).any(axis=1)


def failures(
    strangeness: Strangeness, modality: str, inputs: Mapping[str, keras.KerasTensor]
) -> keras.KerasTensor:
    """From a head's inputs, 1 or 0 for each row and each of `reasons`."""
    return MostTiles()([strangeness(inputs[modality]), inputs[owners_name(modality)]])


def _sample(tiles: Tiles) -> Tiles:
    """At most `MOST_TILES`, among which each row has about an equal share."""
    rng, weights = np.random.default_rng(0), tiles.weights
    chosen = rng.choice(len(tiles), min(len(tiles), MOST_TILES), False, weights / weights.sum())
    return tiles.take(np.sort(chosen))


def _described(tiles: Tiles) -> np.ndarray:
    starts = range(0, max(len(tiles), 1), TILES_PER_CHUNK)
    chunks = (tiles.take(slice(start, start + TILES_PER_CHUNK)) for start in starts)
    return np.concatenate([described(chunk.encoded()).numpy() for chunk in chunks])


def _scale(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spread = x.std(axis=0)
    return x.mean(axis=0), np.maximum(spread, LEAST_SPREAD * np.median(spread) or 1)


def _components(z: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading directions of these rows, and their mean squares along each."""
    squares, vectors = np.linalg.eigh((z @ z.T).astype(float))
    leading = np.argsort(-squares)[: max(count, 1)]
    lengths = np.sqrt(np.maximum(squares[leading], 1e-6))
    return (vectors[:, leading] / lengths).T.astype(z.dtype) @ z, lengths**2 / len(z)


def _zoom_direction(
    originals: np.ndarray,
    examples: Examples,
    kept: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """A ridge regression of the doublings of magnification. Blur and staining count as none."""
    if kept.sum() < FEWEST_PATIENTS:
        return np.zeros(len(mean))
    copies = np.concatenate([originals[:, None], examples.mild, examples.zoomed], axis=1)[kept]
    doublings = np.tile([0] * (copies.shape[1] - 2) + [1, -1], len(copies))
    z = (copies.reshape(-1, len(mean)) - mean) / spread
    return np.linalg.solve(z @ z.T + ZOOM_PENALTY * len(mean) * np.eye(len(z)), doublings) @ z
