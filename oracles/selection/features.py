"""Feature selection: the same optimisers, over masks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from oncozoo.oracles.checks import whole_number
from oncozoo.oracles.optimisers import MASK_OPTIMISERS
from oncozoo.oracles.search.loop import Search
from oncozoo.oracles.selection.masks import MaskSpace
from oncozoo.oracles.selection.neighbours import Folds, NeighbourError
from oncozoo.oracles.threads import side_by_side

ERROR_WEIGHT = 0.99  # as in the papers: the number of features only decides between near ties
MASKS_PER_BATCH = 10  # chosen from one fit of the screen's model, which costs more than a mask


@dataclass(frozen=True)
class SelectedFeatures:
    """The best mask found, and the best fitness (lower is better) after each evaluation."""

    mask: np.ndarray
    history: np.ndarray


def select_features(
    x: np.ndarray,
    y: np.ndarray,
    folds: Folds,
    optimiser: str = "ciwo",
    evaluations: int = 300,
    max_features: int | None = None,
    seed: int = 0,
    screen: bool = True,
    start: np.ndarray | None = None,
    measured: bool = False,
) -> SelectedFeatures:
    """Choose columns of `x` that minimise 0.99 * (5-NN error) + 0.01 * (share of columns kept).

    The fitness of the result is optimistic: score it on rows that this call never saw.

    Args:
        x: samples in rows, scaled, with no missing values.
        y: each sample's class, or its number if `measured`.
        folds: pairs of (training rows, validation rows).
        optimiser: a name from `OPTIMISERS`, or "beosa".
        evaluations: how many masks to score. None is scored twice.
        max_features: no mask that is tried keeps more.
        screen: False is the printed algorithm.
        start: a mask to try first, cut to `max_features` if it keeps more.
        measured: whether `y` is a measurement. The error is then the squared error over the
            variance of `y`. For survival, pass a stand-in such as martingale residuals.

    Returns:
        The best `mask`, and the `history` of the best fitness.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(200, 6))
        >>> folds = [(np.arange(150), np.arange(150, 200))]
        >>> selection = select_features(x, x[:, 1] * x[:, 4], folds, evaluations=50, measured=True)
        >>> np.flatnonzero(selection.mask)
        array([1, 4])
    """
    error = NeighbourError(x, y, folds, measured=measured)

    def fitness(masks: np.ndarray) -> np.ndarray:
        errors = np.array(side_by_side(error, masks, cells=len(y) ** 2))
        return ERROR_WEIGHT * errors + (1 - ERROR_WEIGHT) * masks.mean(axis=1)

    with error.threads():
        settings = optimiser, evaluations, max_features, seed, screen, start
        return search_masks(fitness, np.shape(x)[1], *settings)


def search_masks(
    fitness: Callable[[np.ndarray], Iterable[float]],
    size: int,
    optimiser: str,
    evaluations: int,
    max_features: int | None = None,
    seed: int = 0,
    screen: bool = True,
    start: np.ndarray | None = None,
) -> SelectedFeatures:
    """Minimises a fitness, which takes masks of `size` values as rows. See `select_features`."""
    if optimiser not in MASK_OPTIMISERS:
        raise ValueError(
            f"Unknown optimiser {optimiser!r}. Use one of {', '.join(MASK_OPTIMISERS)}."
        )
    whole_number("evaluations", evaluations, 1)
    space = MaskSpace(size, min(whole_number("max_features", max_features, 1) or size, size))
    search = Search(space, MASK_OPTIMISERS[optimiser], evaluations, seed, screen)
    if start is None:
        points = search.ask()
    elif np.shape(start) == (size,):
        points = search.ask(replay=np.asarray(start, dtype=bool)[None].astype(float))
    else:
        raise ValueError(
            f"`start` must be a mask of {size} values, not of shape {np.shape(start)}."
        )

    best, history = np.zeros(size, dtype=bool), [np.inf]
    while points:
        masks = space.configurations(np.array(list(points.values())))
        for number, mask, value in zip(points, masks, fitness(masks), strict=True):
            search.tell(number, value)
            if value < history[-1]:
                best = mask
            history.append(min(value, history[-1]))
        points = search.ask(
            min(MASKS_PER_BATCH if search.screened else 1, evaluations - search.asked)
        )
    return SelectedFeatures(best, np.array(history[1:]))
